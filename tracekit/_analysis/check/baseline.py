"""The gate's check against earlier runs."""

from collections.abc import Sequence
from dataclasses import dataclass

from tracekit._analysis.compare import conclusion
from tracekit._analysis.compare.comparison import compare_tasks
from tracekit._analysis.compare.sides import NO_TASK
from tracekit._analysis.groups import Key, Row, figures_by
from tracekit._analysis.selection import qualified_task
from tracekit._database import Database
from tracekit._sql import Connection
from tracekit.errors import TracekitError

# A group's rows of figures, by data set and task.
Cells = dict[Key, Row]


@dataclass(frozen=True)
class Selection:
    groups: dict[Key, Cells]
    architectures: set[Key]
    # Said with each verdict that rests on this selection.
    remark: str = ""


def selection(connection: Connection, by: Sequence[str], where: str | None) -> Selection:
    cells, architectures = figures_by(
        connection, [[*by, "runs.dataset", "runs.task"], ["architecture"]], where
    )
    groups: dict[Key, Cells] = {}
    for row in cells:
        groups.setdefault(row["key"][:-2], {})[row["key"][-2:]] = row
    return Selection(groups, {row["key"] for row in architectures})


def baseline_selection(
    database: Database, by: Sequence[str], own_where: str | None, where: str | None, now: Selection
) -> Selection:
    """Without a condition of its own, the baseline follows --where, unless that leaves nothing
    of it: `version = 'v2'` picks the new runs, and the old ones need no picking."""
    with database.read() as connection:
        if own_where or not where:
            try:
                return selection(connection, by, own_where)
            except TracekitError as problem:
                message = str(problem).replace("--where", "--baseline-where", 1)
                raise TracekitError(f"In the baseline: {message}") from None
        try:
            if (followed := selection(connection, by, where)).groups:
                return followed
        except TracekitError:
            # The condition worked on the new runs, so it names a label that the old ones lack.
            pass
        whole = selection(connection, by, None)
    cause = " --where selects none of the baseline's runs"
    if len(whole.architectures) > 1 and not whole.architectures <= now.architectures:
        remark = f"{cause}, which are of several architectures. Choose with --baseline-where."
        return Selection({}, set(), remark)
    remark = f"{cause}, so all of them count; --baseline-where chooses among them."
    return Selection(whole.groups, whole.architectures, remark)


def regression(now: Selection, before: Selection, group: Key) -> tuple[bool, str]:
    """A gate guards the tasks that it runs, so the exact tests decide."""
    current, earlier = now.groups[group], before.groups.get(group)
    if not earlier:
        return False, f"The baseline has no runs to compare with.{before.remark}"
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
