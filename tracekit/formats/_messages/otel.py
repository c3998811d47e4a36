"""The parts of OpenTelemetry's GenAI messages. LangChain's standard blocks use the same types."""

from tracekit.formats._messages.draft import Draft, PartReader
from tracekit.formats.fields import Record, first, section, word


def _call(part: Record, draft: Draft) -> None:
    call = section(part, "function", "tool_call") or part
    arguments = first(call, "arguments", "args", "input", "server_tool_call")
    draft.ask(word(call, "name"), arguments, word(part, "id", "tool_call_id") or word(call, "id"))


def _response(part: Record, draft: Draft) -> None:
    response = first(part, "response", "result", "server_tool_call_response", "content")
    failed = bool(part.get("is_error"))
    draft.answer(word(part, "id", "tool_call_id"), word(part, "name"), response, failed or None)


PARTS: dict[str, PartReader] = {
    "tool_call": _call,
    "server_tool_call": _call,
    "tool_call_response": _response,
    "server_tool_call_response": _response,
}
