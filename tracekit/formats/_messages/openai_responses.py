"""OpenAI's Responses API, where a conversation is a list of items and one reply is several."""

from typing import Any

from tracekit.formats._messages.draft import Draft, PartReader, ignore
from tracekit.formats.fields import Record, first, objects, section, word

# Built-in tools that the provider runs, whose one item holds the request and the result.
_HOSTED = ("web_search_call", "file_search_call", "code_interpreter_call", "image_generation_call")
_RESULT_KEYS = ("results", "outputs", "result", "output")
_BOOKKEEPING = {
    "type", "id", "call_id", "status", "caller", "created_by", "execution", "error", "usage",
    "model", "container_id", "pending_safety_checks", "fingerprint", "index", *_RESULT_KEYS,
}  # fmt: skip
_SILENT = (
    "mcp_list_tools", "mcp_approval_request", "mcp_approval_response", "additional_tools",
    "configuration_update", "compaction_trigger", "reasoning_deadline", "current_time_reminder",
)  # fmt: skip


def unwrap(raw: Record) -> list[Any] | None:
    """A whole response."""
    if "role" in raw or "type" in raw or not isinstance(raw.get("output"), list):
        return None
    if raw.get("object") == "response.compaction":
        # Its output is the earlier conversation, shortened.
        return [
            raw
            | {"role": "assistant", "content": None, "output": None, "stop_reason": "compaction"}
        ]
    kinds = {str(item.get("type")) for item in objects(raw["output"])}
    if raw.get("object") != "response" and not kinds & {"message", "reasoning", "function_call"}:
        return None
    reason = section(raw, "incomplete_details").get("reason") or raw.get("status")
    # In a response, `reasoning` and `text` are settings.
    settings = {"reasoning": None, "text": None}
    return [raw | settings | {"role": "assistant", "content": raw["output"], "stop_reason": reason}]


def is_reply_message(message: Record) -> bool:
    """Anthropic's replies have the type `message` too, but each is whole."""
    return message.get("type") == "message" and not (
        {"stop_reason", "stop_sequence"} & set(message)
    )


def reader_of(kind: str) -> PartReader | None:
    """Built-in tools come and go, and all are named alike."""
    if kind.endswith("_call_output") or kind in ("tool_search_output", "program_output"):
        return _output
    return _built_in_call if kind.endswith("_call") or kind == "program" else None


def _reasoning(item: Record, draft: Draft) -> None:
    texts = [part.get("text") for part in objects(item.get("content") or item.get("summary"))]
    for text in texts or [first(item, "text", "reasoning", "content")]:
        # Redacted reasoning is cipher text, beside which a harness may keep a summary.
        draft.think(item.get("summary") if item.get("redacted") else text)


def _call(item: Record, draft: Draft) -> None:
    arguments = first(item, "arguments", "input")
    draft.ask(word(item, "name"), arguments, word(item, "call_id", "callId"), word(item, "id"))


def _mcp_call(item: Record, draft: Draft) -> None:
    _call(item, draft)
    _own_result(item, draft)


def _built_in_call(item: Record, draft: Draft) -> None:
    arguments = first(item, "action", "operation", "arguments")
    if not isinstance(arguments, dict):
        arguments = {
            key: value
            for key, value in item.items()
            if key not in _BOOKKEEPING and value is not None
        }
    name = item["type"].removesuffix("_call")
    draft.ask(name, arguments, word(item, "call_id"), word(item, "id"))
    if item["type"] in _HOSTED:
        draft.hosted.append(item)
        _own_result(item, draft)


def _own_result(item: Record, draft: Draft) -> None:
    failed = bool(item.get("error")) or item.get("status") == "failed"
    result = item.get("error") or first(item, *_RESULT_KEYS)
    if item["type"] == "image_generation_call" and not failed and result:
        result = "[image]"
    if failed or result is not None or item.get("status") in (None, "completed"):
        draft.answer(draft.requests[-1].id, draft.requests[-1].name, result, failed)


def _output(item: Record, draft: Draft) -> None:
    output = first(item, "output", "result", "tools")
    if isinstance(output, dict) and output.get("type") in ("text", "computer_screenshot"):
        output = [output]
    failed = item.get("status") in ("failed", "error") or bool(item.get("is_error"))
    if item["type"] == "shell_call_output":
        outcomes = [section(command, "outcome") for command in objects(output)]
        failed |= any(each.get("type") == "timeout" or each.get("exit_code") for each in outcomes)
    draft.answer(word(item, "call_id", "callId", "id"), word(item, "name"), output, failed or None)


PARTS: dict[str, PartReader] = {
    "reasoning": _reasoning,
    "function_call": _call,
    "custom_tool_call": _call,
    "mcp_call": _mcp_call,
    "function_call_result": _output,
    **dict.fromkeys(_SILENT, ignore),
}
