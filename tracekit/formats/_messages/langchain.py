"""LangChain's messages, as `dumpd`, `messages_to_dict` and `model_dump` write them."""

from typing import Any

from tracekit.formats._messages.draft import Draft, PartReader, ignore
from tracekit.formats.fields import Record, first, objects, section, word

_ROLES = {
    "human": "user",
    "ai": "assistant",
    "system": "system",
    "tool": "tool",
    "function": "tool",
    "chat": "user",
}


def unwrap(raw: Record) -> list[Any] | None:
    if "lc" in raw and isinstance(raw.get("id"), list) and raw["id"]:
        kind, fields = raw["id"][-1], section(raw, "kwargs")
    else:
        kind, fields = raw.get("type"), section(raw, "data") or raw
    if not isinstance(kind, str):
        return None
    if kind.startswith("ChatGeneration") and section(fields, "message"):
        return [fields["message"]]
    kind = kind.lower().removesuffix("chunk").removesuffix("message")
    if kind == "remove":
        return []
    if kind not in _ROLES or (fields is raw and ("content" not in raw or "role" in raw)):
        return None
    stated = {key: value for key, value in fields.items() if value or key == "content"}
    # The provider's own fields fill in for what older versions did not lift out of them.
    message = section(fields, "response_metadata") | section(fields, "additional_kwargs") | stated
    message |= {"role": word(fields, "role") or _ROLES[kind], "type": None}
    if calls := objects(fields.get("tool_calls")) + objects(fields.get("invalid_tool_calls")):
        message["tool_calls"] = calls
    if isinstance(summary := message.get("reasoning"), dict):
        texts = [str(part.get("text")) for part in objects(summary.get("summary"))]
        message["reasoning"] = "\n".join(texts)
    return [{key: value for key, value in message.items() if key not in _NOT_OF_A_MESSAGE}]


# Keys of a provider's response that would make the message look like an envelope again.
_NOT_OF_A_MESSAGE = ("message", "choices", "candidates", "prompt_feedback", "promptFeedback")


def _server_result(block: Record, draft: Draft) -> None:
    failed = block.get("status") == "error"
    draft.answer(word(block, "tool_call_id"), None, block.get("output"), failed)


def _reasoning(block: Record, draft: Draft) -> None:
    draft.think(first(section(block, "reasoning_content", "reasoningText"), "text"))


PARTS: dict[str, PartReader] = {
    "server_tool_result": _server_result,
    "reasoning_content": _reasoning,
    # The message's `tool_calls` and `invalid_tool_calls` have these whole.
    **dict.fromkeys(("tool_call_chunk", "server_tool_call_chunk", "invalid_tool_call"), ignore),
}
