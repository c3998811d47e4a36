"""What `report` tells people, at a terminal and on the overview page alike."""

import json
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Literal

from tracekit._analysis import cautions
from tracekit._analysis.answer import Answer, answer
from tracekit._analysis.default_sides import find_sides
from tracekit._analysis.groups import figures_by
from tracekit._analysis.report.leads import remarks
from tracekit._analysis.report.rows import Request
from tracekit._analysis.report.totals import Spending, add_known_sums, spending
from tracekit._analysis.selection import Runs, qualified_task, select
from tracekit._sql import Connection, Row, queries

_PRICEABLE = """select count(*) from _selected
    where cost_usd is null and input_tokens + output_tokens is not null"""

# One screen, every figure of each group, or a page, which also has each group on each task.
Extent = Literal["screen", "groups", "page"]


@dataclass(frozen=True)
class Summary:
    """Its rows are those of `figures_by`."""

    extent: Extent
    # What `groups` are grouped by, and what all runs have in common.
    by: list[str]
    common: dict[str, tuple[str, int]]
    total: Row
    groups: list[Row]
    by_task: list[Row]
    # Over all groups, hardest first.
    tasks: list[Row]
    causes: list[Row]
    # The runs without a cost whose usage is known, so that a price would give one.
    priceable: int
    spending: Spending | None
    # Means are of whole runs. Without verdicts, they give way to totals that split those runs.
    has_means: bool
    # Signs that the grader, a task or the sandbox is at fault.
    remarks: list[str]


def report_summary(
    connection: Connection, asked: Request, every_task: bool
) -> Answer[Summary | Spending | None]:
    """It has no rows, and no details if no run is selected."""
    runs = select(connection, asked.selection)
    sides = find_sides(runs)
    if not sides.found:
        return answer(runs.grouped(asked.by or ()), [])
    if asked.totals:
        runs = runs.grouped(asked.row_groups)
        return answer(runs, [], details=spending(runs))
    by = sides.in_tables if asked.by is None else list(asked.by)
    if asked.by is not None or every_task:
        found = summarise(runs, asked, "groups", [*by, "task"] if asked.by is None else by)
    else:
        found = summarise(runs, asked, "screen", by)
        if is_graded(found.total) and found.total["tasks"] == len(found.tasks) == 1:
            found = summarise(runs, asked, "groups", [*by, "task"])
    found = replace(found, common=sides.common)
    return answer(runs.grouped(found.by), [], checks=checks_for(found), details=found)


def checks_for(summary: Summary) -> list[cautions.Check]:
    is_split = summary.spending is not None and summary.spending.split_by
    return [cautions.doubtful_tasks, *([] if is_split else [cautions.counted_whole])]


def summarise(runs: Runs, asked: Request, extent: Extent, by: list[str]) -> Summary:
    """Of one run or more."""
    by_task: list[Row] = []
    tasks: list[Row] = []
    if extent == "page":
        groupings = [[], by, [*by, "task"], ["task"]]
        (total,), groups, by_task, tasks = figures_by(runs, groupings, asked.pass_k)
    elif extent == "screen":
        groupings = [[], by, ["runs.dataset", "runs.task"]]
        (total,), groups, tasks = figures_by(runs, groupings, asked.pass_k)
        for row in tasks:
            dataset, task = row["key"]
            row["key"] = (task and qualified_task(dataset if "dataset" in by else None, task),)
    else:
        (total,), groups = figures_by(runs, [[], by], asked.pass_k)
        source = f"({queries.text('report/failure_classes')})"
        classes = runs.grouped(by).by_key("any_value(failure_classes)", source)
        for row in groups:
            row["failure_classes"] = json.loads(classes.get(row["key"], "{}"))
    if extent != "groups":
        add_known_sums(runs.grouped(by), total, groups)
    # Of equal rates, the one seen over more trials comes first.
    tasks.sort(key=lambda row: (not is_graded(row), row["pass_rate"] or 0, -row["failed"]))
    causes = runs.rows(queries.text("report/failure_causes")) if tasks and total["failed"] else []
    unpriced = extent == "screen" and total["runs_with_cost"] < total["runs"]
    priceable = runs.scalar(_PRICEABLE) if unpriced else 0
    spent = _to_total(runs, asked, extent, by, total)
    has_means = is_graded(total) or not spent or not spent.grouped(by).in_several_groups
    totals = spending(spent) if spent else None
    said = list(remarks(runs, total))
    return Summary(
        extent, by, {}, total, groups, by_task, tasks, causes, priceable, totals, has_means, said
    )


def _to_total(runs: Runs, asked: Request, extent: Extent, by: list[str], total: Row) -> Runs | None:
    """The runs, grouped for a table of what they spent, if the report has one."""
    if asked.totals:
        return runs.grouped(asked.row_groups)
    if asked.by is None and extent != "groups":
        # No one model is the side of a run that used several, so what each cost is what is left.
        by_model = runs.grouped(["model"])
        is_measured = is_graded(total) or total["mean_score"] is not None
        return by_model if not is_measured and by_model.in_several_groups else None
    if "task" in map(str.lower, by) or (is_graded(total) and not total["runs_with_cost"]):
        return None
    return runs.grouped(by)


def is_graded(row: Row) -> bool:
    return row["pass_rate"] is not None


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
