"""Caches what workers have derived, for the runs that are stored just as they read them."""

from tracekit._ingest.batches import Batch
from tracekit._ingest.log import LogWriter
from tracekit._sql import as_arrow, copied_from, queries, scalar


class WorkerTables:
    def __init__(self, writer: LogWriter) -> None:
        self._writer = writer
        # What workers derive with. Later notes, such as this ingest's labels, are applied here.
        self.notes = as_arrow(writer.connection.table("_notes"))
        self._last_note = scalar(writer.connection, "select max(note_id) from _notes") or 0
        # False where the writer derives most runs again: redacted, interleaved or stored ones.
        self.are_of_use = writer.redactor is None

    def take(self, batch: Batch) -> None:
        """Call it once the batch's events are in the log."""
        connection = self._writer.connection
        if batch.checksums is None or self._writer.redactor:
            return
        with copied_from(connection, batch.checksums) as source:
            query = f"with _checksums as (from {source}) {queries.text('load/runs_as_read')}"
            count = scalar(connection, f"create or replace temp table _taken as {query}")
        self.are_of_use = 2 * count >= len(batch.checksums)
        if not (count and batch.derived):
            return
        only = (
            "" if count == len(batch.checksums) else "where run_id in (select run_id from _taken)"
        )
        while batch.derived:
            table, rows = batch.derived.popitem()
            with copied_from(connection, rows) as source:
                connection.execute(f"insert into {table} from {source} {only}")
        notes = f"with _runs as (from _taken) {queries.text('load/notes_of_runs')}"
        self._writer.count_as_derived("_taken", f"from ({notes}) where note_id > {self._last_note}")
