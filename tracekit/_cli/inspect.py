"""Commands that look inside runs."""

from typing import Annotated

import typer

from tracekit._cli.options import Db, Format, Run, Shape, Where, option, reading, show
from tracekit._rendering import stories, tables
from tracekit._rendering.formats import Row, Rows
from tracekit._rendering.terminal import MOST_ROWS, say
from tracekit._reports import one_run, overview
from tracekit._reports.selection import find_run, short_ids
from tracekit._store.database import Database
from tracekit._store.sql import Connection, dicts

_ENTRY_COLUMNS = ("seq", "agent", "status", "requested", "tokens", "remaining")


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
        facts = _facts(connection, run)
        table = Rows.of(one_run.tree(connection, facts["run_id"], events))
    if shape is Format.table:
        stories.print_heading(facts)
        if facts["broken_links"]:
            say(
                f"Orphans or events on a cycle: {facts['broken_links']:,}. --events marks them.\n",
                "yellow",
            )
    nothing = "The run has no agents or calls; --events shows what it has."
    show(table, shape, lambda: stories.print_tree(table.rows, events), nothing)


def explain(run: Run, shape: Shape = Format.table, db: Db = None) -> None:
    """Tell why a run failed: cause, evidence, and where it left the path of a passing run.

    \b
    Example:
      tracekit explain 3f2a
    """
    with reading(Database(db)) as connection:
        table = Rows.of(one_run.explain(connection, run))
        (story,) = table.rows
        short = short_ids(connection, (story["run_id"], story["nearest_run_id"]))
    if shape is Format.table:
        stories.print_heading(story)
    show(table, shape, lambda: stories.print_story(story, short))


def diff(a: Run, b: Run, shape: Shape = Format.table, db: Db = None) -> None:
    """Set two runs' tool calls side by side.

    \b
    Example:
      tracekit diff 3f2a 9c41
    """
    with reading(Database(db)) as connection:
        run_a, run_b = _facts(connection, a), _facts(connection, b)
        table = Rows.of(one_run.diff(connection, run_a["run_id"], run_b["run_id"]))
    nothing = "Neither run called a tool."
    show(table, shape, lambda: stories.print_diff(table.rows, run_a, run_b), nothing)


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
        table = Rows.of(overview.ledger(connection, run, where, pool, entries))
        rows = table.rows

        def print_ledger() -> None:
            short = short_ids(connection, (row.get("run_id") for row in rows[:MOST_ROWS]))
            if pool is not None:
                tables.print_pool_replay(rows, pool, short)
            elif entries:
                tables.print_columns(rows, "run_id", *_ENTRY_COLUMNS, short=short)
            elif run is None:
                tables.print_columns(rows, *table.columns[:-1])
                tables.note_simulated(rows)
            else:
                _print_run_ledger(connection, rows)

        show(table, shape, print_ledger, "No agent or spend is recorded for this selection.")


def _print_run_ledger(connection: Connection, agents: list[Row]) -> None:
    run_id = agents[0]["run_id"]
    stories.print_heading(_facts(connection, run_id))
    tables.print_columns(agents, "agent", "depth", "tokens", "subtree_tokens", "refusals")
    if spends := dicts(overview.ledger(connection, run_id, entries=True)):
        say()
        tables.print_columns(spends, *_ENTRY_COLUMNS, "spent_so_far")


def _facts(connection: Connection, run: str) -> Row:
    query = "select * exclude (prompt, final_output) from runs where run_id = ?"
    return dicts(connection.sql(query, params=[find_run(connection, run)]))[0]
