"""Reading JSON whose fields may be missing, null or of the wrong type."""

import json
import re
from math import isfinite
from typing import Any

import orjson

from tracekit._usage.reading import amount

__all__ = [
    "Record",
    "amount",
    "as_record",
    "as_text",
    "encode",
    "field",
    "first",
    "is_full_reward",
    "listed",
    "objects",
    "parse_number",
    "parse_record",
    "parse_score",
    "parse_verdict",
    "parsed",
    "section",
    "starts_as_error",
    "stated",
    "word",
]

Record = dict[str, Any]

# orjson sets aside many times a text's size, and rounds an integer of more than 64 bits.
_MOST_BYTES_QUICKLY = 8 * 2**20
_DIGITS_AS_ZEROS = bytes.maketrans(b"123456789", b"0" * 9)
_LONG_INTEGER = b"0" * 19
_CAMEL_HUMP = re.compile(r"(?=[A-Z])")
_SNAKE_CASE: dict[str, str] = {}
_VERDICTS = dict.fromkeys(("true", "t", "yes", "y", "pass", "passed", "1", "wahr", "vrai"), True)
_VERDICTS |= dict.fromkeys(
    ("false", "f", "no", "n", "fail", "failed", "0", "falsch", "faux"), False
)
NO_VALUE = ("", "null", "none", "nan", "na", "n/a", "#n/a", "-")


def section(record: Record, *keys: str) -> Record:
    """The first object under one of `keys`, or an empty one."""
    for key in keys:
        if (value := record.get(key)) and isinstance(value, dict):
            return value
    return {}


def objects(value: Any) -> list[Record]:
    return [item for item in value if isinstance(item, dict)] if isinstance(value, list) else []


def first(record: Record, *keys: str) -> Any:
    for key in keys:
        if (value := record.get(key)) is not None:
            return value
    return None


def word(record: Record, *keys: str) -> str | None:
    """The first name or id under one of `keys`."""
    for key in keys:
        if (value := record.get(key)) is None:
            continue
        if type(value) is str and value:
            return value
        if type(value) is int:
            return str(value)
    return None


def as_text(value: Any) -> str:
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False, default=str)


def field(message: Record, key: str, default: Any = None) -> Any:
    """The value under a camelCase key, or under its snake_case spelling."""
    value = message.get(key)
    if value is None:
        if key not in _SNAKE_CASE:
            _SNAKE_CASE[key] = _CAMEL_HUMP.sub("_", key).lower()
        value = message.get(_SNAKE_CASE[key])
    return default if value is None else value


def listed(document: Record, *keys: str) -> list[Record]:
    """The records in a page of an API's answers, or else the document as the one record."""
    pages = (document.get(key) for key in keys)
    return next((page for page in pages if isinstance(page, list)), [document])


def stated(fields: Record) -> Record:
    return {key: value for key, value in fields.items() if value not in (None, "")}


def _suits_orjson(data: bytes) -> bool:
    if len(data) >= _MOST_BYTES_QUICKLY:
        return False
    zeros = data.translate(_DIGITS_AS_ZEROS)
    return _LONG_INTEGER not in zeros or not (
        b"0" + _LONG_INTEGER in zeros or b"-" + _LONG_INTEGER in zeros
    )


def parse_record(record: bytes | str) -> Any:
    """The record's value, or None if it is not JSON."""
    if len(record) < _MOST_BYTES_QUICKLY:
        try:
            data = record.encode() if isinstance(record, str) else record
            if _suits_orjson(data):
                return orjson.loads(data)
        except ValueError:
            pass  # The standard parser also takes NaN, lone surrogates and byte order marks.
    try:
        return json.loads(record)
    except (ValueError, RecursionError):
        return None


def parsed(value: Any) -> Any:
    """Exports often hold JSON as text."""
    if isinstance(value, str) and value.startswith(("{", "[", '"')):
        inner = parse_record(value)
        return value if inner is None else inner
    return value


def as_record(value: Any) -> Record:
    return found if isinstance(found := parsed(value), dict) else {}


def encode(value: object) -> bytes:
    try:
        return orjson.dumps(value)
    except orjson.JSONEncodeError:
        # Lone surrogates, huge integers and deep nesting, which an ingest deals with later.
        return json.dumps(value, separators=(",", ":"), default=str).encode()


def parse_score(value: Any) -> float | None:
    """A reward or score, which may be written as text. None where there is none."""
    if str(value).strip().lower() in NO_VALUE:
        return None
    number = float(value)
    return number if isfinite(number) else None


def parse_number(value: object, column: str) -> float | None:
    """A number as people type it. The ValueError continues "the line ..."."""
    text = str(value).strip().replace("\u2212", "-")
    if text.lower() in NO_VALUE:
        return None
    if re.fullmatch(r"-?[1-9]\d{0,2},\d{3}", text):
        raise ValueError(
            f'has "{text}" as `{column}`, where the comma could mean two things. '
            "Use a point for decimals, and no separator for thousands"
        )
    try:
        number = float(text.removesuffix("%").replace(",", "."))
    except ValueError:
        number = float("inf")
    if not isfinite(number):
        raise ValueError(f'has "{text}" as `{column}`. Write a number, such as 0.5')
    return number / 100 if text.endswith("%") else number


def is_full_reward(reward: float) -> bool:
    """Rewards are sums of floats, so a full one can fall a hair short of 1."""
    return reward >= 1 - 1e-6


def parse_verdict(value: Any) -> bool | None:
    word = re.sub(r"[.,]0+$", "", str(value).strip().lower())
    if word not in _VERDICTS and word not in NO_VALUE:
        raise ValueError(f'has "{value}" as `passed`. Write true or false')
    return _VERDICTS.get(word)


def starts_as_error(result: Any) -> bool:
    return isinstance(result, str) and result.lstrip().startswith(("Error", "ERROR", "error:"))
