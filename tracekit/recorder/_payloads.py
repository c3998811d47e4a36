"""Turns what users pass to the recorder into payload fields."""

from collections.abc import Iterable, Mapping
from typing import Any


def given(**fields: object) -> dict[str, object]:
    return {name: value for name, value in fields.items() if value is not None}


def is_count(value: Any) -> bool:
    """Usage comes from providers' SDKs, which may put a sentinel or NaN where it is unknown."""
    try:
        return int(value) >= 0
    except (TypeError, ValueError, OverflowError):
        return False


def equipment(
    tools: Iterable[object] | None, model: str | None, provider: str | None
) -> dict[str, object]:
    names = None if tools is None else [_tool_name(tool) for tool in tools]
    return given(tools=names, model=model, provider=provider)


def _tool_name(tool: object) -> str:
    """Users hold their tools as names, functions, objects with a name, or providers' schemas."""
    if isinstance(tool, Mapping):
        return str(tool.get("function", tool).get("name"))
    return str(getattr(tool, "name", None) or getattr(tool, "__name__", tool))
