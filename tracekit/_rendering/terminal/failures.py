"""What `failures` prints at a terminal."""

from collections.abc import Sequence

from tracekit._analysis.answer import Answer
from tracekit._analysis.failures import comparable, finding_of, follows_from_verdict
from tracekit._analysis.ordering import grouped
from tracekit._rendering.figures import UNKNOWN, figure, percent, plural
from tracekit._rendering.formats import one_line
from tracekit._rendering.terminal import print_fields, print_table, say
from tracekit._rendering.terminal.tables import cells, note_simulated
from tracekit._sql import Row

_LEADING_GROUPS = 5
_MOST_GROUPS = 15
_MOST_TASKS = 8
_MOST_FINDINGS = 25
_CONTRASTS = {
    "within tasks": "Within tasks: runs with a finding against the other trials of the same tasks.",
    "across tasks": "Across tasks, since these runs have no other trial of their task. A finding "
    "may only mark the harder tasks.",
}


def print_failures(answer: Answer[None]) -> None:
    rows = answer.rows
    leading, total = rows[:_LEADING_GROUPS], sum(row["runs"] for row in rows)
    if rows[_LEADING_GROUPS:]:
        held = sum(row["runs"] for row in leading)
        incomplete = any(row["failure_class"] == "incomplete" for row in rows)
        what = "failed or incomplete runs" if incomplete else "failures"
        say(f"The {len(leading)} largest groups hold {held:,} of {total:,} {what}.\n", "bold")
    print_table(
        [
            cells(row, "failure_class")
            | {"cause": _name(row)}
            | cells(row, "runs")
            | {"share": percent(row["share"]), "tasks": f"{row['task_count']:,}"}
            for row in rows[:_MOST_GROUPS]
        ],
        keys=2,
    )
    if rest := rows[_MOST_GROUPS:]:
        runs = plural(sum(row["runs"] for row in rest), "run")
        say(f"… and {runs} in {plural(len(rest), 'smaller group')}; --format csv gives all.", "dim")
    mixed = len({dataset for row in rows for dataset in row["task_datasets"]}) > 1
    for row in leading:
        example = answer.short_ids[row["example_run"]]
        say(f"\n{one_line(_name(row), 120)}, for example {one_line(example)}", "bold")
        say(one_line(row["evidence"], 500))
        if row["tasks"]:
            print_fields([("Tasks", _some(_with_datasets(row) if mixed else row["tasks"]))])
    say("\n`tracekit explain RUN` tells one run's story.", "dim")
    note_simulated(rows)


def _name(group: Row) -> str:
    return f"{group['cause']}: {group['topic']}" if group["topic"] else str(group["cause"])


def _with_datasets(group: Row) -> list[str]:
    return [
        f"{dataset}/{task}" if dataset and not task.startswith(dataset) else task
        for task, dataset in zip(group["tasks"], group["task_datasets"], strict=True)
    ]


def _some(tasks: Sequence[str]) -> str:
    named = ", ".join(one_line(task, 50) for task in tasks[:_MOST_TASKS])
    return f"{named} and {len(tasks) - _MOST_TASKS:,} more" if tasks[_MOST_TASKS:] else named


def print_impact(answer: Answer[None]) -> None:
    rows = answer.rows
    findings = sorted(grouped(rows, finding_of).values(), key=_strongest_first)
    for contrast, heading in _CONTRASTS.items():
        if listed := [each for each in findings if each[0]["contrast"] == contrast]:
            say(heading + "\n")
            print_table([_impact_cells(each) for each in listed[:_MOST_FINDINGS]])
            if rest := listed[_MOST_FINDINGS:]:
                say(f"… and {plural(len(rest), 'weaker finding')}.", "dim")
            say()
    if tried := sum(each[0]["p_value"] is not None for each in findings):
        say(f"p is corrected for the {plural(tried, 'finding')} tried (Holm).", "dim")
    if tried < len(findings):
        say("A finding has no p if it follows from the verdict or has no runs to compare.", "dim")
    if any(row["basis"] == "reference" for row in rows):
        say("Calls are not set against the reference where the grader found them enough.", "dim")
    say("--format csv gives each task's counts.", "dim")


def _strongest_first(rows: list[Row]) -> tuple[float, bool, int]:
    p_value = rows[0]["uncorrected_p_value"]
    runs = sum(row["runs_with"] for row in rows)
    return 2 if p_value is None else p_value, not follows_from_verdict(rows[0]), -runs


def _impact_cells(rows: list[Row]) -> dict[str, str]:
    shown = {"finding": f"{rows[0]['kind']} {rows[0]['subject'] or ''}"}
    for side in ("with", "without"):
        failed, runs = (
            sum(row[f"{count}_{side}"] for row in comparable(rows) or rows)
            for count in ("failed", "runs")
        )
        shown[f"failed {side}"] = (
            f"{failed:,}/{runs:,} ({percent(failed / runs)})" if runs else UNKNOWN
        )
    return shown | {"p": figure("p_value", rows[0]["p_value"])}
