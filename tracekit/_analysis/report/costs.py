"""Where the money went: what the overview leads with when no run has a grade."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import date

from tracekit._analysis.report.totals import Spending, spending, totals_query
from tracekit._analysis.run_ids import facts
from tracekit._analysis.selection import Runs
from tracekit._sql import Row

PROJECT = "project"
_MOST_RUNS = 10
# The longest stretch, in days, that is drawn by day and by week.
_LONGEST = {"day": 130, "week": 900}
# What stands in for the cost if no call has a price, and for tokens if none has a count.
_MEASURES = ("priced_cost_usd", "input_tokens", "llm_calls")


@dataclass(frozen=True)
class Costs:
    """Its rows are those of `report --totals`."""

    # By the user's own names, and by project, model and day.
    tables: list[Spending]
    # The column by which runs and groups are ranked.
    measure: str
    # Each with its row of `runs` as `run`.
    costliest: list[Row]
    # The days on which something was spent, in order.
    days: list[str]
    # By day, week or month. None unless there are several days.
    over_time: Spending | None

    @property
    def total(self) -> Row:
        return self.tables[0].total


def costs(runs: Runs, own: Sequence[str], known: Spending | None) -> Costs:
    """`own` is a grouping that the user asked for. `known` need not be added up again."""
    found = {tuple(known.by): known} if known else {}

    def by(*names: str) -> Spending:
        if names not in found:
            found[names] = spending(runs.grouped(names))
        return found[names]

    usual = [PROJECT] * bool(runs.names.spellings(PROJECT)) + ["model", "day"]
    tables = [by(*own)] if own else []
    tables += [by(name) for name in usual if [name] != list(own) and _has_values(by(name))]
    tables = tables or [by("model")]
    measure = next((name for name in _MEASURES if tables[0].total[name]), _MEASURES[-1])
    dated = by("day").groups if runs.names.is_period("day") else []
    days = [day for row in dated if (day := row["key"][0])]
    over_time = by(_period(runs, days)) if days[1:] else None
    return Costs(tables, measure, _costliest(runs, measure), days, over_time)


def _has_values(table: Spending) -> bool:
    return any(row["key"][0] for row in table.groups)


def _period(runs: Runs, days: Sequence[str]) -> str:
    length = (date.fromisoformat(days[-1]) - date.fromisoformat(days[0])).days
    period = next((name for name, most in _LONGEST.items() if length <= most), "month")
    return period if runs.names.is_period(period) else "day"


def _costliest(runs: Runs, measure: str) -> list[Row]:
    """A run that is priced in part is ranked by that part."""
    each = runs.grouped(["runs.run_id"])
    rows = each.rows(
        f"""select group_key."runs.run_id" as run_id, priced_cost_usd, unpriced_runs, llm_calls,
            input_tokens, output_tokens, runs_without_tokens, runs
        from ({totals_query(each)}) where not is_total and {measure} > 0
        order by {measure} desc, run_id limit {_MOST_RUNS}"""
    )
    known = facts(runs.connection, [row["run_id"] for row in rows])
    return [row | {"run": known[row["run_id"]]} for row in rows]
