"""Turns what users pass to the recorder into payload fields."""

from collections.abc import Iterable, Mapping
from typing import Any

from tracekit._events import as_text, encode

# The schema wants text here, though users may hold an enum, a UUID or a client object.
_TEXT_FIELDS = frozenset(
    {"architecture", "task", "name", "worker", "from_agent", "to_agent", "model", "provider"}
    | {"tool_name", "tool_call_id", "stop_reason", "failure_class", "by", "reason"}
    | {"reasoning", "service_tier"}
)


def encode_payload(payload: Mapping[str, object]) -> bytes:
    """Encodes the payload of one of tracekit's own event types."""
    for field in _TEXT_FIELDS.intersection(payload):
        if not isinstance(payload[field], str | None):
            payload = {**payload, field: as_text(payload[field])}
    return encode(payload)


def given(**fields: object) -> dict[str, object]:
    return {name: value for name, value in fields.items() if value is not None}


def counts(**stated: Any) -> dict[str, Any]:
    return {name: int(count) for name, count in stated.items() if _is_count(count)}


def _is_count(value: Any) -> bool:
    """Usage comes from providers' SDKs, which may put a sentinel or NaN where it is unknown."""
    try:
        return int(value) >= 0
    except (TypeError, ValueError, OverflowError):
        return False


def tools_and_model(
    tools: Iterable[object] | None, model: str | None, provider: str | None
) -> dict[str, object]:
    names = None if tools is None else [_tool_name(tool) for tool in tools]
    return given(tools=names, model=model, provider=provider)


def _tool_name(tool: object) -> str:
    """Users hold their tools as names, functions, objects with a name, or providers' schemas."""
    if isinstance(tool, Mapping):
        inner = tool.get("function")
        return as_text(tool["name"]) if "name" in tool else _tool_name(inner)
    return as_text(getattr(tool, "name", None) or getattr(tool, "__name__", tool))
