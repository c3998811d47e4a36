"""The gate's check against earlier runs."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace

from tracekit._analysis.check.ungraded import worsened
from tracekit._analysis.compare import conclusion
from tracekit._analysis.compare.comparison import compare_tasks
from tracekit._analysis.compare.sides import NO_TASK
from tracekit._analysis.groups import figures_by
from tracekit._analysis.health.change import Side, compare_sides, side_of
from tracekit._analysis.selection import Key, Runs, Selection, qualified_task, select
from tracekit._sql import Connection, Row
from tracekit.errors import TracekitError

# A group's rows of figures, by data set and task.
Cells = dict[Key, Row]


@dataclass(frozen=True)
class Results:
    groups: dict[Key, Cells]
    architectures: set[Key]
    # Said with each verdict that rests on them.
    remark: str = ""
    # What is compared in place of pass rates, if the runs have no grades.
    health: Side | None = None


def results(runs: Runs, by: Sequence[str]) -> Results:
    cells, architectures = figures_by(runs, [[*by, "runs.dataset", "runs.task"], ["architecture"]])
    groups: dict[Key, Cells] = {}
    for row in cells:
        groups.setdefault(row["key"][:-2], {})[row["key"][-2:]] = row
    # A run that meets a limit of its own fails without any grade.
    has_no_grades = any(row["ungraded"] for row in cells) and not any(
        row["passed"] for row in cells
    )
    health = side_of(runs) if has_no_grades else None
    return Results(groups, {row["key"] for row in architectures}, health=health)


def earlier_results(baseline: Connection, where: str | None, new: Runs, now: Results) -> Results:
    """Without a condition of its own, the baseline follows --where, unless that leaves nothing
    of it: `version = 'v2'` picks the new runs, and the old ones need no picking."""

    def earlier(condition: str | None) -> Results:
        runs = select(baseline, Selection(condition, timezone=new.selection.timezone), new.by)
        is_own_store = baseline is new.connection and (now.health or new.selection.bounds)
        return results(runs.without(new) if is_own_store else runs, new.by)

    if where or not new.selection.where:
        try:
            return earlier(where)
        except TracekitError as problem:
            message = str(problem).replace("--where", "--baseline-where", 1)
            raise TracekitError(f"In the baseline: {message}") from None
    # The condition worked on the new runs, so if it fails it names a label that the old ones lack.
    with suppress(TracekitError):
        if (followed := earlier(new.selection.where)).groups:
            return followed
    whole = earlier(None)
    cause = " --where selects none of the baseline's runs"
    if len(whole.architectures) > 1 and not whole.architectures <= now.architectures:
        remark = f"{cause}, which are of several architectures. Choose with --baseline-where."
        return Results({}, set(), remark)
    remark = f"{cause}, so all of them count; --baseline-where chooses among them."
    return replace(whole, remark=remark)


def regression(now: Results, before: Results, group: Key) -> tuple[bool, str]:
    """A gate guards the tasks that it runs, so the exact tests decide."""
    current, earlier = now.groups[group], before.groups.get(group)
    if not earlier:
        return False, f"The baseline has no runs to compare with.{before.remark}"
    if now.health and before.health:
        sides = now.health.of_group(group), before.health.of_group(group)
        passed, text = worsened(compare_sides(*sides))
        return passed, text + before.remark
    qualify = len({dataset for dataset, _ in (*current, *earlier)}) > 1
    new, old = (
        {_task_name(key, qualify): row for key, row in side.items()} for side in (current, earlier)
    )
    rows = compare_tasks(new, old)
    overall = rows[-1]
    passed = overall["p_value"] is not None and all(row["verdict"] != "worse" for row in rows)
    text = conclusion.on_these_tasks(rows, "this selection", "the baseline")
    if conclusion.has_enough_tasks(overall):
        text = f"On these {overall['tasks']:,} tasks, {text[0].lower()}{text[1:]}"
        text += f" On tasks like these, the gap is {conclusion.gap_interval(overall)}."
    if overall["p_value"] is None and qualify:
        text += " Tasks are paired by data set and id, and the data sets differ."
    graded = sum(row["pass_rate"] is not None for row in earlier.values())
    if overall["tasks"] and (missing := graded - overall["tasks"]):
        text += f" Not graded now: {missing:,} of the baseline's {graded:,} tasks."
    return passed, text[0].upper() + text[1:] + before.remark


def _task_name(key: Key, qualify: bool) -> str:
    dataset, task = key
    return qualified_task(dataset if qualify else None, NO_TASK if task is None else task)
