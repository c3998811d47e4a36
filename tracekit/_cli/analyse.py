"""Commands that say which side wins."""

from pathlib import Path
from typing import Annotated, Any

import typer

from tracekit._analysis.answer import Answer
from tracekit._analysis.report.rows import Request, report_rows
from tracekit._analysis.report.summary import report_summary
from tracekit._analysis.runs import list_runs
from tracekit._analysis.selection import Selection, column_names
from tracekit._cli.answers import ask, show, store_of
from tracekit._cli.options import READING, REDACTION, SELECTION, By, Db, Format, Shape, option
from tracekit._cli.store import load
from tracekit._rendering.figures import plural
from tracekit._rendering.terminal import say, warn
from tracekit._rendering.terminal.report import print_report, print_runs
from tracekit._secrets import Redactor
from tracekit._sql import Connection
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
    selection: Selection = SELECTION,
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
    reading: dict[str, Any] = READING,
    redactor: Redactor | None = REDACTION,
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
    asked = Request(None if by is None else column_names(by), selection, pass_k, totals)
    database, loaded = store_of(MEMORY if paths else db), None
    if paths:
        loaded = load(database, paths, reading, redactor)
    elif reading:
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
            warn(sharing.message)
    else:
        _report(database, asked, shape, every_task, html)
    if loaded and loaded.rejected:
        say(f"The figures leave out {plural(loaded.rejected, 'rejected line')}.", stderr=True)
    if loaded and (loaded.rejected or loaded.underived):
        raise typer.Exit(1)


def _report(
    database: StoreFile, asked: Request, shape: Format, every_task: bool, html: Path | None
) -> None:
    def question(connection: Connection) -> Answer[Any]:
        nonlocal html
        if html is not None:
            from tracekit._report_file.writing import write_report

            html = write_report(connection, html, asked)
        if shape is Format.table:
            return report_summary(connection, asked, every_task)
        return report_rows(connection, asked)

    show(ask(database, question), shape, lambda found: print_report(found.details, asked))
    if html is not None:
        say(f"\nWrote {html}", stderr=shape is not Format.table, wrap=False)


def runs(
    selection: Selection = SELECTION,
    sort: Annotated[
        str | None,
        option(
            "A column or label. Figures start with the highest; add asc or desc to choose.",
            metavar="NAME",
        ),
    ] = None,
    limit: Annotated[int | None, option("List only the first N.", metavar="N")] = None,
    shape: Shape = Format.table,
    db: Db = None,
) -> None:
    """List runs, with their outcome, calls, tokens, cost and time.

    \b
    Examples:
      tracekit runs --where "outcome = 'fail' and tokens > 4000"
      tracekit runs --since 7d --sort cost --limit 10
      tracekit runs --where "cause = 'lost_fact'"
    """
    show(ask(db, list_runs, selection, sort, limit), shape, print_runs, "No run is selected.")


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
    selection: Selection = SELECTION,
    flips: Annotated[
        bool, option("List the tasks whose usual outcome differs, regressions first.", "--flips")
    ] = False,
    why: Annotated[
        bool, option("List every cause, behaviour and ending, with a test of each.", "--why")
    ] = False,
    every_task: Annotated[bool, option("List every task, however many.", "--all")] = False,
    shape: Shape = Format.table,
    db: Db = None,
) -> None:
    """Say whether A really beats B, why, and how many tasks or trials it would take to know.

    \b
    Examples:
      tracekit compare supervisor_worker single_agent
      tracekit compare v2 v1 --on prompt_version --flips
      tracekit compare v2 v1 --on prompt_version --why
      tracekit compare --on model
    """
    from tracekit._analysis.compare import comparison
    from tracekit._rendering.terminal.compare import print_comparison

    asked = (selection, sides or [], on, flips, why)
    found = ask(db, comparison.compare, *asked, with_reasons=shape is Format.table)
    show(found, shape, lambda _: print_comparison(found, every_task))
