"""The selected runs' totals and their groups of like incidents."""

from collections.abc import Iterable, Mapping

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


def incident_name(row: Row) -> str:
    """Or, in a row of `--against`, the name of a mean."""
    kind = row["kind"].replace("_", " ") if row.get("is_mean") else row["kind"]
    return " ".join(filter(None, (kind, row["subject"])))


def with_key_columns(
    runs: Runs, rows: Iterable[Row], columns: Mapping[str, str]
) -> tuple[list[Row], dict[str, str]]:
    """The values of --by come first."""
    names = runs.key_columns(columns)
    named = [row | dict(zip(names, row["key"], strict=True)) for row in rows]
    return named, dict.fromkeys(names, "varchar") | dict(columns)
