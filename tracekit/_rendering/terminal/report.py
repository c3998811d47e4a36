"""Chooses what `report` shows at a terminal: a summary, every row, or only what was spent."""

from collections.abc import Sequence

from tracekit._analysis import cautions
from tracekit._analysis import groups as overview
from tracekit._analysis.default_sides import Sides, find_sides
from tracekit._analysis.report import totals
from tracekit._analysis.report.digest import digest
from tracekit._analysis.report.reporting import Request
from tracekit._rendering.figures import plural
from tracekit._rendering.formats import Row
from tracekit._rendering.terminal import say
from tracekit._rendering.terminal.rates import (
    is_graded,
    print_digest,
    print_means,
    print_results,
    print_title,
    say_none_graded,
)
from tracekit._rendering.terminal.tables import key_cells, model_once, note_simulated
from tracekit._rendering.terminal.totals import print_totals
from tracekit._sql import Connection


def print_whole_report(connection: Connection, asked: Request, every_task: bool) -> list[str]:
    """Returns the cautions that go with it."""
    sides = find_sides(connection, asked.where)
    if not sides.found:
        say("No run is selected.")
    elif asked.totals:
        note_simulated(_print_spent(connection, asked.row_groups, asked.where))
    elif asked.by is not None:
        _print_rows(connection, asked.by, asked)
    elif every_task:
        _print_rows(connection, [*sides.in_tables, "task"], asked)
    else:
        _print_summary(connection, sides, asked)
    said = list(cautions.about_names(connection, asked.by or (), asked.where))
    return said if asked.totals else [*said, *cautions.about_tasks(connection)]


def _print_summary(connection: Connection, sides: Sides, asked: Request) -> None:
    found = digest(connection, sides, asked.where, asked.pass_k)
    total = found.total
    is_measured = is_graded(total) or total["mean_score"] is not None
    if not is_measured and totals.spanning_runs(connection, ["model"]):
        # No one model is such a run's side, and what each model cost is the question left.
        print_title(total["runs"], total["tasks"], sides.common, ["model"])
        _print_spent(connection, ["model"], asked.where)
        say(f"The runs made {plural(total['_tool_calls'], 'tool call')}.\n")
        say_none_graded([total])
        note_simulated([total])
    elif is_graded(total) and total["tasks"] == len(found.tasks) == 1:
        _print_rows(connection, [*found.by, "task"], asked)
    else:
        print_digest(found, sides.common, asked.pass_k)


def _print_rows(connection: Connection, by: Sequence[str], asked: Request) -> None:
    relation, width = overview.report(connection, by, asked.where, asked.pass_k), len(by)
    # By position, since a label may be named like a figure.
    rows = [
        dict(zip(relation.columns[width:], row[width:], strict=True)) | {"key": row[:width]}
        for row in relation.fetchall()
    ]
    groups = key_cells(rows, by)
    if asked.by is None:
        groups = model_once(groups)
    by_task = "task" in map(str.lower, by)
    if any(map(is_graded, rows)):
        print_results(rows, groups, asked.pass_k)
        print_means(rows, groups)
        if not by_task and any(row["runs_with_cost"] for row in rows):
            say("\nTotals", "bold")
            _print_spent(connection, by, asked.where)
    else:
        # Without verdicts, the first question is what the runs cost.
        if not by_task:
            _print_spent(connection, by, asked.where)
            say()
        print_results(rows, groups, asked.pass_k)
        # The means are of whole runs, which totals that are split by calls would contradict.
        if by_task or not totals.spanning_runs(connection, by):
            print_means(rows, groups)
            say()
        say_none_graded(rows)
    note_simulated(rows)


def _print_spent(connection: Connection, by: Sequence[str], where: str | None) -> list[Row]:
    rows = totals.totals_with_sum(connection, by, where)
    print_totals(rows, by, list(totals.split_by_call(connection, by)))
    return rows[:-1]
