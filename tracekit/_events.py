"""JSON encoding for events. It accepts any Python value, because it runs inside users' agents."""

import dataclasses
from collections import deque
from collections.abc import Mapping, Set

import orjson

_MAX_NESTING = 100


def encode(value: object) -> bytes:
    """One line of valid UTF-8 JSON. What JSON cannot hold becomes text; this never raises."""
    try:
        return orjson.dumps(value, default=_simplify)
    except orjson.JSONEncodeError:
        return orjson.dumps(_repair(value, frozenset()))


def as_text(value: object) -> str:
    """`str(value)` without lone surrogates, even if the value's own method is broken."""
    try:
        return str(value).encode(errors="replace").decode()
    except Exception:
        return f"<unprintable {type(value).__name__}>"


def _simplify(value: object) -> object:
    """The nearest thing to `value` that is made of dicts, lists and text."""
    if isinstance(value, Mapping):
        return dict(value)
    if isinstance(value, Set | tuple | deque):
        return list(value)
    if isinstance(value, bytes | bytearray):
        return value.decode(errors="backslashreplace")
    if isinstance(value, float):
        return float(value)
    if isinstance(value, BaseException):
        return f"{type(value).__name__}: {as_text(value)}"
    if not isinstance(value, type):
        if dataclasses.is_dataclass(value):
            return {field.name: getattr(value, field.name) for field in dataclasses.fields(value)}
        # Pydantic models (the SDKs' messages) and NumPy values. The method is looked up on the
        # class, since mocks and proxies claim to have every attribute.
        for method in ("model_dump", "tolist"):
            if convert := getattr(type(value), method, None):
                return convert(value)
    return as_text(value)


def _repair(value: object, ancestors: frozenset[int]) -> object:
    """The slow path: replace only the parts that cannot be encoded, and keep the rest."""
    if id(value) in ancestors:
        return "<circular reference>"
    if len(ancestors) >= _MAX_NESTING:
        return "<nested too deeply>"
    try:
        if isinstance(value, dict):
            inside = ancestors | {id(value)}
            return {as_text(key): _repair(item, inside) for key, item in list(value.items())}
        if isinstance(value, list | tuple):
            inside = ancestors | {id(value)}
            return [_repair(item, inside) for item in value]
        try:
            return orjson.Fragment(orjson.dumps(value))
        except orjson.JSONEncodeError:
            return _repair(_simplify(value), ancestors | {id(value)})
    except Exception:
        return as_text(value)
