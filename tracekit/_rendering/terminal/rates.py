"""Groups' pass rates, and the hardest tasks, at a terminal."""

from collections.abc import Sequence

from tracekit._analysis.columns import GRADER_ERRORS
from tracekit._analysis.report.summary import count_tasks, is_graded
from tracekit._analysis.statistics.paired import LEAST_TASKS
from tracekit._rendering.figures import UNKNOWN, figure, interval, squeeze
from tracekit._rendering.formats import one_line
from tracekit._rendering.terminal import fitting, print_table, say
from tracekit._rendering.terminal.tables import Table, cells, tally
from tracekit._sql import Row

_TASK_CHARS = 58


def print_results(rows: Sequence[Row], groups: Table, pass_k: int | None) -> None:
    """The pass rates or, without any, the scores, and then an empty line."""
    if any(map(is_graded, rows)):
        _print_rates(rows, groups, pass_k)
        say()
    elif scored := [
        group | cells(row, "mean_score")
        for group, row in zip(groups, rows, strict=True)
        if row["mean_score"] is not None
    ]:
        say("Mean scores", "bold")
        print_table(scored, keys=len(groups[0]))
        say()


def _print_rates(rows: Sequence[Row], groups: Table, pass_k: int | None) -> None:
    aside = [kind for kind in ("incomplete", "ungraded") if any(row[kind] for row in rows)]
    across = any(row["task_ci_low"] is not None for row in rows)
    # With one trial a task, the two intervals all but agree.
    both = across and any(row["passed"] + row["failed"] > row["tasks"] for row in rows)
    tasks_differ = len({row["tasks"] for row in rows}) > 1
    # A score that only repeats the verdict is not worth a column.
    scored = any(row["mean_score"] not in (None, row["pass_rate"]) for row in rows)
    erred = any(row["grader_errors"] for row in rows)
    table = []
    for group, row in zip(groups, rows, strict=True):
        line = group | (cells(row, "tasks") if tasks_differ else {})
        line["passed"] = tally(row) if is_graded(row) else UNKNOWN
        line["rate"] = figure("pass_rate", row["pass_rate"])
        wide, narrow = (interval(row[f"{ci}_low"], row[f"{ci}_high"]) for ci in ("task_ci", "ci"))
        if both:
            line |= {"tasks like these": wide, "these tasks": narrow}
        else:
            line["95% interval"] = wide if across else narrow
        line |= cells(row, *["mean_score"] * scored, *aside)
        # A lone row's are in the report's remark.
        if rows[1:] and erred:
            line |= cells(row, *GRADER_ERRORS)
        if pass_k:
            line[f"pass^{pass_k}"] = figure("pass_hat_k", row["pass_hat_k"])
            line[f"pass@{pass_k}"] = figure("pass_at_k", row["pass_at_k"])
        table.append(line)
    print_table(table, keys=len(groups[0]))
    if both:
        say("95% intervals: the rate on new tasks like these, and on more trials of these.", "dim")
    elif across:
        say("The interval is for the rate on new tasks like these.", "dim")
    unknown = [row for row in rows if is_graded(row) and row["task_ci_low"] is None]
    if unknown and (across or any(row["tasks"] > 1 for row in rows)):
        reason = f"a row needs {LEAST_TASKS} graded tasks" if rows[1:] else rows[0]["task_ci_note"]
        if across:
            say(f"A dash is no interval for tasks like these: {reason}.", "dim")
        else:
            say(f"The interval is for these very tasks. For others, {reason}.", "dim")


def print_hardest(tasks: Sequence[Row]) -> None:
    if counted := count_tasks(tasks):
        say(counted)
    repeated = any(row["passed"] + row["failed"] > 1 for row in tasks)
    names = [
        squeeze(one_line(row["key"][0]), _TASK_CHARS) + f" ({tally(row)})" * repeated
        for row in tasks
        if row["failed"] and row["key"][0] is not None
    ]
    if counted and names:
        say(fitting("Hardest tasks:" if repeated else "Failed:", names, lines=2))
