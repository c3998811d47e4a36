"""What a tool or an agent was given and gave back, out of the wrappers of its instrumentation."""

from typing import Any, NamedTuple

from tracekit._derive.spans import content
from tracekit._derive.spans.attributes import Attributes
from tracekit._derive.spans.content import Event
from tracekit._derive.spans.values import Record, as_text, parsed, record
from tracekit.formats import normalise
from tracekit.formats.fields import objects

_WRAPPER_KEYS = {"output", "data", "kwargs", "tool_call_id", "raw_output", "isError"}
_PYTHON_CALL = {"args", "kwargs", "sanitize_inputs_outputs"}


class ToolResult(NamedTuple):
    text: str | None
    failed: bool = False
    call_id: str | None = None


def tool_arguments(attributes: Attributes, events: list[Event]) -> str | None:
    for value in attributes.values("arguments"):
        return as_text(value)
    for value in attributes.values("input"):
        data = parsed(value)
        unwrapped = _called_with(data)
        return as_text(value if unwrapped is data else unwrapped)
    for name, fields in events:
        if name == "gen_ai.tool.message":
            return as_text(fields.get("content"))
    return as_text(_first_part(attributes, "sent").get("arguments"))


def tool_result(attributes: Attributes, events: list[Event]) -> ToolResult:
    for value in attributes.values("result", "output"):
        return _unwrapped_result(value)
    for name, fields in events:
        if name == "tool.output":  # Claude Code
            return ToolResult(as_text(fields.get("output", fields.get("content"))))
    given = _first_part(attributes, "replied")
    for choice in content.choice_messages(events) or [{"content": given.get("response")}]:
        if choice.get("content") is not None:
            result = next(normalise([choice | {"role": "tool"}]), None)
            return ToolResult(as_text(result.text or result.result) if result else None)
    return ToolResult(None)


def agent_input(attributes: Attributes, events: list[Event]) -> str | None:
    """None where the span holds a whole state, in which case the agent's calls tell."""
    sent = [content.message_list(parsed(value)) for value in attributes.values("sent")]
    for messages in (*sent, content.event_messages(events)):
        if text := said_by("user", messages):
            return text
    for value in attributes.values("input"):
        data = _called_with(parsed(value))
        if isinstance(data, dict):
            if "task" in data and ("stream" in data or len(data) == 1):  # smolagents
                return as_text(data["task"])
            if "prompt" in data and data.keys() <= {"system", "prompt"}:  # Vercel AI SDK
                data = data["prompt"]
            elif "new_message" in data:  # Google ADK
                data = data["new_message"]
            elif "messages" in data or "init_state" in data:  # LangGraph, LlamaIndex
                return None
        return _plain("user", data, value)
    return None


def agent_output(attributes: Attributes, events: list[Event]) -> str | None:
    if "final_result" in attributes.raw:
        return as_text(attributes.raw["final_result"])
    replied = [content.message_list(parsed(value)) for value in attributes.values("replied")]
    for messages in (*replied, content.choice_messages(events)):
        if text := said_by("assistant", messages):
            return text
    for value in attributes.values("output"):
        data = parsed(value)
        data = record(data).get("outputs", data) if "kwargs" in record(data) else data
        if "messages" in record(data) or (type(data) is str and data.startswith("StopEvent(")):
            return None
        if content.message_list(record(data).get("content")):
            data = data["content"]
        return _plain("assistant", data, value)
    return None


def said_by(role: str, raw_messages: list[Any]) -> str | None:
    texts = [each.text for each in normalise(raw_messages) if each.role == role and each.text]
    return "\n".join(texts) or None


def _plain(role: str, data: Any, as_stated: Any) -> str | None:
    if messages := content.message_list(data):
        return said_by(role, messages)
    if data in ({}, [], None):
        return None
    return data if type(data) is str else as_text(as_stated)


def _called_with(data: Any) -> Any:
    """Decorators record the Python call, and LangChain's callbacks their own parameters."""
    if not isinstance(data, dict):
        return data
    if "kwargs" in data and data.keys() <= _PYTHON_CALL:
        by_place, by_name = data.get("args") or [], record(data["kwargs"])
        if not by_place:
            return by_name
        if isinstance(by_place, list) and not by_name:
            return by_place[0] if len(by_place) == 1 else by_place
    if {"tags", "metadata", "kwargs"} <= data.keys():
        return data.get("inputs") or data.get("input_str")
    return data


def _unwrapped_result(value: Any) -> ToolResult:
    data = record(parsed(value))
    if _WRAPPER_KEYS.isdisjoint(data):
        return ToolResult(as_text(value))
    inner = record(data.get("output")) if data.keys() <= {"output", "kwargs"} else data
    # LangChain's ToolMessage, in each of its serialisations.
    fields = record(inner.get("data") or inner.get("kwargs")) or inner
    is_wrapped = inner.get("type") == "tool" and fields is not inner
    if is_wrapped or ("content" in fields and "tool_call_id" in fields):
        call_id = as_text(fields.get("tool_call_id"))
        return ToolResult(as_text(fields.get("content")), fields.get("status") == "error", call_id)
    if data.keys() == {"output", "kwargs"}:
        return ToolResult(as_text(data["output"]))
    if {"raw_output", "tool_name"} <= data.keys():  # LlamaIndex
        return ToolResult(as_text(data["raw_output"]), data.get("is_error") is True)
    # MCP flags a failure in the result.
    return ToolResult(as_text(value), data.get("isError") is True)


def _first_part(attributes: Attributes, field: str) -> Record:
    for value in attributes.values(field):
        for message in objects(parsed(value))[:1]:
            return next(iter(objects(message.get("parts"))), {})
    return {}
