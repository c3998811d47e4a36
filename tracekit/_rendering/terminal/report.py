"""What `report` and `runs` print at a terminal."""

from tracekit._analysis.answer import Answer
from tracekit._analysis.cautions import means_of_some
from tracekit._analysis.columns import USE_NAMES, pass_cost
from tracekit._analysis.report.rows import Request
from tracekit._analysis.report.summary import Summary, is_graded
from tracekit._analysis.report.totals import Spending
from tracekit._rendering.figures import figure, plural, squeeze
from tracekit._rendering.formats import one_line
from tracekit._rendering.health import NO_GRADES_NEEDED
from tracekit._rendering.terminal import fitting, print_table, say
from tracekit._rendering.terminal.rates import print_hardest, print_results
from tracekit._rendering.terminal.tables import (
    Table,
    cells,
    columns_of,
    key_cells,
    known_columns,
    model_once,
    note_simulated,
)
from tracekit._rendering.totals import group_total, spending_cells, spending_notes
from tracekit._sql import Row


def print_report(found: Summary | Spending | None, asked: Request) -> None:
    if found is None:
        say("No run is selected.")
        return
    if isinstance(found, Spending):
        _print_spending(found)
    elif found.extent == "groups":
        _print_groups(found, asked)
    elif found.spending:
        _print_title(found, found.spending.by)
        _print_spending(found.spending)
        if found.total["tool_calls"] is not None:
            say(f"The runs made {plural(found.total['tool_calls'], 'tool call')}.\n")
        _say_none_graded(found.total)
        _say_remarks(found)
        note_simulated([found.total])
        return
    else:
        _print_screen(found, asked.pass_k)
    if isinstance(found, Summary):
        _say_remarks(found)
    note_simulated(found.groups)


def print_runs(answer: Answer[str | None]) -> None:
    rows = answer.rows
    varied = [
        name for name in ("model", "dataset") if len({row[name] for row in rows} - {None}) > 1
    ]
    columns = ("task", "outcome", "llm_calls", "tool_calls", "tokens", "cost_usd", "duration_s")
    sorted_by = [name for name in answer.columns if name == answer.details]
    table = columns_of(
        rows, "run_id", "architecture", *varied, *columns, *sorted_by, short=answer.short_ids
    )
    print_table(model_once(known_columns(table)))
    note_simulated(rows)


def _say_remarks(summary: Summary) -> None:
    for remark in summary.remarks:
        say(one_line(remark), "yellow", wrap=remark.endswith("."))


def _print_screen(summary: Summary, pass_k: int | None) -> None:
    total, sides = summary.total, summary.groups
    groups = key_cells(sides, summary.by, brief=True)
    _print_title(summary, list(groups[0]))
    if not is_graded(total):
        _print_use(summary, groups)
        print_results(sides, groups, pass_k)
        _say_none_graded(total)
        return
    print_results(sides, groups, pass_k)
    _print_use(summary, groups)
    print_hardest(summary.tasks)
    if summary.causes:
        causes = [f"{row['cause']} {row['runs']:,}" for row in summary.causes]
        say(fitting(f"Causes of {plural(total['failed'], 'failure')}:", causes, lines=2))
    further = "`tracekit compare` tests the gaps" if sides[1:] else "`tracekit failures` says why"
    say(f"--all lists every task and mean; {further}.", "dim")


def _print_groups(summary: Summary, asked: Request) -> None:
    rows, groups = summary.groups, key_cells(summary.groups, summary.by)
    if asked.by is None:
        groups = model_once(groups)
    if is_graded(summary.total):
        print_results(rows, groups, asked.pass_k)
        _print_means(rows, groups)
        if summary.spending:
            say("\nTotals", "bold")
            _print_spending(summary.spending)
        return
    # Without verdicts, the first question is what the runs cost.
    if summary.spending:
        _print_spending(summary.spending)
        say()
    print_results(rows, groups, asked.pass_k)
    if summary.has_means:
        _print_means(rows, groups)
        say()
    _say_none_graded(summary.total)


def _print_spending(spending: Spending) -> None:
    by, rows = spending.by, spending.groups
    table = [key | spending_cells(row) for key, row in zip(key_cells(rows, by), rows, strict=True)]
    if rows[1:]:
        table.append(dict.fromkeys(by, "") | {by[0]: "in all"} | spending_cells(spending.total))
    print_table(table, keys=len(by))
    for text, style in spending_notes(spending):
        say(text, style)


def _print_title(summary: Summary, by: list[str]) -> None:
    """What all rows have in common needs no column."""
    runs, tasks, common = summary.total["runs"], summary.total["tasks"], summary.common
    size = plural(runs, "run") + (f" on {plural(tasks, 'task')}" if tasks else "")
    architecture, _ = common.get("architecture", ("", 0))
    shared = [
        f"{'data set ' * (name == 'dataset')}{squeeze(one_line(value), 80)}"
        + f" in {count:,} of them" * (count < runs)
        for name, (value, count) in common.items()
        if name not in by and not (name == "model" and value in architecture)
    ]
    say(" · ".join([size, *shared]) + "\n", "bold")


def _print_means(rows: list[Row], groups: Table) -> None:
    """What a run of each group used, and how its runs failed."""
    say("Means a run", "bold")
    names = (*USE_NAMES, *pass_cost(rows))
    means = [group | cells(row, *names) for group, row in zip(groups, rows, strict=True)]
    print_table(means, keys=len(groups[0]))
    for text in means_of_some(rows):
        say(text)
    classes = []
    for group, row in zip(groups, rows, strict=True):
        counts = sorted(row["failure_classes"].items(), key=lambda each: -each[1])
        if listed := ", ".join(f"{name} {count:,}" for name, count in counts):
            classes.append(group | {"failure classes": listed})
    if classes:
        say()
        print_table(classes, keys=len(groups[0]))


def _print_use(summary: Summary, groups: Table) -> None:
    say("Use in all", "bold")
    total, use = summary.total, []
    for group, row in zip(groups, summary.groups, strict=True):
        line = group | cells(row, *["runs"] * (not is_graded(total)), "llm_calls", "tool_calls")
        for measure in ("tokens", "cost"):
            if total[f"known_{measure}"] is not None:
                line[measure] = group_total(row, measure)
        if total["runs_with_cost"]:
            line["cost a run"] = figure("mean_cost_usd", row["mean_cost_usd"])
            line |= cells(row, *pass_cost(summary.groups))
        elif total["runs_with_tokens"]:
            line["tokens a run"] = figure("mean_tokens", row["mean_tokens"])
        use.append(line)
    print_table(use, keys=len(groups[0]))
    _note_unknown_use(total, summary.priceable)
    say()


def _note_unknown_use(total: Row, priceable: int) -> None:
    runs = total["runs"]
    without_tokens, without_cost = runs - total["runs_with_tokens"], runs - total["runs_with_cost"]

    def some(count: int) -> str:
        return "any run" if count == runs else plural(count, "run")

    usage = "usage" if total["known_tokens"] == total["sum_tokens"] else "full usage"
    cost = "cost" if total["known_cost"] == total["sum_cost"] else "full cost"
    if without_tokens and without_tokens == without_cost and not priceable:
        say(f"No {usage} or {cost} is known for {some(without_cost)}.", "dim")
        return
    if without_tokens:
        say(f"No {usage} is known for {some(without_tokens)}.", "dim")
    if without_cost:
        which = f" for {priceable:,} of them" * (priceable < without_cost)
        advice = f" --prices FILE adds prices{which}." * bool(priceable)
        say(f"No {cost} is known for {some(without_cost)}.{advice}", "dim")


def _say_none_graded(total: Row) -> None:
    counts = (f"{total[kind]:,} {kind}" for kind in ("ungraded", "incomplete") if total[kind])
    say(f"No run has passed or failed ({' and '.join(counts)}).")
    say(NO_GRADES_NEEDED, "dim")
