"""The selected runs' totals and their groups of like incidents."""

from collections.abc import Iterable, Mapping, Sequence

from tracekit._analysis.ordering import key_order
from tracekit._analysis.selection import Runs
from tracekit._sql import Row, queries


def totals(runs: Runs) -> tuple[list[Row], Row]:
    """Each group's row, and the one over all."""
    pieces, query = map(queries.text, ("report/spent_pieces", "health/group_totals"))
    query = f"with _spent_pieces as ({pieces}) from ({query})"
    *groups, total = runs.keyed(query, f"is_total, {key_order(runs.by)}")
    return groups, total


def incident_groups(runs: Runs, total: Row) -> list[Row]:
    order = f"weight desc, runs desc, events desc, kind, subject, {key_order(runs.by)}"
    query = queries.text("health/incident_groups")
    return runs.keyed(query, order, cost_usd=total["cost_usd"])


def with_key_columns(
    by: Sequence[str], rows: Iterable[Row], columns: Mapping[str, str]
) -> tuple[list[Row], dict[str, str]]:
    """The names in `by` come first. One that is also a column's name gets `by_` before it."""
    names = [f"by_{name}" if name.lower() in columns else name for name in by]
    named = [row | dict(zip(names, row["key"], strict=True)) for row in rows]
    return named, dict.fromkeys(names, "varchar") | dict(columns)
