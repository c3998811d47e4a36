"""Attribute values as producers write them: plain, as JSON text, or as a Python repr."""

import ast
import math
import re
from typing import Any

import orjson

Record = dict[str, Any]

# What stands in the place of content that was not captured.
_WITHHELD = frozenset(("__REDACTED__", "<REDACTED>", "<not serializable>", "N/A"))
_REPR = re.compile(r"\[?\{'|\['")


def is_withheld(value: Any) -> bool:
    return value is None or (type(value) is str and len(value) < 20 and value in _WITHHELD)


def parsed(value: Any) -> Any:
    """The data that a text holds, or the value as it is."""
    if type(value) is not str or not value.startswith(("{", "[", '"')):
        return value
    try:
        return orjson.loads(value)
    except orjson.JSONDecodeError:
        pass
    if _REPR.match(value):
        try:
            # Through JSON, so that nothing comes out that JSON could not hold.
            return orjson.loads(orjson.dumps(ast.literal_eval(value), default=str))
        except (ValueError, TypeError, SyntaxError, MemoryError, RecursionError):
            pass
    return value


def as_text(value: Any) -> str | None:
    return value if value is None or type(value) is str else orjson.dumps(value).decode()


def word(value: Any) -> str | None:
    """A name or an id. Of a list of them, the first."""
    if type(value) is str and not value.startswith(("[", '"')):
        return value or None
    value = parsed(value)
    if type(value) is list:
        value = value[0] if value else None
    return str(value) if type(value) in (str, int) and value != "" else None


def number(value: Any) -> float | None:
    if type(value) is str:
        try:
            value = float(value.strip('"'))
        except ValueError:
            return None
    return value if type(value) in (int, float) and math.isfinite(value) else None


def record(value: Any) -> Record:
    return value if isinstance(value, dict) else {}
