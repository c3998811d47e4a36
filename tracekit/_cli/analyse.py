"""Commands about many runs."""

from pathlib import Path
from typing import Annotated

import typer

from tracekit._cli.options import (
    Db,
    Format,
    Grades,
    InputFormat,
    Labels,
    Prices,
    Shape,
    Tasks,
    Where,
    option,
    reading,
    show,
)
from tracekit._cli.store import load
from tracekit._rendering import tables
from tracekit._rendering.figures import plain, plural
from tracekit._rendering.formats import Rows
from tracekit._rendering.terminal import MOST_ROWS, print_table, say
from tracekit._reports import comparison, gate, overview
from tracekit._reports.selection import DEFAULT_GROUPS, column_names, short_ids, sql_errors
from tracekit._store.database import MEMORY, Database
from tracekit.errors import TracekitError

By = Annotated[
    list[str] | None,
    option("Columns of `runs` or labels to group by, with commas.", "--by", metavar="NAMES"),
]


def report(
    paths: Annotated[
        list[str] | None,
        typer.Argument(
            help="Traces to analyse in memory instead of the store.", metavar="[PATH]..."
        ),
    ] = None,
    by: By = None,
    where: Where = None,
    pass_k: Annotated[
        int | None, option("Add the chance that all, and that any, of K trials pass.", metavar="K")
    ] = None,
    html: Annotated[
        Path | None, option("Also write the report as one page that works offline.", metavar="FILE")
    ] = None,
    label: Labels = None,
    grades: Grades = None,
    tasks: Tasks = None,
    prices: Prices = None,
    input_format: InputFormat = None,
    shape: Shape = Format.table,
    db: Db = None,
) -> None:
    """Pass rates, calls, tokens and failure classes, by architecture and task.

    \b
    Examples:
      tracekit report --by architecture
      tracekit report --by model,task --where "trial <= 5" --pass-k 2
      tracekit report traces/ --format markdown
      tracekit report --html report.html
    """
    groups = column_names(DEFAULT_GROUPS if by is None else by)
    database, rejected = Database(MEMORY if paths else db), 0
    if paths:
        rejected = load(database, paths, label, grades, tasks, prices, input_format).rejected
    elif label or grades or tasks or prices or input_format:
        raise TracekitError(
            "--label, --grades, --tasks, --prices and --input-format go with PATHs. "
            "To change the store, give them to `tracekit ingest`."
        )
    with reading(database) as connection:
        table = Rows.of(overview.report(connection, groups, where, pass_k))
        if html is not None:
            from tracekit._rendering.html.file import write_report

            html = write_report(connection, html, groups, where, pass_k)
    show(table, shape, lambda: tables.print_report(table.rows, groups, pass_k))
    if html is not None:
        say(f"\nWrote {html}", stderr=shape is not Format.table, wrap=False)
    if rejected:
        say(f"The figures leave out {plural(rejected, 'rejected line')}.", stderr=True)
        raise typer.Exit(1)


def runs(where: Where = None, shape: Shape = Format.table, db: Db = None) -> None:
    """List runs, with their outcome, calls, tokens and time.

    \b
    Example:
      tracekit runs --where "outcome = 'fail' and tokens > 4000"
    """
    with reading(Database(db)) as connection:
        table = Rows.of(overview.runs(connection, where))
        short = short_ids(connection, (row["run_id"] for row in table.rows[:MOST_ROWS]))
    show(table, shape, lambda: tables.print_runs(table.rows, short))


def failures(
    where: Where = None,
    impact: Annotated[
        bool, option("Show failure rates with and without each finding instead.", "--impact")
    ] = False,
    shape: Shape = Format.table,
    db: Db = None,
) -> None:
    """Group failed and incomplete runs by class and root cause.

    \b
    Examples:
      tracekit failures --where "architecture = 'peer_to_peer'"
      tracekit failures --impact
    """
    with reading(Database(db)) as connection:
        if impact:
            table = Rows.of(overview.finding_impact(connection, where))
            show(table, shape, lambda: tables.print_impact(table.rows), "There are no findings.")
            return
        table = Rows.of(overview.failures(connection, where))
        short = short_ids(connection, (row["example_run"] for row in table.rows))
    nothing = (
        "No selected run failed or is incomplete. `tracekit failures --impact` lists findings."
    )
    show(table, shape, lambda: tables.print_failures(table.rows, short), nothing)


def compare(
    a: Annotated[str, typer.Argument(help="The side that the verdict is about.", metavar="A")],
    b: Annotated[str, typer.Argument(help="The side that it is measured against.", metavar="B")],
    on: Annotated[
        str, typer.Option(help="The column or label that A and B are values of.", metavar="NAME")
    ] = "architecture",
    where: Where = None,
    shape: Shape = Format.table,
    db: Db = None,
) -> None:
    """Say whether A really beats B, and how many trials it would take to know.

    \b
    Examples:
      tracekit compare supervisor_worker single_agent
      tracekit compare v2 v1 --on prompt_version
    """
    with reading(Database(db)) as connection:
        table = Rows.of(comparison.compare(connection, a, b, on, where))
    sentence = comparison.conclusion(table.rows, a, b)
    show(table, shape, lambda: tables.print_comparison(table.rows, a, b, sentence))


def check(
    min_pass_rate: Annotated[
        float | None, option("The least pass rate, 0 to 1.", metavar="RATE")
    ] = None,
    max_incomplete: Annotated[
        float | None, option("The most incomplete runs: a count, or a share below 1.", metavar="N")
    ] = None,
    max_mean_tokens: Annotated[
        float | None, option("The most tokens a run, on average.", metavar="N")
    ] = None,
    no_violations: Annotated[
        bool, option("No supervision rule may be broken.", "--no-violations")
    ] = False,
    baseline: Annotated[
        Path | None,
        option(
            "A store, export or traces that the runs may not be significantly worse than.",
            metavar="PATH",
        ),
    ] = None,
    by: By = None,
    where: Where = None,
    shape: Shape = Format.table,
    db: Db = None,
) -> None:
    """Fail a CI job when runs miss a bar. Selecting nothing fails too.

    \b
    Examples:
      tracekit check --min-pass-rate 0.9 --max-incomplete 0 --by architecture
      tracekit check --baseline main.duckdb --no-violations
    """
    from tracekit._store.ingest import store_or_traces

    earlier = None if baseline is None else store_or_traces(baseline)
    limits = gate.Gate(min_pass_rate, max_incomplete, max_mean_tokens, no_violations, earlier)
    rows = gate.check(Database(db), limits, column_names(by or ()), where)
    worded = [row | {"result": "ok" if row["passed"] else "FAILED"} for row in rows]
    show(
        Rows(gate.COLUMNS, rows),
        shape,
        lambda: tables.print_columns(worded, "group", "check", "result", "detail"),
    )
    if failed := [row for row in rows if not row["passed"]]:
        names = "; ".join(f"{row['check']} for {row['group']}" for row in failed[:10])
        say(
            f"Failed {len(failed):,} of {plural(len(rows), 'check')}: {names}.",
            stderr=True,
            wrap=False,
        )
        raise typer.Exit(1)


def audit(where: Where = None, shape: Shape = Format.table, db: Db = None) -> None:
    """List breaches of the pool, kill switch, depth limit, routing and tool lists.

    Exits with 1 if there is one.

    \b
    Example:
      tracekit audit --where "architecture = 'supervisor_worker'"
    """
    with reading(Database(db)) as connection:
        table = Rows.of(overview.audit(connection, where))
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


def sql(
    query: Annotated[str, typer.Argument(help="DuckDB SQL over the views.", metavar="QUERY")],
    shape: Shape = Format.table,
    db: Db = None,
) -> None:
    """Run a query on the store, read-only.

    \b
    Examples:
      tracekit sql "select tool_name, count(*) from tool_calls where failed group by all"
      tracekit sql "describe runs"
    """
    with reading(Database(db)) as connection, sql_errors("SQL"):
        table = Rows.of(overview.sql(connection, query))

    def print_rows() -> None:
        cells = [{name: plain(value) for name, value in row.items()} for row in table.rows]
        print_table(cells, keys=1)

    show(table, shape, print_rows, "No rows.", lambda _, value: plain(value))
