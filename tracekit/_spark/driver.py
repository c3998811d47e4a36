"""The job: parse files, shuffle by run, derive each shard, then the views across runs."""

from collections import Counter
from collections.abc import Callable, Iterable
from contextlib import closing
from functools import partial
from math import ceil

from tracekit._derive import models
from tracekit._export.folder import Folder, drafting
from tracekit._export.layout import (
    TRUTH,
    Manifest,
    across_run_views,
    parquet_folders,
    part_name,
    per_run_tables,
)
from tracekit._ingest import noting
from tracekit._ingest.batches import Skip
from tracekit._ingest.job import store_skips
from tracekit._ingest.log import LogWriter
from tracekit._ingest.noting import NoteFile
from tracekit._ingest.options import IngestOptions
from tracekit._ingest.result import IngestResult, Tally
from tracekit._spark.delivery import deliver, is_hidden_from_spark, text_bytes
from tracekit._spark.executors import Job, Report, Reports, packed
from tracekit._spark.inputs import JobInputs
from tracekit._spark.session import Session, as_job_failure
from tracekit._spark.storage import load, save_parquet, saved_files
from tracekit._sql import Connection, as_rows, queries, rows_query, scalar
from tracekit._store.file import MEMORY, StoreFile
from tracekit.errors import TracekitError
from tracekit.formats._internal import registry

_SHARD_BYTES = 128 * 2**20
# Below this, a shard's fixed cost outweighs the core that it would use.
_LEAST_SHARD_BYTES = 16 * 2**20


def run_job(
    session: Session,
    inputs: JobInputs,
    folder: Folder,
    uri: str,
    shards: int | None,
    options: IngestOptions,
) -> IngestResult:
    context = session.sparkContext
    size = sum(map(text_bytes, inputs.traces))
    busy = min(context.defaultParallelism, size // _LEAST_SHARD_BYTES)
    shards = shards or max(1, busy, ceil(size / _SHARD_BYTES))
    job = Job(shards, options, StoreFile(MEMORY).memory_limit, context.accumulator({}, Reports()))
    with (
        drafting(folder, parquet_folders()) as draft,
        as_job_failure(),
        closing(StoreFile(MEMORY)) as database,
        database.write() as connection,
    ):
        scattered = [rdd.mapPartitions(job.scatter) for rdd in deliver(session, inputs.traces)]
        parcels = context.union(scattered or [context.emptyRDD()]).partitionBy(shards, int).values()
        # Runs the shuffle, which later steps use again, so that the skipped files are known.
        parcels.mapPartitions(lambda _: ()).count()
        read = _reading_tally(inputs, job.reports.value.values())
        store_skips(connection, read.skipped)
        writer = LogWriter(connection)
        read.grades = _store_notes(
            writer,
            inputs.note_files,
            lambda: parcels.mapPartitions(job.stored_sources).distinct().collect(),
        )
        read.add_stored(writer, None, ())
        given = context.broadcast(
            {
                name: packed(connection.table(name).to_arrow_table())
                for name in ("_notes", "_rejects", "_skipped")
            }
        )
        shard_files = parcels.mapPartitionsWithIndex(partial(job.derive_shard, given))
        save_parquet(session, shard_files, f"{uri}/{draft.name}/shards")
        stored = [job.reports.value["shard", shard] for shard in range(shards)]
        read.unmatched = _unmatched_grades(connection, inputs, stored)
        result = Tally.of([read, *(report.tally for report in stored)]).result()

        needed = [f"{uri}/{draft.name}/shards/table={name}" for name in _read_across()]
        parts = [part for report in job.reports.value.values() for part in report.parts]
        gathered = load(session, "binaryFile", needed, "content").coalesce(1)
        totals = gathered.mapPartitions(partial(job.derive_across_runs, parts))
        save_parquet(session, totals, f"{uri}/{draft.name}/totals")

        parts = [part for report in job.reports.value.values() for part in report.parts]
        drafted = _drafted(folder, draft.name, Counter(part.name for part in parts))
        draft.publish(Manifest.of("parquet", drafted, parts), drafted)
    return result


def _read_across() -> list[str]:
    """The folders that the views across runs are derived from."""
    read = set(across_run_views())
    for model in reversed(models.across_run_models()):
        if model.name in read:
            read.update(models.tables_read(model.select))
    stored = TRUTH | per_run_tables()
    return [name for name, table in stored.items() if read & {name, table}]


def _drafted(folder: Folder, draft: str, expected: Counter[str]) -> dict[str, str]:
    """Each file of the export, and its name inside the draft."""
    drafted: dict[str, str] = {}
    for name in parquet_folders():
        stage = "totals" if name in across_run_views() else "shards"
        files = list(saved_files(folder, f"{draft}/{stage}", name))
        if not files or len(files) != expected[name]:
            raise TracekitError(
                f"The driver sees {len(files)} of the {expected[name]} files of {name} in "
                f"{folder}. Name a folder that the driver and all executors share."
            )
        drafted |= {part_name(name, number): f"{stage}/{file}" for number, file in enumerate(files)}
    return drafted


def _store_notes(
    writer: LogWriter, files: list[NoteFile], trace_files: Callable[[], list[str]]
) -> int:
    waiting = list(filter(noting.names_bare_files, files))
    ready = [file for file in files if not noting.names_bare_files(file)]
    pinned = noting.with_bare_names_pinned(writer, waiting, trace_files)
    return noting.store_note_files(writer, ready + pinned)


def _reading_tally(inputs: JobInputs, reports: Iterable[Report]) -> Tally:
    tally = Tally.of(report.tally for report in reports)
    if len({each.source for each in tally.skipped if each.whole}) == len(inputs.traces):
        raise TracekitError(
            f"No file is in a known format. The known ones are {registry.format_names()}."
        )
    hidden = [file for file in inputs.traces if file.size and is_hidden_from_spark(file)]
    reason = "was not read: Spark passes over names that start with _ or a dot"
    tally.skips = sorted(tally.skips) + [Skip(file.path, reason) for file in hidden]
    return tally


def _unmatched_grades(
    connection: Connection, inputs: JobInputs, reports: list[Report]
) -> list[str]:
    """Only the shards know which notes found their run."""
    connection.execute(
        f"insert into _cached_run_notes by name {rows_query({'note_id': 'bigint'})}",
        as_rows({"note_id": each} for report in reports for each in report.applied_notes),
    )
    sources = sorted(file.source for file in inputs.note_files)
    return scalar(connection, queries.text("load/unmatched_grades"), [sources]) or []
