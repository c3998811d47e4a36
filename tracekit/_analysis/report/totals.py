"""What groups of runs spent in all. By model and by day, a run is split by its calls."""

from dataclasses import dataclass

from tracekit._analysis.columns import RUN_TOKENS
from tracekit._analysis.ordering import key_order
from tracekit._analysis.selection import Key, Runs
from tracekit._sql import Row, identifier, queries

# A run's whole figure, and the sum of its pieces.
_KNOWN_PARTS = {
    "cost": ("cost_usd", "sum(cost_usd)"),
    "tokens": (RUN_TOKENS, "sum(coalesce(input_tokens, 0) + coalesce(output_tokens, 0))"),
}


@dataclass(frozen=True)
class Spending:
    by: list[str]
    # The names under which each call counts by itself.
    split_by: list[str]
    groups: list[Row]
    total: Row
    zone: str


def spending(runs: Runs) -> Spending:
    *groups, total = runs.keyed(totals_query(runs), f"is_total, {key_order(runs.by)}")
    return Spending(runs.by, list(runs.call_keys), groups, total, runs.names.zone)


def unpriced_runs(runs: Runs) -> dict[Key, int]:
    """How many runs of each group spent something that has no price."""
    pieces = f"({queries.text('report/spent_pieces')}) where unpriced"
    return runs.by_key("count(distinct run_id)", pieces)


def add_known_parts(runs: Runs, total: Row, groups: list[Row]) -> None:
    """Notes what is known of the runs that lack a whole figure. `spending` counts that too."""
    for measure, (whole, part) in _KNOWN_PARTS.items():
        parts: dict[Key, float | None] = {}
        if total[f"runs_with_{measure}"] < total["runs"]:
            pieces = f"({queries.text('report/spent_pieces')})"
            parts = runs.narrowed(f"{whole} is null").by_key(f"({part})::double", pieces)
        total[f"partial_{measure}"] = sum(filter(None, parts.values()))
        for row in groups:
            row[f"partial_{measure}"] = parts.get(row["key"]) or 0


def totals_query(runs: Runs) -> str:
    pieces = keyed_pieces(runs)
    return f"with _keyed_pieces as ({pieces}) from ({queries.text('report/spent_totals')})"


def keyed_pieces(runs: Runs) -> str:
    """A query for what the runs spent, each piece with the `group_key` that it counts under."""
    own = {name: f"group_key.{identifier(name)}" for name in runs.by} | runs.call_keys
    fields = ", ".join(f"{identifier(name)} := {value}" for name, value in own.items())
    key = f"struct_pack({fields})" if own else "group_key"
    return f"select * replace ({key} as group_key) from ({queries.text('report/spent_pieces')})"
