"""Rows as JSON, CSV and Markdown. In each of them, trace text stays text."""

import csv
import io
import json
import math
import re
from collections.abc import Callable, Collection, Iterable, Mapping
from decimal import Decimal
from typing import Any

from tracekit._rendering.figures import plain
from tracekit._sql import Row

# Control codes, and the marks that reorder text on a screen.
_UNPRINTABLE = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff]")
_MARKDOWN_SYNTAX = re.compile(r"[\\`*\[\]|~]|(?<![^\W_])_|_(?![^\W_])|(?<=\w):(?=//)")
_FORMULA = re.compile(r"\s*[=+\-@\uff1d\uff0b\uff0d\uff20]|[\t\r]")


def printable(text: str) -> str:
    """Text that cannot steer a terminal. Line breaks and tabs stay."""
    return _UNPRINTABLE.sub(lambda found: ascii(found[0])[1:-1], text)


def one_line(text: str, width: int | None = None) -> str:
    text = " ".join(printable(text[: width and 4 * width]).split())
    return text if width is None or len(text) <= width else text[: width - 1] + "…"


def as_json(columns: Mapping[str, str], rows: Iterable[Row]) -> str:
    json_columns = [name for name, kind in columns.items() if kind == "JSON"]

    def line(row: Row) -> str:
        held = {name: _parsed(row[name]) for name in json_columns if row[name] is not None}
        return json.dumps(_json_value(row | held))

    return "[" + ",\n ".join(map(line, rows)) + "]"


def as_csv(columns: Iterable[str], rows: Iterable[Row]) -> str:
    def cell(value: Any) -> str:
        if not isinstance(value, str):
            return "" if value is None else printable(plain(value))
        # A spreadsheet would run it.
        return ("'" if _FORMULA.match(value) else "") + printable(value)

    text = io.StringIO()
    writer = csv.writer(text, lineterminator="\n")
    writer.writerow(map(cell, columns))
    writer.writerows(map(cell, row.values()) for row in rows)
    return text.getvalue().removesuffix("\n")


def markdown_text(text: str) -> str:
    escaped = _MARKDOWN_SYNTAX.sub(r"\\\g<0>", one_line(text))
    return escaped.replace("&", "&amp;").replace("<", "&lt;")


def as_markdown(
    columns: Collection[str], rows: Iterable[Row], write: Callable[[str, Any], str]
) -> str:
    def line(cells: Iterable[str]) -> str:
        return f"| {' | '.join(map(markdown_text, cells))} |"

    body = (line(write(name, value) for name, value in row.items()) for row in rows)
    return "\n".join([line(columns), "|" + " --- |" * len(columns), *body])


def _parsed(text: str) -> Any:
    try:
        return json.loads(text)
    except (ValueError, RecursionError):
        return text


def _json_value(value: Any) -> Any:
    if isinstance(value, dict):
        return {str(key): _json_value(each) for key, each in value.items()}
    if isinstance(value, list | tuple):
        return list(map(_json_value, value))
    if isinstance(value, float | Decimal):
        return float(value) if math.isfinite(value) else None
    return value if isinstance(value, str | int | None) else plain(value)
