"""Writes what is made from queries/: docs/views.md, schemas/derived.json and tables_read.txt."""

import json
from itertools import groupby
from pathlib import Path

import tracekit
from tracekit._derive.derivation import describe
from tracekit._derive.models import tables_listing
from tracekit._sql import queries

PAGE = Path(__file__).parent.parent / "docs" / "views.md"
SCHEMA = PAGE.parent.parent / "schemas" / "derived.json"
INTRODUCTION = """# Views

These views work in `tracekit sql`, in `store.sql(...)` and in the stock DuckDB client. Names that
start with `_` are private and may change. Unknown is null, never zero.

This page is made from the `COMMENT ON` text in `queries/` by `python -m scripts.view_reference`.
"""


def columns():
    with tracekit.open(":memory:") as store:
        return store.sql(queries.text("views/columns")).rows()


def page():
    lines = [INTRODUCTION.rstrip()]
    for (view, comment), own in groupby(columns(), lambda row: row[:2]):
        lines += ["", f"## {view}", "", comment, "", "| Column | Type | Meaning |", "|---|---|---|"]
        for *_, name, kind, meaning in own:
            kind = kind.replace("timestamp with time zone", "timestamptz")
            lines.append(f"| `{name}` | {kind} | {meaning} |")
    return "\n".join(lines) + "\n"


def schema():
    return json.dumps(describe(), indent=1) + "\n"


if __name__ == "__main__":
    SCHEMA.with_name("tables_read.txt").write_text(tables_listing(), encoding="utf-8")
    SCHEMA.write_text(schema(), encoding="utf-8")
    PAGE.write_text(page(), encoding="utf-8")
