"""Commands that say which side wins."""

from pathlib import Path
from typing import Annotated

import typer

from tracekit._analysis import cautions
from tracekit._analysis import groups as overview
from tracekit._analysis.report import reporting
from tracekit._analysis.selection import column_names, short_ids
from tracekit._cli.options import (
    By,
    Db,
    Format,
    Grades,
    InputFormat,
    Labels,
    Prices,
    Redact,
    RedactPatterns,
    Scorer,
    Shape,
    Tasks,
    Where,
    option,
    reading,
    show,
)
from tracekit._cli.store import ingest_options, load
from tracekit._database import Database
from tracekit._rendering.figures import plural
from tracekit._rendering.formats import Rows
from tracekit._rendering.terminal import MOST_ROWS, caution, say
from tracekit._rendering.terminal.rates import print_runs
from tracekit._rendering.terminal.report import print_whole_report
from tracekit._secrets import Redactor
from tracekit._store.file import MEMORY, StoreFile
from tracekit.errors import TracekitError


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
    every_task: Annotated[
        bool, option("List every task, instead of a summary on one screen.", "--all")
    ] = False,
    totals: Annotated[
        bool,
        option(
            "Give what each group spent in all. Calls go by their own model and day.", "--totals"
        ),
    ] = False,
    label: Labels = None,
    grades: Grades = None,
    tasks: Tasks = None,
    prices: Prices = None,
    input_format: InputFormat = None,
    scorer: Scorer = None,
    redact: Redact = False,
    redact_pattern: RedactPatterns = None,
    shape: Shape = Format.table,
    db: Db = None,
) -> None:
    """Pass rates, calls, cost, the hardest tasks and the commonest causes, for each side.

    \b
    Examples:
      tracekit report --by architecture
      tracekit report --by model,task --where "trial <= 5" --pass-k 2
      tracekit report --by day --totals --format csv
      tracekit report traces/ --format markdown
      tracekit report --html report.html
    """
    asked = reporting.Request(None if by is None else column_names(by), where, pass_k, totals)
    database, loaded = Database(MEMORY if paths else db), None
    redactor = Redactor.asked_for(redact, redact_pattern or ())
    if paths:
        options = ingest_options(label, grades, tasks, prices, input_format, scorer, redactor)
        loaded = load(database, paths, options)
    elif label or grades or tasks or prices or input_format or scorer:
        raise TracekitError(
            "--label, --grades, --tasks, --prices, --input-format and --scorer go with PATHs. "
            "To change the store, give them to `tracekit ingest`."
        )
    # PATHs are redacted as they are read.
    if (html or redactor) and not (paths and redactor):
        from tracekit._ingest.sharing import shared

        with shared(database, redactor) as sharing:
            _report(sharing.database, asked, shape, every_task, html)
        if sharing.message:
            say(sharing.message, stderr=True, wrap=False)
    else:
        _report(database, asked, shape, every_task, html)
    if loaded and loaded.rejected:
        say(f"The figures leave out {plural(loaded.rejected, 'rejected line')}.", stderr=True)
    if loaded and (loaded.rejected or loaded.underived):
        raise typer.Exit(1)


def _report(
    database: StoreFile,
    asked: reporting.Request,
    shape: Format,
    every_task: bool,
    html: Path | None,
) -> None:
    with reading(database) as connection:
        if html is not None:
            from tracekit._report_file.writing import write_report

            groups = asked.page_groups(connection)
            html = write_report(connection, html, groups, asked.where, asked.pass_k)
        if shape is Format.table:
            said = print_whole_report(connection, asked, every_task)
        else:
            said = reporting.cautions_for_rows(connection, asked)
            show(Rows.of(reporting.rows(connection, asked)), shape, lambda: None)
    caution(said)
    if html is not None:
        say(f"\nWrote {html}", stderr=shape is not Format.table, wrap=False)


def runs(where: Where = None, shape: Shape = Format.table, db: Db = None) -> None:
    """List runs, with their outcome, calls, tokens and time.

    \b
    Examples:
      tracekit runs --where "outcome = 'fail' and tokens > 4000"
      tracekit runs --where "cause = 'lost_fact'"
    """
    with reading(Database(db)) as connection:
        table = Rows.of(overview.runs(connection, where))
        caution(cautions.about_names(connection, (), where))
        short = short_ids(connection, (row["run_id"] for row in table.rows[:MOST_ROWS]))
    show(table, shape, lambda: print_runs(table.rows, short))


def compare(
    sides: Annotated[
        list[str] | None,
        typer.Argument(
            help="The side that the verdict is about, and the one that it is measured against. "
            "With more, or none for all, there is a row for each pair.",
            metavar="[A B [C]...]",
        ),
    ] = None,
    on: Annotated[
        str | None,
        option(
            "The column or label that the sides are values of. Default: architecture, else model.",
            metavar="NAME",
        ),
    ] = None,
    where: Where = None,
    flips: Annotated[
        bool, option("List the tasks whose usual outcome differs, regressions first.", "--flips")
    ] = False,
    every_task: Annotated[bool, option("List every task, however many.", "--all")] = False,
    shape: Shape = Format.table,
    db: Db = None,
) -> None:
    """Say whether A really beats B, and how many tasks or trials it would take to know.

    \b
    Examples:
      tracekit compare supervisor_worker single_agent
      tracekit compare v2 v1 --on prompt_version --flips
      tracekit compare --on model
    """
    from tracekit._analysis.compare.comparison import answer
    from tracekit._rendering.terminal.compare import print_comparison, print_flips, print_pairs

    with reading(Database(db)) as connection:
        found = answer(connection, sides or [], on, where, flips)
        table = Rows.of(found.rows)
        run_ids = [row[run] for row in table.rows for run in ("run_a", "run_b") if flips]
        short = {run_id: run_id for run_id in run_ids} | short_ids(connection, run_ids)
    a, b, *_ = found.names
    if flips:
        none = "No task flips: none is mostly passed by one side and mostly failed by the other."
        show(table, shape, lambda: print_flips(table.rows, a, b, short), none)
    elif len(sides or ()) == 2:
        show(table, shape, lambda: print_comparison(table.rows, a, b, every_task))
    else:
        show(table, shape, lambda: print_pairs(table.rows))
    caution(found.cautions)
