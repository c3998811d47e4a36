"""What runs in the executors: ingest's own readers, writer and SQL, on a part of the data."""

import io
import re
from collections.abc import Iterable, Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import pyarrow as pa
from pyspark import TaskContext

from tracekit import __version__
from tracekit._derive.digest import digest
from tracekit._export.layout import (
    TRUTH,
    Manifest,
    Part,
    across_run_views,
    parquet_folders,
    part_name,
    per_run_tables,
)
from tracekit._export.reading import attach_parquet
from tracekit._export.writing import write_parquet
from tracekit._ingest.discovery import TraceFile, source_name
from tracekit._ingest.log import LogWriter, stage
from tracekit._ingest.options import IngestOptions
from tracekit._ingest.pipeline import read_batches
from tracekit._ingest.result import Tally
from tracekit._spark.delivery import Delivery
from tracekit._sql import Connection, as_rows, connect, literal, rows_query, scalar
from tracekit._store.file import MEMORY, StoreFile
from tracekit.errors import TracekitError
from tracekit.formats._internal import Reject
from tracekit.formats.fields import Record

# What is shuffled: parsed lines in Arrow's stream format, or what a reader has refused.
Parcel = bytes | list[tuple[str, Reject]]

_NOTE_IDS_A_SHARD = 2**32


@dataclass
class Report:
    """What a task tells the driver. It holds no events."""

    tally: Tally = field(default_factory=Tally)
    applied_notes: list[int] = field(default_factory=list)
    parts: list[Part] = field(default_factory=list)


class Reports:
    """Adds up reports for Spark. They are keyed by task, so one that is run again counts once."""

    def zero(self, _: object) -> dict[object, Report]:
        return {}

    def addInPlace(self, held: dict[object, Report], more: dict[object, Report]) -> object:
        held.update(more)
        return held


def release() -> tuple[str, str]:
    return __version__, digest()


@dataclass(frozen=True)
class Job:
    shards: int
    options: IngestOptions
    memory_limit: str | None
    # Spark's accumulator of `Reports`.
    reports: Any
    driver_release: tuple[str, str] = field(default_factory=release)

    def scatter(self, deliveries: Iterable[Delivery]) -> Iterator[tuple[int, Parcel]]:
        """Parses files, and addresses each event to the shard of its run."""
        seen: dict[str, Delivery] = {}

        def files() -> Iterator[TraceFile]:
            for delivery in deliveries:
                seen[source_name(delivery.file.path)] = delivery
                yield delivery.file

        def open_delivered(path: str) -> Any:
            return seen[source_name(path)].stream

        def number(source: str) -> int:
            """A folder or a neighbour may have been read in a file's place."""
            return seen[source].number if source in seen else 0

        reader = self.options.reader()
        report = Report()
        with connect() as connection, self._scratch(connection):
            for turn, batch in enumerate(read_batches(files(), reader, open_delivered)):
                report.tally.add_batch(batch)
                for source, reject in batch.rejects:
                    yield (
                        (number(source) + (reject.line or 0)) % self.shards,
                        [(source, reject)],
                    )
                if batch.rows is not None:
                    stage(connection, batch.rows)
                    sources = scalar(connection, "select list(distinct source) from _parsed")
                    numbers = {source: number(source) for source in sources}
                    yield from self._parcels(connection, numbers, turn)
        report.tally.notices += reader.notices
        self.reports.add({("read", next(iter(seen), None)): report})

    def stored_sources(self, parcels: Iterable[Parcel]) -> list[str]:
        """The files that a shard's events come from, as opposed to those that only repeat them."""
        with self._store() as (connection, _):
            _append(LogWriter(connection), parcels, {})
            return scalar(connection, "select list(distinct source) from _log") or []

    def derive_shard(
        self, given: Any, shard: int, parcels: Iterable[Parcel]
    ) -> Iterator[tuple[str, bytes]]:
        """Ingests a shard into a store of its own, and yields that store's Parquet files.

        `given` is a broadcast of the notes and rejects that the driver has read.
        """
        with self._store() as (connection, scratch):
            connection.from_arrow(unpacked(given.value["_notes"])).insert_into("_notes")
            last_given = scalar(connection, "select coalesce(max(note_id), 0) from _notes")
            writer = LogWriter(connection, self.memory_limit)
            _append(writer, parcels, self.options.label)
            connection.execute(
                "update _notes set note_id = note_id + ? where note_id > ?",
                [shard * _NOTE_IDS_A_SHARD, last_given],
            )
            writer.derive()
            report = _report(writer, last_given)
            # The first shard writes what the driver has read, and also what has no rows, so that
            # every folder has a file.
            if shard == 0:
                for table in ("_rejects", "_skipped"):
                    connection.from_arrow(unpacked(given.value[table])).insert_into(table)
            else:
                connection.execute("delete from _notes where note_id <= ?", [last_given])
            for name in (*TRUTH, *per_run_tables()):
                part = write_parquet(connection, name, scratch / name)
                if part.rows or shard == 0:
                    report.parts.append(part)
                    yield name, (scratch / name).read_bytes()
        self.reports.add({("shard", shard): report})

    def derive_across_runs(
        self, parts: list[Part], files: Iterable[tuple[str, bytes]]
    ) -> Iterator[tuple[str, bytes]]:
        """Yields the views across runs, from all shards' files of the tables that they read."""
        with self._store() as (connection, scratch):
            copies = []
            for number, (address, content) in enumerate(files):
                copies.append(part_name(re.findall(r"/table=(\w+)/", address)[-1], number))
                (scratch / copies[-1]).parent.mkdir(exist_ok=True)
                (scratch / copies[-1]).write_bytes(content)
            manifest = Manifest.of("parquet", copies, parts)
            for name, table in parquet_folders().items():
                if manifest.parts(name):
                    attach_parquet(connection, table, scratch, manifest, name)
            report = Report()
            for name in across_run_views():
                report.parts.append(write_parquet(connection, name, scratch / name))
                yield name, (scratch / name).read_bytes()
        self.reports.add({"across runs": report})

    def _parcels(
        self, connection: Connection, numbers: dict[str, int], turn: int
    ) -> Iterator[tuple[int, bytes]]:
        rows: Any = connection.sql(
            f"""
            select
                _parsed.*, file_number, {turn} as turn, _parsed.rowid as place,
                (md5_number(coalesce(run_id, line::varchar)) % {self.shards})::integer as shard
            from _parsed
            join ({rows_query({"source": "varchar", "file_number": "bigint"})}) using (source)
            order by shard, place
            """,
            params=as_rows(
                {"source": source, "file_number": each} for source, each in numbers.items()
            ),
        ).to_arrow_table()
        connection.execute("drop table _parsed")
        start = 0
        for shard in rows["shard"].value_counts().to_pylist():
            yield shard["values"], packed(rows.slice(start, shard["counts"]))
            start += shard["counts"]

    @contextmanager
    def _store(self) -> Iterator[tuple[Connection, Path]]:
        with (
            closing(StoreFile(MEMORY)) as database,
            database.write() as connection,
            self._scratch(connection) as scratch,
        ):
            yield connection, scratch

    @contextmanager
    def _scratch(self, connection: Connection) -> Iterator[Path]:
        """Fits DuckDB into this task, and gives it a folder to spill to."""
        if release() != self.driver_release:
            raise TracekitError(
                "An executor has another release of tracekit than the driver. Install the same one."
            )
        with TemporaryDirectory(prefix="tracekit-") as folder:
            connection.execute(
                f"set threads = {TaskContext.get().cpus()}; "
                f"set temp_directory = {literal(f'{folder}/.spill')}"
            )
            yield Path(folder)


def packed(rows: Any) -> bytes:
    sink = io.BytesIO()
    options = pa.ipc.IpcWriteOptions(compression="zstd", use_threads=False)
    with pa.ipc.new_stream(sink, rows.schema, options=options) as stream:
        stream.write_table(rows)
    return sink.getvalue()


def unpacked(data: bytes) -> Any:
    return pa.ipc.open_stream(data).read_all()


def _append(writer: LogWriter, parcels: Iterable[Parcel], label: Record) -> None:
    tables, rejects = [], []
    for parcel in parcels:
        if isinstance(parcel, bytes):
            tables.append(unpacked(parcel))
        else:
            rejects += parcel
    writer.append_rejects(rejects)
    if tables:
        # In the order of reading, because the first event with a key is the one that is kept.
        order = [(column, "ascending") for column in ("file_number", "turn", "place")]
        rows = pa.concat_tables(tables).sort_by(order)
        tables.clear()
        writer.append_parsed(rows, label)


def _report(writer: LogWriter, last_given: int) -> Report:
    applied = "select list(distinct note_id) from _run_notes where note_id <= ?"
    report = Report(applied_notes=scalar(writer.connection, applied, [last_given]) or [])
    report.tally.add_stored(writer, None, set().union(*writer.runs_by_source.values()))
    return report
