"""OpenAI's Chat Completions, and the fields that gateways and harnesses add to its messages."""

from typing import Any

from tracekit.formats._messages.draft import Draft, PartReader
from tracekit.formats.fields import Record, first, objects, section, word

_REASONING = ("reasoning_content", "reasoning", "thinking", "tool_plan")


def unwrap(raw: Record) -> list[Any] | None:
    """A whole completion. Its first choice is the one that a conversation goes on with."""
    if not isinstance(raw.get("choices"), list):
        return None
    choice = next(iter(objects(raw["choices"])), {})
    if "object" not in raw and not {"message", "delta", "finish_reason"} & set(choice):
        return None
    if "delta" in choice and not section(choice, "message"):
        return [{"type": "chat.completion.chunk"}]
    message = section(choice, "message") or {"content": choice.get("text")}
    stated = {key: value for key, value in message.items() if value is not None}
    return [raw | {"role": "assistant", "finish_reason": choice.get("finish_reason")} | stated]


def read_fields(message: Record, draft: Draft) -> None:
    """What a reply holds beside its content."""
    for key in _REASONING:
        draft.think(message.get(key))
    if not draft.thoughts:
        for block in objects(message.get("thinking_blocks") or message.get("reasoning_details")):
            draft.think(first(block, "thinking", "text", "summary"))
    for text in (message.get("refusal"), section(message, "audio").get("transcript")):
        if isinstance(text, str) and text and text not in draft.texts:
            draft.say(text)

    calls = message.get("tool_calls") or message.get("toolCalls")
    if not calls and (legacy := section(message, "function_call")):
        calls = [legacy]
    if not calls:
        return
    if not isinstance(calls, list) or len(objects(calls)) < len(calls):
        draft.unread.append("tool_calls")
    listed = Draft(draft.role)
    for call in objects(calls):
        _request(call, listed)
    # A call that is both in the content and in the list is one call.
    ids = {each.id for each in listed.requests} | {each.other_id for each in listed.requests}
    draft.requests = [each for each in draft.requests if each.id not in ids] + listed.requests


def read_result(message: Record, draft: Draft) -> None:
    error = message.get("error")
    flagged = error or first(message, "is_error", "isError") or message.get("status") == "error"
    content = first(message, "content", "parts", "result", "output")
    if content in (None, "") and isinstance(error, str | dict):
        content = error.get("message", error) if isinstance(error, dict) else error
    call_id = word(message, "tool_call_id", "toolCallId", "call_id", "tool_use_id")
    name = word(message, "name", "tool_name", "toolName", "function")
    draft.answer(call_id, name, content, True if flagged else None)


def _request(call: Record, draft: Draft) -> None:
    function = section(call, "function", "custom") or call
    draft.ask(
        word(function, "name", "toolName", "function"),
        first(function, "arguments", "args", "input", "parameters"),
        word(call, "id", "toolCallId"),
        word(call, "call_id"),
    )


PARTS: dict[str, PartReader] = {
    "refusal": lambda part, draft: draft.say(first(part, "refusal", "text", "content")),
    "function": _request,
}
