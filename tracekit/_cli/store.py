"""Commands that change the store."""

import shlex
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING, Annotated, Any

import typer

from tracekit._cli.options import READING, REDACTION, Db, Format, MemoryLimit
from tracekit._database import Database
from tracekit._rendering.figures import plural
from tracekit._rendering.plain import tell
from tracekit._secrets import Redactor
from tracekit._store.file import StoreFile
from tracekit.errors import TracekitError

if TYPE_CHECKING:
    from tracekit._ingest.job import IngestResult, Progress


def ingest(
    paths: Annotated[
        list[str] | None,
        typer.Argument(help="Files, folders, or - for standard input.", metavar="PATH..."),
    ] = None,
    reading: dict[str, Any] = READING,
    redactor: Redactor | None = REDACTION,
    memory_limit: MemoryLimit = None,
    db: Db = None,
) -> None:
    """Add traces to the store.

    Takes exports and whatever `tracekit formats` lists, compressed or not. In a folder,
    summary.json, grades.csv and tasks.toml are picked up too. Ingesting again doubles nothing.

    \b
    Examples:
      tracekit ingest traces/
      tracekit ingest spans.pb --label architecture=swarm --tasks tasks.toml
      tracekit ingest --grades regraded.csv
    """
    if not (paths or reading.keys() & {"grades", "tasks", "prices"}):
        raise TracekitError("Name what to ingest: a file, a folder, or - for standard input.")
    database = Database(db, memory_limit=memory_limit)
    result = load(database, paths or [], reading, redactor)
    summary = (
        f"{plural(result.new, 'new event')}, {result.already_there:,} already there, "
        f"{plural(result.skipped, 'file')} skipped, {result.rejected:,} rejected."
    )
    if result.grades:
        summary += f" {plural(result.grades, 'grade')} stored."
    if result.unmatched_grades:
        summary += f" Grades that match no run yet: {result.unmatched_grades:,}."
    tell(summary)
    if result.runs and result.new:
        where = f" --db {shlex.quote(db)}" if db else ""
        tell(f"That is {plural(result.runs, 'run')}. Next: tracekit report{where}", stderr=True)
    if result.rejected:
        tell(
            'Rejected lines are kept: tracekit sql "from rejects". The rest was stored.',
            stderr=True,
        )
    if result.rejected or result.underived:
        raise typer.Exit(1)


def rebuild(memory_limit: MemoryLimit = None, db: Db = None) -> None:
    """Derive every view again from the log.

    The store does this by itself when tracekit's SQL has changed. Run it to take up newer prices,
    or to try again the runs in `underived_runs`.

    \b
    Example:
      tracekit rebuild --db sweep.duckdb
    """
    from tracekit._analysis.answer import answer
    from tracekit._api import Store
    from tracekit._cli.answers import ask, show

    Store(db, memory_limit=memory_limit).rebuild()
    found = ask(db, lambda connection: answer(connection, [], details=None))
    show(found, Format.table, lambda _: tell("Every view is derived again from the log."))
    if found.cautions:
        raise typer.Exit(1)


def load(
    database: StoreFile, paths: list[str], reading: dict[str, Any], redactor: Redactor | None
) -> "IngestResult":
    """An ingest with progress and warnings on stderr."""
    from tracekit._ingest import job
    from tracekit._ingest.options import IngestOptions

    options = IngestOptions(**reading, redactor=redactor, in_program=False)
    with _progress_bar() as progress:
        result = job.ingest(database, paths, options, progress)
    for message in result.messages:
        tell(message, stderr=True)
    return result


@contextmanager
def _progress_bar() -> Iterator["Progress | None"]:
    if not sys.stderr.isatty():
        yield None
        return
    from rich import progress
    from rich.console import Console

    columns = (
        "Ingesting",
        progress.BarColumn(),
        progress.DownloadColumn(),
        progress.TimeElapsedColumn(),
    )
    with progress.Progress(*columns, console=Console(stderr=True), transient=True) as bar:
        task = bar.add_task("", total=None)
        yield lambda done, total: bar.update(task, completed=done, total=total or None)
