"""Commands that write an export: from a store, or from trace files on Spark."""

from enum import StrEnum
from typing import Annotated, Any

import typer

from tracekit._analysis.selection import Selection
from tracekit._cli.options import READING, REDACTION, SELECTION, Db, option
from tracekit._database import Database
from tracekit._rendering.figures import plural
from tracekit._rendering.terminal import say, warn
from tracekit._secrets import Redactor


class FileFormat(StrEnum):
    parquet = "parquet"
    jsonl = "jsonl"
    chat = "chat"
    inspect = "inspect"


def export(
    folder: Annotated[
        str, typer.Argument(help="A new or empty folder, or an earlier export.", metavar="DIR")
    ],
    file_format: Annotated[
        FileFormat, typer.Option("--format", help="The kind of files.", case_sensitive=False)
    ] = FileFormat.parquet,
    selection: Selection = SELECTION,
    redactor: Redactor | None = REDACTION,
    db: Db = None,
) -> None:
    """Write runs out: as a copy of the store, or as a data set.

    parquet and jsonl ingest back into an equal store, and every command reads them through --db.
    chat is transcripts to fine-tune on, and inspect is the runs' tasks as a data set for Inspect.

    \b
    Examples:
      tracekit export sweep/
      tracekit export backup/ --format jsonl
      tracekit export train/ --format chat --where "outcome = 'pass'"
    """
    from tracekit._changes.exporting import export_runs

    done = export_runs(Database(db), folder, file_format.value, selection, redactor)
    for message in filter(None, [*done.cautions, done.sharing.message]):
        warn(message)
    say(f"Exported {plural(done.size, done.unit)} to {folder}.", wrap=False)


def spark(
    paths: Annotated[
        list[str],
        typer.Argument(help="Files, folders or globs that Spark can read.", metavar="PATH..."),
    ],
    out: Annotated[str, option("The folder to write, as `export` would.", "--out", metavar="DIR")],
    master: Annotated[
        str | None, option("The cluster. Default: this machine.", "--master", metavar="URL")
    ] = None,
    shards: Annotated[
        int | None,
        option("Parts to split the runs into. Default: from the size.", "--shards", metavar="N"),
    ] = None,
    reading: dict[str, Any] = READING,
) -> None:
    """Derive every view on Apache Spark, and write them as Parquet.

    For more traces than one machine can take. Other commands read the folder through --db.

    \b
    Examples:
      tracekit spark traces/ --out sweep/
      tracekit spark hdfs:///traces --out hdfs:///sweep --master yarn
    """
    from tracekit._ingest.options import IngestOptions
    from tracekit._spark import run_on_spark

    result = run_on_spark(paths, IngestOptions(**reading), out=out, master=master, shards=shards)
    for message in result.messages:
        warn(message)
    say(
        f"Wrote {plural(result.new, 'event')} to {out}: {result.already_there:,} repeated, "
        f"{plural(result.skipped, 'file')} skipped, {result.rejected:,} rejected.",
        wrap=False,
    )
    if result.rejected:
        say("Rejected lines are kept in the folder's `rejects`.", stderr=True)
    if result.rejected or result.underived:
        raise typer.Exit(1)
