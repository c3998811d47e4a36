"""Anthropic's content blocks."""

from tracekit.formats._messages.draft import Draft, PartReader, ignore, result_value
from tracekit.formats.fields import Record, first, section, word

_SILENT = ("redacted_thinking", "fallback", "mcp_tool_listing", "tool_addition", "tool_removal")


def reader_of(kind: str) -> PartReader | None:
    """Each tool that Anthropic runs has a type of result of its own."""
    return _server_result if kind.endswith("_tool_result") else None


def _use(block: Record, draft: Draft) -> None:
    call_id, name = word(block, "id"), word(block, "name")
    draft.ask(name, first(block, "input", "arguments"), call_id)
    # Some harnesses keep the result of a tool that the provider ran in the same block.
    if error := block.get("error"):
        draft.answer(call_id, name, error, failed=True)
    elif "result" in block:
        draft.answer(call_id, name, block["result"], failed=False)


def _result(block: Record, draft: Draft) -> None:
    flag = block.get("is_error")
    call_id = word(block, "tool_use_id", "tool_call_id", "id")
    content = first(block, "content", "result", "output")
    draft.answer(call_id, word(block, "name"), content, None if flag is None else bool(flag))


def _server_result(block: Record, draft: Draft) -> None:
    content = section(block, "content")
    failed = str(content.get("type")).endswith("_error") or bool(content.get("return_code"))
    _result(block | {"is_error": failed or bool(block.get("is_error"))}, draft)


def _thinking(block: Record, draft: Draft) -> None:
    draft.think(result_value(first(block, "thinking", "text", "content")))


PARTS: dict[str, PartReader] = {
    "thinking": _thinking,
    "tool_use": _use,
    "server_tool_use": _use,
    "mcp_tool_use": _use,
    "tool_result": _result,
    "search_result": lambda block, draft: draft.say(result_value(block.get("content"))),
    "compaction": lambda block, draft: draft.say(block.get("content")),
    **dict.fromkeys(_SILENT, ignore),
}
