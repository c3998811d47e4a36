"""One ingest, from paths to a committed store."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import closing
from functools import cache
from importlib import import_module
from pathlib import Path
from threading import Thread

from tracekit._ingest import noting
from tracekit._ingest.batches import Batch, Skip
from tracekit._ingest.discovery import Inputs, StrPath, TraceFile, discover, source_name
from tracekit._ingest.in_memory import Source
from tracekit._ingest.known_files import KnownFiles
from tracekit._ingest.log import LogWriter
from tracekit._ingest.options import IngestOptions
from tracekit._ingest.pipeline import read_batches
from tracekit._ingest.readings import stored_claims
from tracekit._ingest.redacting import holds_secrets, redactor_for_traces
from tracekit._ingest.result import IngestResult, Tally, shown, unknown_format_help
from tracekit._ingest.stand_ins import give_way_to_transcripts
from tracekit._ingest.workers import Workers, is_worth_sharing
from tracekit._sql import Connection, as_rows, queries, rows_query, scalar
from tracekit._store.file import StoreFile, transaction
from tracekit._store.turns import Turns
from tracekit.errors import TracekitError
from tracekit.formats._internal import Claims, registry
from tracekit.formats.fields import Record

__all__ = ["IngestResult", "Progress", "StrPath", "ingest", "store_skips"]

Progress = Callable[[int, int], None]


def ingest(
    database: StoreFile,
    paths: Iterable[Source],
    options: IngestOptions,
    progress: Progress | None = None,
) -> IngestResult:
    # Whatever can be refused outright is read before the store is touched.
    inputs = discover(paths)
    note_files = noting.read_note_files(inputs, options)
    noted = {file.source for file in note_files}
    store = str(database.path)
    traces = [
        file
        for file in inputs.traces
        if file.path not in noted and (file.named or file.path not in (store, f"{store}.wal"))
    ]
    if any(file.path == store for file in traces):
        raise TracekitError(f"{database.name} is the store itself. Name trace files or folders.")
    if not (traces or note_files or inputs.exports):
        raise TracekitError(f"There are no files to ingest. {unknown_format_help()}")
    if traces and database.path and not database.path.exists() and not is_worth_sharing(traces):
        # They load while DuckDB, which needs no interpreter lock, makes the store.
        Thread(target=_load_what_a_first_run_needs, name="imports").start()
    with database.write_in_turns() as turns, transaction(turns.connection):
        redactor = redactor_for_traces(turns.connection, options.redactor)
        writer = LogWriter(turns.connection, database.memory_limit, redactor, turns)
        job = _Ingest(writer, turns, options.label)
        for folder in inputs.exports:
            job.add_export(folder)
        # Notes go first, so that each run is derived once.
        job.add_notes([file for file in note_files if not noting.names_bare_files(file)])
        job.add_traces(traces, inputs, options, progress or (lambda done, total: None))
        job.add_waiting_notes(list(filter(noting.names_bare_files, note_files)))
        tally = job.finish(noted)
        result = tally.result()
        if result.skipped == len(traces) > 0 and not (note_files or inputs.exports):
            named = [f"{shown(each.source)} {each.reason}." for each in tally.skipped[:5]]
            more = [f"… and {len(traces) - 5:,} more."] * (len(traces) > 5)
            lines = [*tally.notices, *named, *more, f"No runs were found. {unknown_format_help()}"]
            raise TracekitError("\n".join(lines))
        return result


def _load_what_a_first_run_needs() -> None:
    registry.formats()
    # By the name that pricing imports, since two threads that enter a package by two can deadlock.
    import_module("genai_prices.data_snapshot").get_snapshot()


def store_skips(connection: Connection, skips: list[Skip]) -> None:
    if skips:
        columns = {"source": "varchar", "reason": "varchar", "whole": "boolean"}
        connection.execute(
            f"insert into _skipped ({rows_query(columns)}) except from _skipped",
            as_rows(each._asdict() for each in skips),
        )


class _Ingest:
    def __init__(self, writer: LogWriter, turns: Turns, label: Record) -> None:
        self._turns = turns
        self._writer = writer
        self._connection = writer.connection
        self._label = label
        self._tally = Tally()
        self._sources: set[str] = set()
        self._unchanged_runs: set[str] = set()

    def add_export(self, folder: Path) -> None:
        from tracekit._ingest.exports import load_export

        self._sources |= load_export(self._writer, folder, self._label)

    def add_notes(self, files: list[noting.NoteFile]) -> None:
        self._sources.update(file.source for file in files)
        self._tally.grades += noting.store_note_files(self._writer, files)

    def add_waiting_notes(self, files: list[noting.NoteFile]) -> None:
        def trace_files() -> list[str]:
            return scalar(self._connection, "select list(distinct source) from _log") or []

        self.add_notes(noting.with_bare_names_pinned(self._writer, files, trace_files))

    def add_traces(
        self, files: list[TraceFile], inputs: Inputs, options: IngestOptions, progress: Progress
    ) -> None:
        if not files:
            return
        reader = options.reader()
        known = KnownFiles(self._writer, reader.options)
        sources = [source_name(file.path) for file in files]
        changed, unchanged = known.sort(files, sources)
        self._sources.update(sources, unchanged.sources)
        self._writer.already_there += unchanged.events
        self._unchanged_runs |= unchanged.run_ids
        self._tally.claimed += unchanged.claimed
        self._writer.append_label(self._label, self._unchanged_runs)
        total = sum(file.size for file in changed)
        progress(done := 0, total)
        claims = cache(self._stored_claims)
        reader.stored_claims = lambda format_name: claims()[format_name]
        writer, read = self._writer, dict[str, None]()

        def read_here(files: list[TraceFile]) -> Iterator[Batch]:
            return read_batches(files, reader, inputs.stream, writer.give_way_if_wanted, read)

        workers = Workers(writer, reader, read, read_here, claims, options.allows_workers)
        with closing(workers):
            for batch in workers.batches(changed, lambda: progress(done, total)):
                self._add_batch(batch, known)
                if workers.tables:
                    workers.tables.take(batch)
                writer.commit_if_due(early=batch.is_due)
                progress(done := min(done + batch.input_bytes, total), total)
            self._tally.notices += workers.notices
        known.drop_unused_groups()
        self._tally.notices += reader.notices

    def finish(self, note_sources: set[str]) -> Tally:
        writer, tally = self._writer, self._tally
        writer.derive()
        moved, notices = give_way_to_transcripts(writer)
        tally.notices += notices
        ambiguous = noting.pin_grade_keys(writer, note_sources)
        writer.clear(tally.claimed, "_skipped")
        if redactor := writer.redactor:
            tally.skips = [each._replace(reason=redactor.text(each.reason)) for each in tally.skips]
        store_skips(self._connection, tally.skipped)
        ours = self._unchanged_runs.union(*writer.runs_by_source.values())
        tally.add_stored(writer, self._sources, {moved.get(each, each) for each in ours})
        if writer.redactor:
            tally.notices.append(writer.redactor.summary)
            if writer.already_there and holds_secrets(self._connection, "run_id in (from _ours)"):
                tally.notices.append(
                    "Some of these runs were stored earlier, with their secrets. To be rid of "
                    "those, `tracekit forget` the runs and ingest them again with --redact."
                )
        if note_sources:
            query = queries.text("load/unmatched_grades")
            unmatched = scalar(self._connection, query, [sorted(note_sources)]) or []
            tally.unmatched = [key for key in unmatched if key not in ambiguous]
        return tally

    def _stored_claims(self) -> dict[str, Claims]:
        with self._turns.committed() as reading:
            return stored_claims(reading)

    def _add_batch(self, batch: Batch, known: KnownFiles) -> None:
        self._sources.update(batch.opened)
        self._writer.clear(batch.opened, "_rejects", "_skipped")
        if batch.rows is not None:
            self._writer.append_parsed(batch.rows, self._label, batch.finished)
            batch.rows = None
        self._writer.append_rejects(batch.rejects)
        self._tally.add_batch(batch)
        # Only now, since merging asks how old the stored readings' files were.
        self._writer.clear(batch.opened, "_files")
        known.remember(batch.finished)
