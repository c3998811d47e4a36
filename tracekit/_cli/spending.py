"""Commands about tokens and limits."""

from typing import Annotated

import typer

from tracekit._analysis.ledger import audit_rows, ledger_rows
from tracekit._analysis.selection import short_ids
from tracekit._cli.options import Db, Format, Shape, Where, option, reading, show
from tracekit._cli.run_facts import run_facts
from tracekit._database import Database
from tracekit._rendering.formats import Row, Rows
from tracekit._rendering.terminal import MOST_ROWS, say, tables
from tracekit._rendering.terminal.ledger import print_pool_replay
from tracekit._rendering.terminal.tree import print_heading
from tracekit._sql import Connection, dicts

_ENTRY_COLUMNS = ("seq", "agent", "status", "requested", "tokens", "remaining")


def ledger(
    run: Annotated[
        str | None, typer.Argument(help="One run. Default: totals over all.", metavar="[RUN]")
    ] = None,
    pool: Annotated[
        int | None, option("Say where each run would have stopped under this pool.", metavar="N")
    ] = None,
    entries: Annotated[bool, option("List each spend and refusal.", "--entries")] = False,
    where: Where = None,
    shape: Shape = Format.table,
    db: Db = None,
) -> None:
    """Say which agent spent the tokens, by itself and with those below it.

    \b
    Examples:
      tracekit ledger 3f2a
      tracekit ledger --pool 20000
    """
    with reading(Database(db)) as connection:
        table = Rows.of(ledger_rows(connection, run, where, pool, entries))
        rows = table.rows

        def print_ledger() -> None:
            short = short_ids(connection, (row.get("run_id") for row in rows[:MOST_ROWS]))
            if pool is not None:
                print_pool_replay(rows, pool, short)
            elif entries:
                tables.print_columns(rows, "run_id", *_ENTRY_COLUMNS, short=short)
            elif run is None:
                tables.print_columns(rows, *table.columns[:-1], keys=2)
                tables.note_simulated(rows)
            else:
                _print_run_ledger(connection, rows)

        show(table, shape, print_ledger, "No agent or spend is recorded for this selection.")


def _print_run_ledger(connection: Connection, agents: list[Row]) -> None:
    run_id = agents[0]["run_id"]
    print_heading(run_facts(connection, run_id))
    tables.print_columns(agents, "agent", "depth", "tokens", "subtree_tokens", "refusals")
    if spends := dicts(ledger_rows(connection, run_id, entries=True)):
        say()
        tables.print_columns(spends, *_ENTRY_COLUMNS, "spent_so_far")


def audit(where: Where = None, shape: Shape = Format.table, db: Db = None) -> None:
    """List breaches of the pool, kill switch, depth limit, routing and tool lists.

    Exits with 1 if there is one.

    \b
    Example:
      tracekit audit --where "architecture = 'supervisor_worker'"
    """
    with reading(Database(db)) as connection:
        table = Rows.of(audit_rows(connection, where))
        short = short_ids(connection, (row["run_id"] for row in table.rows[:MOST_ROWS]))
    columns = ("run_id", "rule", "detail")
    show(
        table,
        shape,
        lambda: tables.print_columns(table.rows, *columns, short=short),
        "No violations.",
    )
    if table.rows:
        raise typer.Exit(1)
