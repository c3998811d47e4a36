"""Commands about tokens and limits."""

from typing import Annotated

import typer

from tracekit._analysis.context import context_growth
from tracekit._analysis.ledger import audit_rows, ledger_rows
from tracekit._analysis.selection import Selection
from tracekit._cli.answers import ask, show
from tracekit._cli.options import SELECTION, Db, Format, Run, Shape, option
from tracekit._rendering.terminal.context import print_context
from tracekit._rendering.terminal.ledger import print_ledger
from tracekit._rendering.terminal.tables import print_columns


def ledger(
    run: Annotated[
        str | None, typer.Argument(help="One run. Default: totals over all.", metavar="[RUN]")
    ] = None,
    pool: Annotated[
        int | None, option("Say where each run would have stopped under this pool.", metavar="N")
    ] = None,
    entries: Annotated[bool, option("List each spend and refusal.", "--entries")] = False,
    selection: Selection = SELECTION,
    shape: Shape = Format.table,
    db: Db = None,
) -> None:
    """Say which agent spent the tokens, by itself and with those below it.

    \b
    Examples:
      tracekit ledger 3f2a
      tracekit ledger --pool 20000
    """
    found = ask(db, ledger_rows, selection, run, pool, entries)
    none = "No agent or spend is recorded for this selection."
    show(found, shape, lambda _: print_ledger(found, pool, entries), none)


def context(run: Run, shape: Shape = Format.table, db: Db = None) -> None:
    """Show a run's prompt growing from call to call, with its compactions.

    \b
    Example:
      tracekit context 3f2a
    """
    show(ask(db, context_growth, run), shape, print_context, "No call has a count of its input.")


def audit(selection: Selection = SELECTION, shape: Shape = Format.table, db: Db = None) -> None:
    """List breaches of the pool, kill switch, depth limit, routing and tool lists.

    Exits with 1 if there is one.

    \b
    Example:
      tracekit audit --where "architecture = 'supervisor_worker'"
    """
    found = ask(db, audit_rows, selection)
    columns, short = ("run_id", "rule", "detail"), found.short_ids
    show(found, shape, lambda _: print_columns(found.rows, *columns, short=short), "No violations.")
    if found.rows:
        raise typer.Exit(1)
