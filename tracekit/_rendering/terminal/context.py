"""What `context` prints at a terminal."""

import math
from collections.abc import Sequence

from tracekit._analysis.answer import Answer
from tracekit._rendering.figures import figure
from tracekit._rendering.formats import one_line
from tracekit._rendering.terminal import print_table, say
from tracekit._rendering.terminal.tables import known_columns
from tracekit._rendering.terminal.tree import print_heading
from tracekit._sql import Row

_BAR_WIDTH = 12
_EVEN_ROWS = 20
_LARGEST_STEPS = 5


def print_context(answer: Answer[Row]) -> None:
    rows, shown = answer.rows, _rows_to_show(answer.rows)
    peak = max(row["input_tokens"] or 1 for row in rows)
    named = len({row["agent_id"] for row in rows}) > 1
    print_heading(answer.details)
    table = [
        {"#": str(row["seq"]), "agent": one_line(row["agent"] or "", 24) if named else ""}
        | {"prompt": figure("tokens", row["input_tokens"])}
        | {"size": "█" * math.ceil(_BAR_WIDTH * (row["input_tokens"] or 0) / peak)}
        | {"growth": "" if row["growth"] is None else f"{row['growth']:+,}", "after": _after(row)}
        for row in shown
    ]
    print_table(known_columns(table))
    if len(shown) < len(rows):
        say(f"These are {len(shown):,} of {len(rows):,} rows; --format csv gives all.", "dim")


def _after(row: Row) -> str:
    if row["kind"] == "compaction":
        return "(compaction)"
    tools = one_line(", ".join(dict.fromkeys(filter(None, row["after_tools"]))), 40)
    return f"{tools} (cache miss)".strip() if row["cache_miss"] else tools


def _rows_to_show(rows: Sequence[Row]) -> list[Row]:
    """An even sample, with the largest steps, the cache misses and both sides of a compaction."""
    places = range(len(rows))
    kept = {*places[:: math.ceil(len(rows) / _EVEN_ROWS)], places[-1]}
    kept |= set(sorted(places, key=lambda place: -(rows[place]["growth"] or 0))[:_LARGEST_STEPS])
    kept |= set([place for place in places if rows[place]["cache_miss"]][:_LARGEST_STEPS])
    for place in places:
        if rows[place]["kind"] == "compaction":
            kept |= {place - 1, place, place + 1}
    return [rows[place] for place in places if place in kept]
