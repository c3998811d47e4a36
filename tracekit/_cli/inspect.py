"""Commands that look inside runs, and the one that notes what was seen."""

from typing import Annotated

import typer

from tracekit._analysis.diff import diff_runs
from tracekit._analysis.notes import run_notes
from tracekit._analysis.show.excerpt import CONTEXT, Part, show_part
from tracekit._analysis.tree import run_tree
from tracekit._changes import notes as noting
from tracekit._cli import answers
from tracekit._cli.answers import ask
from tracekit._cli.options import Db, Format, Run, Shape, option
from tracekit._database import Database
from tracekit._rendering.terminal.diff import print_diff
from tracekit._rendering.terminal.excerpt import print_excerpt
from tracekit._rendering.terminal.tables import print_columns
from tracekit._rendering.terminal.tree import print_tree

Full = Annotated[bool, option("Fold nothing, however long it is.", "--full")]


def show(
    run: Run,
    turns: Annotated[
        str | None, option("Only these turns: 7, 10:20, 10: or -5: (the last five).", metavar="A:B")
    ] = None,
    around: Annotated[
        str | None, option("Only the turns around an event, or the cause.", metavar="EVENT|cause")
    ] = None,
    context: Annotated[
        int | None, option(f"Turns on each side of --around. Default: {CONTEXT}.", metavar="N")
    ] = None,
    outline: Annotated[bool, option("One line a turn.", "--outline")] = False,
    full: Full = False,
    shape: Shape = Format.table,
    db: Db = None,
) -> None:
    """Print a run's conversation, with its verdict and its findings where they happened.

    \b
    Examples:
      tracekit show 3f2a
      tracekit show 3f2a --around cause
      tracekit show 3f2a --outline
      tracekit show 3f2a --turns 10:20
      tracekit show 3f2a --full | less
    """
    found = ask(db, show_part, run, Part(turns, around, context, outline))
    answers.show(found, shape, lambda _: print_excerpt(found.details, outline, full))


def tree(
    run: Run,
    events: Annotated[
        bool, option("Show every event, not only agents and calls.", "--events")
    ] = False,
    shape: Shape = Format.table,
    db: Db = None,
) -> None:
    """Draw a run's agents and calls, with tokens, time, findings and the critical path.

    \b
    Examples:
      tracekit tree 3f2a
      tracekit tree trial_07.jsonl --events
    """
    answers.show(ask(db, run_tree, run, events), shape, lambda found: print_tree(found, events))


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
    found = ask(db, diff_runs, a, b, messages)
    answers.show(found, shape, lambda _: print_diff(found.details, full))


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
    notes = ask(database, run_notes, run)
    columns = [
        name
        for name in ("note_id", "tag", "verdict", "event_id", "text")
        if any(row[name] is not None for row in notes.rows)
    ]
    answers.show(
        notes, shape, lambda _: print_columns(notes.rows, *columns), "The run has no notes."
    )
