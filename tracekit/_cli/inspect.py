"""Commands that look inside runs, and the one that notes what was seen."""

from collections.abc import Iterable
from typing import Annotated

import typer

from tracekit._analysis import diff as alignment
from tracekit._analysis import tree as run_tree
from tracekit._analysis.notes import note_rows
from tracekit._analysis.show import transcript
from tracekit._changes import notes as noting
from tracekit._cli import options
from tracekit._cli.options import Db, Format, Run, Shape, option, reading
from tracekit._cli.run_facts import run_facts
from tracekit._database import Database
from tracekit._rendering.formats import Row, Rows
from tracekit._rendering.terminal import say
from tracekit._rendering.terminal.diff import print_diff
from tracekit._rendering.terminal.show import print_transcript
from tracekit._rendering.terminal.tables import print_columns
from tracekit._rendering.terminal.tree import print_heading, print_tree

Full = Annotated[bool, option("Fold nothing, however long it is.", "--full")]


def show(run: Run, full: Full = False, shape: Shape = Format.table, db: Db = None) -> None:
    """Print a run's conversation, with its verdict and its findings where they happened.

    \b
    Examples:
      tracekit show 3f2a
      tracekit show 3f2a --full | less
    """
    with reading(Database(db)) as connection:
        told = transcript.transcript(connection, run)
    if shape is Format.table:
        print_heading(told.facts)
        print_transcript(told, full)
    else:
        _print_rows(transcript.TRANSCRIPT_COLUMNS, transcript.rows_of(told), shape)


def tree(
    run: Run,
    events: Annotated[
        bool, option("Show every event, not only agents and calls.", "--events")
    ] = False,
    shape: Shape = Format.table,
    db: Db = None,
) -> None:
    """Draw a run's agents and calls, with tokens, time and findings.

    \b
    Examples:
      tracekit tree 3f2a
      tracekit tree trial_07.jsonl --events
    """
    with reading(Database(db)) as connection:
        facts = run_facts(connection, run)
        rows = run_tree.tree_of(connection, facts["run_id"], events)
    if shape is not Format.table:
        _print_rows(run_tree.TREE_COLUMNS, rows, shape)
        return
    print_heading(facts)
    if broken := facts["broken_links"]:
        say(f"Orphans or events on a cycle: {broken:,}. --events marks them.\n", "yellow")
    if rows:
        print_tree(rows, events)
    else:
        say("The run has no agents or calls; --events shows what it has.")


def diff(
    a: Run,
    b: Run,
    messages: Annotated[
        bool,
        option("Give JSON, CSV and Markdown rows for messages and hand-offs too.", "--messages"),
    ] = False,
    full: Full = False,
    shape: Shape = Format.table,
    db: Db = None,
) -> None:
    """Pair what two runs did and said, and show where they differ.

    \b
    Examples:
      tracekit diff 3f2a 9c41
      tracekit diff 3f2a 9c41 --messages --format csv
    """
    with reading(Database(db)) as connection:
        aligned = alignment.align(*(transcript.transcript(connection, run) for run in (a, b)))
    if shape is Format.table:
        print_diff(aligned, full)
    else:
        _print_rows(alignment.DIFF_COLUMNS, alignment.rows_of(aligned, messages), shape)


def note(
    run: Run,
    text: Annotated[str | None, typer.Argument(help="The remark.", metavar="[TEXT]")] = None,
    tag: Annotated[
        str | None, option("A word to filter and group runs by.", "--tag", metavar="TAG")
    ] = None,
    event: Annotated[
        str | None, option("The event that the note is about.", "--event", metavar="ID")
    ] = None,
    verdict: Annotated[
        str | None, option("Correct the run's verdict.", "--verdict", metavar="pass|fail")
    ] = None,
    withdraw: Annotated[
        str | None, option("Withdraw the run's note with this id.", "--withdraw", metavar="NOTE")
    ] = None,
    shape: Shape = Format.table,
    db: Db = None,
) -> None:
    """Write a note on a run, or withdraw one, and list the run's notes.

    \b
    Examples:
      tracekit note 3f2a "Never asked for the order number." --tag gave-up
      tracekit note 3f2a "The grader missed the second refund." --verdict fail
      tracekit note 3f2a --withdraw 5be01c77
    """
    database = Database(db)
    noting.note(database, run, text, tag, event, verdict, withdraw)
    with reading(database) as connection:
        table = Rows.of(note_rows(connection, run))
    columns = [
        name
        for name in ("note_id", "tag", "verdict", "event_id", "text")
        if any(row[name] is not None for row in table.rows)
    ]
    options.show(table, shape, lambda: print_columns(table.rows, *columns), "The run has no notes.")


def _print_rows(columns: Iterable[str], rows: Iterable[Row], shape: Format) -> None:
    names = list(columns)
    table = Rows(names, [{name: row.get(name) for name in names} for row in rows])
    options.show(table, shape, print_table=lambda: None)
