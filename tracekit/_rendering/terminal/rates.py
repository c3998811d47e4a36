"""What `report` and `runs` print at a terminal."""

import json
from collections.abc import Mapping, Sequence

from tracekit._analysis.report.digest import Digest, count_tasks
from tracekit._analysis.statistics.paired import LEAST_TASKS
from tracekit._rendering.figures import UNKNOWN, figure, interval, plural, squeeze
from tracekit._rendering.formats import Row, one_line
from tracekit._rendering.terminal import fitting, print_table, say
from tracekit._rendering.terminal.tables import (
    MEANS,
    ShortIds,
    Table,
    cells,
    columns_of,
    key_cells,
    known_columns,
    model_once,
    note_simulated,
    tally,
)
from tracekit._rendering.terminal.totals import known_part, note_unknown_use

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


def print_means(rows: Sequence[Row], groups: Table) -> None:
    """What a run of each group used, and how its runs failed."""
    say("Means a run", "bold")
    means = [group | cells(row, *MEANS) for group, row in zip(groups, rows, strict=True)]
    print_table(means, keys=len(groups[0]))
    for figure_name, known in (("Tokens", "runs_with_tokens"), ("Cost", "runs_with_cost")):
        if lacking := sum(row["runs"] - row[known] for row in rows if row[known]):
            say(f"{figure_name}: the means leave out {plural(lacking, 'run')} without the figure.")
    classes = []
    for group, row in zip(groups, rows, strict=True):
        counts = sorted(json.loads(row["failure_classes"]).items(), key=lambda each: -each[1])
        if listed := ", ".join(f"{name} {count:,}" for name, count in counts):
            classes.append(group | {"failure classes": listed})
    if classes:
        say()
        print_table(classes, keys=len(groups[0]))


def print_title(runs: int, tasks: int, common: Mapping[str, str], by: Sequence[str]) -> None:
    """What all rows have in common needs no column."""
    size = plural(runs, "run") + (f" on {plural(tasks, 'task')}" if tasks else "")
    named = {name: value for name, value in common.items() if name not in by}
    if "model" in named and named["model"] in common.get("architecture", ""):
        del named["model"]
    shared = [
        f"{'data set ' * (name == 'dataset')}{squeeze(one_line(value), 80)}"
        for name, value in named.items()
    ]
    say(" · ".join([size, *shared]) + "\n", "bold")


def print_digest(digest: Digest, common: Mapping[str, str], pass_k: int | None) -> None:
    total, sides = digest.total, digest.sides
    groups = key_cells(sides, digest.by, brief=True)
    print_title(total["runs"], total["tasks"], common, list(groups[0]))
    if not is_graded(total):
        _print_use(digest, groups)
        print_results(sides, groups, pass_k)
        say_none_graded([total])
        note_simulated(sides)
        return
    print_results(sides, groups, pass_k)
    _print_use(digest, groups)
    _print_hardest(digest.tasks)
    if digest.causes:
        causes = [f"{row['cause']} {row['runs']:,}" for row in digest.causes]
        say(fitting(f"Causes of {plural(total['failed'], 'failure')}:", causes, lines=2))
    further = "`tracekit compare` tests the gaps" if sides[1:] else "`tracekit failures` says why"
    say(f"--all lists every task and mean; {further}.", "dim")
    note_simulated(sides)


def is_graded(row: Row) -> bool:
    return row["pass_rate"] is not None


def say_none_graded(rows: Sequence[Row]) -> None:
    counts = {kind: sum(row[kind] for row in rows) for kind in ("ungraded", "incomplete")}
    listed = " and ".join(f"{count:,} {kind}" for kind, count in counts.items() if count)
    say(f"No run has passed or failed ({listed}).")


def _print_use(digest: Digest, groups: Table) -> None:
    say("Use in all", "bold")
    total, use = digest.total, []
    for group, row in zip(groups, digest.sides, strict=True):
        line = group | ({} if is_graded(total) else cells(row, "runs"))
        line["model calls"] = f"{row['_llm_calls']:,}"
        line["tool calls"] = f"{row['_tool_calls']:,}"
        if total["runs_with_tokens"]:
            line["tokens"] = known_part("tokens", row["_known_tokens"], _lacks(row, "tokens"))
        if total["runs_with_cost"]:
            line["cost"] = known_part("cost_usd", row["_known_cost_usd"], _lacks(row, "cost"))
            line["cost a run"] = figure("mean_cost_usd", row["mean_cost_usd"])
        elif total["runs_with_tokens"]:
            line["tokens a run"] = figure("mean_tokens", row["mean_tokens"])
        use.append(line)
    print_table(use, keys=len(groups[0]))
    note_unknown_use(
        total["runs"], _lacks(total, "tokens"), _lacks(total, "cost"), digest.priceable
    )
    say()


def print_runs(rows: Sequence[Row], short: ShortIds) -> None:
    varied = [
        name for name in ("model", "dataset") if len({row[name] for row in rows} - {None}) > 1
    ]
    columns = ("task", "outcome", "llm_calls", "tool_calls", "tokens", "duration_s")
    table = columns_of(rows, "run_id", "architecture", *varied, *columns, short=short)
    print_table(model_once(known_columns(table)))
    note_simulated(rows)


def _lacks(row: Row, measure: str) -> int:
    return int(row["runs"] - row[f"runs_with_{measure}"])


def _print_rates(rows: Sequence[Row], groups: Table, pass_k: int | None) -> None:
    aside = [kind for kind in ("incomplete", "ungraded") if any(row[kind] for row in rows)]
    across = any(row["task_ci_low"] is not None for row in rows)
    # With one trial a task, the two intervals all but agree.
    both = across and any(row["passed"] + row["failed"] > row["tasks"] for row in rows)
    tasks_differ = len({row["tasks"] for row in rows}) > 1
    # A score that only repeats the verdict is not worth a column.
    scored = any(row["mean_score"] not in (None, row["pass_rate"]) for row in rows)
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


def _print_hardest(tasks: Sequence[Row]) -> None:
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
