"""What `failures` and `leads` print at a terminal."""

from collections.abc import Sequence

from tracekit._analysis.answer import MOST_ROWS, Answer
from tracekit._analysis.failures import Breakdown, comparable, finding_of, follows_from_verdict
from tracekit._analysis.ordering import grouped
from tracekit._analysis.run_ids import ShortIds
from tracekit._analysis.selection import qualified_task
from tracekit._rendering.answers import MODEL_READING
from tracekit._rendering.figures import UNKNOWN, figure, percent, plural
from tracekit._rendering.formats import one_line
from tracekit._rendering.terminal import print_fields, print_table, say
from tracekit._rendering.terminal.tables import cells, note_simulated
from tracekit._rendering.why import about_ending, ending_causes
from tracekit._sql import Row

_LEADING_GROUPS = 5
_MOST_GROUPS = 15
_MOST_SIDES = 50
_MOST_TASKS = 8
_MOST_FINDINGS = 25
_CONTRASTS = {
    "within tasks": "Within tasks: runs with a finding against the other trials of the same tasks.",
    "across tasks": "Across tasks, since these runs have no other trial of their task. A finding "
    "may only mark the harder tasks.",
}


def print_failures(answer: Answer[Breakdown]) -> None:
    by = answer.details.by
    endings = grouped(answer.details.endings, lambda row: _group_name(row, by))
    groups = grouped(answer.rows, lambda row: _group_name(row, by))
    for name, rows in list(groups.items())[:_MOST_SIDES]:
        if by:
            say(name, "bold underline")
        for ending in endings[name]:
            say(one_line(about_ending(ending)) + "\n", "bold")
        _print_groups(rows)
        _print_readings(rows, answer.details.short_ids)
        _print_examples(rows, 1 if by else _LEADING_GROUPS, answer.short_ids)
        say()
    if rest := list(groups)[_MOST_SIDES:]:
        say(f"… and {plural(len(rest), 'more value')} of --by; --format csv gives all.", "dim")
    say("`tracekit explain RUN` tells one run's story; --endings says how runs ended.", "dim")
    note_simulated(answer.rows)


def print_endings(answer: Answer[Breakdown]) -> None:
    by = answer.details.by
    table = [
        {name: figure("trial", row[name]) for name in by}
        | {"ending": row["ending"]}
        | {"failures": f"{row['runs']:,} ({percent(row['share'])})"}
        | {"passes": f"{row['passed']:,} ({figure('_rate', row['share_of_passes'])})"}
        | {"causes": ending_causes(row), "example": answer.short_ids[row["example_run"]]}
        for row in answer.rows
    ]
    print_table(table, keys=len(by) + 1)
    note_simulated(answer.rows)


def print_leads(answer: Answer[None]) -> None:
    runs = len({row["run_id"] for row in answer.rows})
    count = "1 pass is" if runs == 1 else f"{runs:,} passes are"
    say(f"{count} worth a look. These are leads: the task may call for what was done.", "bold")
    for row in answer.rows[:MOST_ROWS]:
        facts = (answer.short_ids[row["run_id"]], row["kind"], row["task"])
        say("\n" + one_line(" · ".join(filter(None, facts)), 200), "bold")
        say(one_line(row["evidence"], 500))
    if rest := answer.rows[MOST_ROWS:]:
        say(f"… and {plural(len(rest), 'more lead')}; --format csv gives all.", "dim")
    say("\n`tracekit show RUN` prints a run.", "dim")
    note_simulated(answer.rows)


def _group_name(row: Row, by: Sequence[str]) -> str:
    return one_line(", ".join(f"{name}={figure('trial', row[name])}" for name in by))


def _print_groups(rows: Sequence[Row]) -> None:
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


def _print_readings(rows: Sequence[Row], short: ShortIds) -> None:
    table = [
        {"under the cause": _name(row), "mode": each["mode"] or "", "at fault": each["fault"]}
        | {"runs": f"{each['runs']:,}", "example": short[each["example_run"]]}
        for row in rows[:_MOST_GROUPS]
        for each in row["model_readings"] or ()
    ]
    if table:
        say(f"\n{MODEL_READING}:", "bold")
        print_table(table, keys=2)


def _print_examples(rows: Sequence[Row], most: int, short: ShortIds) -> None:
    mixed = len({dataset for row in rows for dataset in row["task_datasets"]}) > 1
    for row in rows[:most]:
        example = short[row["example_run"]]
        say(f"\n{one_line(_name(row), 120)}, for example {one_line(example)}", "bold")
        say(one_line(row["evidence"], 500))
        if tasks := row["tasks"]:
            named = list(map(qualified_task, row["task_datasets"], tasks)) if mixed else tasks
            print_fields([("Tasks", _some(named))])


def _name(group: Row) -> str:
    return f"{group['cause']}: {group['topic']}" if group["topic"] else str(group["cause"])


def _some(tasks: Sequence[str]) -> str:
    named = ", ".join(one_line(task, 50) for task in tasks[:_MOST_TASKS])
    return f"{named} and {len(tasks) - _MOST_TASKS:,} more" if tasks[_MOST_TASKS:] else named


def print_impact(answer: Answer[Breakdown]) -> None:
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
