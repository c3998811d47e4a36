"""The pieces of OTLP's JSON form that spans and log records share: fields, values and ids."""

import base64
import binascii
import json
import math
import re
from collections.abc import Callable
from typing import Any

from tracekit.formats import BadRecord
from tracekit.formats.fields import Record

_HEX = re.compile(r"[0-9a-fA-F]+")


class PlainAttributes(dict[str, Any]):
    """Attributes that are plain values already, as `decode_protobuf` leaves them."""


def json_number(value: float) -> float | str:
    """JSON has no number for NaN or infinity."""
    return value if math.isfinite(value) else json.dumps(value)


def plain_value(any_value: Record | None) -> Any:
    for key, value in (any_value or {}).items():
        # Receivers must ignore fields that they do not know.
        if value is not None and (convert := _CONVERSIONS.get(key)):
            return convert(value)
    return None


def attributes(pairs: list[Record] | PlainAttributes | None) -> Record:
    if isinstance(pairs, PlainAttributes):
        return pairs
    return {pair.get("key", ""): plain_value(pair.get("value")) for pair in pairs or []}


_CONVERSIONS: dict[str, Callable[[Any], Any]] = {
    kind + suffix: convert
    for suffix in ("Value", "_value")
    for kind, convert in {
        "string": lambda value: value,
        "bool": lambda value: value,
        "bytes": lambda value: value,
        "int": int,
        "double": lambda value: json_number(float(value)),
        "array": lambda value: [plain_value(each) for each in value.get("values") or []],
        "kvlist": lambda value: attributes(value.get("values")),
        # Ours: a log record's body, as `decode_protobuf` leaves it.
        "plain": lambda value: value,
    }.items()
}


def hex_id(text: str | None, size: int) -> str | None:
    """OTLP/JSON writes ids in hex; protobuf's own JSON mapping writes them in base64."""
    if not text:
        return None
    if len(text) != 2 * size or not _HEX.fullmatch(text):
        try:
            decoded = base64.b64decode(text, validate=True)
        except binascii.Error:
            decoded = b""
        if len(decoded) != size:
            raise BadRecord(f"has the id {text[:40]!r}, which is not {2 * size} hex digits")
        text = decoded.hex()
    return text.lower() if text.strip("0") else None


def enum_name(value: int | str, names: tuple[str, ...]) -> str:
    if isinstance(value, int) or value.isdigit():
        return names[int(value)] if 0 <= int(value) < len(names) else str(value)
    return value.rpartition("_")[2].upper()


def present(fields: Record) -> Record:
    return {key: value for key, value in fields.items() if value}
