"""What groups of runs spent in all. By model and by day, a run is split by its calls."""

from dataclasses import dataclass

from tracekit._analysis.ordering import key_order
from tracekit._analysis.selection import Key, Runs
from tracekit._sql import Row, identifier, queries

# A run's whole figure, and the sum of its pieces.
_KNOWN_PARTS = {
    "cost": ("cost_usd", "sum(cost_usd)"),
    "tokens": (
        "coalesce(input_tokens + output_tokens, tokens)",
        "sum(coalesce(input_tokens, 0) + coalesce(output_tokens, 0))",
    ),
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


def add_known_sums(runs: Runs, total: Row, groups: list[Row]) -> None:
    """Gives each row `known_cost` and `known_tokens`: as in `spending`, parts of runs count too."""
    for measure, (whole, part) in _KNOWN_PARTS.items():
        parts: dict[Key, float | None] = {}
        if total[f"runs_with_{measure}"] < total["runs"]:
            pieces = f"({queries.text('report/spent_pieces')})"
            parts = runs.narrowed(f"{whole} is null").by_key(f"({part})::double", pieces)
        by_group = [(row, parts.get(row["key"])) for row in groups]
        for row, partial in [(total, sum(filter(None, parts.values()))), *by_group]:
            of_whole_runs = row[f"sum_{measure}"]
            row[f"known_{measure}"] = (of_whole_runs or 0) + partial if partial else of_whole_runs


def totals_query(runs: Runs) -> str:
    pieces = keyed_pieces(runs)
    return f"with _keyed_pieces as ({pieces}) from ({queries.text('report/spent_totals')})"


def keyed_pieces(runs: Runs) -> str:
    """A query for what the runs spent, each piece with the `group_key` that it counts under."""
    own = {name: f"group_key.{identifier(name)}" for name in runs.by} | runs.call_keys
    fields = ", ".join(f"{identifier(name)} := {value}" for name, value in own.items())
    key = f"struct_pack({fields})" if own else "group_key"
    return f"select * replace ({key} as group_key) from ({queries.text('report/spent_pieces')})"
