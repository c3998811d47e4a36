"""A table's row as the record that it was made from."""

import ast
import re
import warnings
from collections.abc import Iterable
from contextlib import suppress
from datetime import date, timedelta
from decimal import Decimal
from typing import Any

from tracekit.formats._io.blocks import BLOCK_BYTES
from tracekit.formats.fields import Record, as_record, parse_number, parse_record

_INDEX = re.compile(r"|__index_level_\d+__|Unnamed: \d+")
# What somebody said stays text, even if it reads as JSON or a number.
_WORDS = re.compile(r"content|text|.+\.(content|value)")
# Longer ones are ids, or would lose digits. So would a zero at the start or end.
_NUMBER = re.compile(r"-?(0|[1-9]\d{0,14})(\.(0+|\d*[1-9]))?([eE]-\d+)?")
_DECIMAL_COMMA = re.compile(r"-?(0,\d+|[1-9]\d*,(\d\d?|\d{4,}))")
_CONSTANTS = {"true": True, "false": False, "": None, "nan": None, "nat": None, "null": None}
_EVENTS_VIEW = {"event_id", "event_type", "run_id", "source", "line", "extra"}
# Python's parser takes a hundred times the memory of its text.
_LONGEST_REPR = 8 * BLOCK_BYTES


def column_name(heading: str) -> str | None:
    """None for a data frame's index. "Task ID" is `task_id`, and camel case is left alone."""
    if _INDEX.fullmatch(heading):
        return None
    is_typed = heading.istitle() or heading.isupper() or " " in heading
    return re.sub(r"[\s-]+", "_", heading.lower()) if is_typed else heading


def from_text(column: str, cell: str) -> Any:
    """A cell of CSV, where all is text."""
    if cell.startswith(("{", "[")):
        value = parse_record(cell)
        return _structure(column, cell, _from_repr(cell) if value is None else value)
    if _WORDS.fullmatch(column):
        return cell or None
    if _NUMBER.fullmatch(cell) or _DECIMAL_COMMA.fullmatch(cell):
        return _plain(parse_number(cell, column))
    return _CONSTANTS.get(cell.lower(), cell) if len(cell) < 6 else cell


def unquoted(row: list[str]) -> list[str]:
    """Langfuse writes every cell as JSON, so that even a name or a time is in quotes."""
    if row[0].startswith('"') and None not in (values := list(map(parse_record, row))):
        return [v if isinstance(v, str) else cell for v, cell in zip(values, row, strict=True)]
    return row


def from_typed(column: str, cell: Any) -> Any:
    """A cell of Parquet."""
    if isinstance(cell, str) and cell.startswith(("{", "[")):
        return _structure(column, cell, parse_record(cell))
    return _plain(cell, is_inner=False)


def as_row(cells: Iterable[tuple[str, Any]]) -> Record:
    """A column named `a.b` is the field `b` of the object `a`."""
    row: Record = {}
    for column, value in cells:
        holder, name = row, column
        while "." in name and value is not None:
            outer, _, rest = name.partition(".")
            if holder.get(outer) is None:
                holder[outer] = {}
            if not isinstance(holder[outer], dict):
                break
            holder, name = holder[outer], rest
        if value is not None or ("." not in name and name not in row):
            holder[name] = value
    return _as_logged(row) if row.keys() >= _EVENTS_VIEW else row


def _as_logged(event: Record) -> Record:
    """A row of the `events` view, less what a store added to it."""
    del event["source"], event["line"]
    if str(as_record(event.get("metadata")).get("run_id")) == str(event["run_id"]):
        del event["run_id"]
    return as_record(event.pop("extra")) | event


def _structure(column: str, text: str, value: Any) -> Any:
    if _WORDS.fullmatch(column):
        parts = value if isinstance(value, list) else []
        if not (parts and all(isinstance(part, dict) and "type" in part for part in parts)):
            return text
    return value if isinstance(value, dict | list) else text


def _plain(value: Any, *, is_inner: bool = False) -> Any:
    """Undoes what a column's type forced on its values: every field, and 3.0 for 3."""
    if isinstance(value, dict):
        fields = ((str(key), each) for key, each in value.items())
        return {
            key: _plain(each, is_inner=True)
            for key, each in fields
            if each is not None or key == "content"
        }
    if isinstance(value, list | tuple):
        return [_plain(each, is_inner=True) for each in value]
    if isinstance(value, float | Decimal):
        number = float(value)
        is_whole = not is_inner and number.is_integer() and abs(number) < 2**53
        return int(number) if is_whole else number if number == number else None
    if isinstance(value, date):
        return value.isoformat()
    if isinstance(value, timedelta):
        return value.total_seconds()
    return value.decode(errors="replace") if isinstance(value, bytes) else value


def _from_repr(text: str) -> Any:
    """pandas writes a list or object as Python prints it, and NumPy leaves out the commas."""
    if len(text) <= _LONGEST_REPR:
        with suppress(SyntaxError, ValueError, TypeError, RecursionError, MemoryError):
            with warnings.catch_warnings(action="ignore"):
                tree = ast.parse(re.sub(r"\}\r?\n +\{", "}, {", text), mode="eval")
            return _plain(_literal(tree.body))
    return None


def _literal(node: ast.expr | None) -> Any:
    """Nothing is run."""
    match node:
        case ast.Dict(keys, values):
            return dict(zip(map(_literal, keys), map(_literal, values), strict=True))
        case ast.List(items) | ast.Tuple(items):
            return list(map(_literal, items))
        case ast.Call(args=[wrapped]):
            # Such as array([…], dtype=object), Timestamp('…') and UUID('…').
            return _literal(wrapped)
        case ast.Name("nan" | "NaT"):
            return None
        case ast.Call() | ast.Attribute():
            return ast.unparse(node)
    return ast.literal_eval(node or "")
