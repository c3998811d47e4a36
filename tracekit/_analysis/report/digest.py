"""What `report` says on one screen: the sides, the hardest tasks and the commonest causes."""

from collections.abc import Sequence
from dataclasses import dataclass

from tracekit._analysis.default_sides import Sides
from tracekit._analysis.groups import Row, figures_by
from tracekit._analysis.selection import qualified_task
from tracekit._sql import Connection, dicts, queries, scalar

_PRICEABLE = """select count(*) from _selected
    where cost_usd is null and input_tokens + output_tokens is not null"""


@dataclass(frozen=True)
class Digest:
    # What the rows of `sides` are grouped by.
    by: list[str]
    total: Row
    sides: list[Row]
    # Over all sides.
    tasks: list[Row]
    causes: list[Row]
    # The runs without a cost whose usage is known, so that a price would give one.
    priceable: int


def digest(connection: Connection, sides: Sides, where: str | None, pass_k: int | None) -> Digest:
    by = sides.in_tables
    groupings = [[], by, ["runs.dataset", "runs.task"]]
    (total,), groups, tasks = figures_by(connection, groupings, where, pass_k)
    for row in tasks:
        dataset, task = row["key"]
        row["key"] = (task and qualified_task(dataset if "dataset" in by else None, task),)
    causes = dicts(connection.sql(queries.text("report/failure_causes"))) if total["failed"] else []
    priceable = scalar(connection, _PRICEABLE) if total["runs_with_cost"] < total["runs"] else 0
    return Digest(by, total, groups, hardest_first(tasks), causes, priceable)


def hardest_first(tasks: Sequence[Row]) -> list[Row]:
    """Of equal rates, the one seen over more trials comes first. Ungraded tasks come last."""
    return sorted(
        tasks, key=lambda row: (row["pass_rate"] is None, row["pass_rate"] or 0, -row["failed"])
    )


def count_tasks(tasks: Sequence[Row]) -> str:
    """How many tasks never, sometimes and always pass. Empty with fewer than two graded ones."""
    named = [row for row in tasks if row["key"][-1] is not None]
    graded = [row for row in named if row["pass_rate"] is not None]
    if len(graded) < 2:
        return ""
    never, always = (sum(row["pass_rate"] == rate for row in graded) for rate in (0, 1))
    counts = {"never": never, "sometimes": len(graded) - never - always, "always": always}
    if all(row["passed"] + row["failed"] == 1 for row in graded):
        return f"Of {len(graded):,} tasks with one graded trial each, {never:,} failed."
    *parts, last = (
        f"{count:,} {how_often} pass{'es' if count == 1 else ''}"
        for how_often, count in counts.items()
        if count
    )
    which = "tasks" if len(graded) == len(named) else "graded tasks"
    return f"Of {len(graded):,} {which}, {', '.join(parts) + ' and ' if parts else 'all '}{last}."
