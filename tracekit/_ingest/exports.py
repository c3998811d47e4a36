"""Ingests an export. The views are derived again, not copied."""

from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, nullcontext
from functools import partial
from itertools import takewhile
from operator import eq
from pathlib import Path
from typing import Any

import pyarrow as pa

from tracekit._export.reading import attach_truth, blaming, read_manifest
from tracekit._ingest.batches import BATCH_BYTES, BATCH_LINES
from tracekit._ingest.log import LogWriter
from tracekit._sql import Connection, Relation, as_rows, connect, copied_from, rows_query
from tracekit.formats.fields import Record

# Words what goes wrong while the other store is read.
Guard = Callable[[], AbstractContextManager[None]]

_ROWS_A_FETCH = 2048
# The rows that go with the runs in `_runs`. Specs, prices and detectors go with every run.
_OF_RUNS = {
    "_log": "run_id in (from _runs)",
    "_rejects": "run_id in (from _runs)",
    "_skipped": "false",
    "_notes": """run_id in (from _runs) or (run_id is null and kind not in ('grade', 'label'))
        or note_id in (select note_id from _cached_run_notes where run_id in (from _runs))""",
}


def load_export(writer: LogWriter, folder: Path, label: Record) -> set[str]:
    manifest = read_manifest(folder)
    # A second database streams the rows, since the first is busy storing them.
    with connect() as reading:
        with blaming(folder):
            attach_truth(reading, folder, manifest)
        return load_tables(writer, reading, label, partial(blaming, folder))


def load_tables(
    writer: LogWriter,
    reading: Connection,
    label: Record,
    guard: Guard = nullcontext,
    run_ids: Sequence[str] | None = None,
) -> set[str]:
    """Appends another store's notes, rejects and log, and returns the sources of refused events."""
    connection = writer.connection
    offered, stored = Counter[str](), writer.events_by_source.copy()

    def table(name: str, columns: str = "*") -> Relation:
        if run_ids is None:
            return reading.sql(f"select {columns} from {name}")
        query = f"""with _runs as ({rows_query({"run_id": "varchar"})})
            select {columns} from {name} where {_OF_RUNS[name]}"""
        return reading.sql(query, params=as_rows({"run_id": each} for each in run_ids))

    with guard():
        notes = table("_notes", "note_id as place, *").to_arrow_table()
        skipped = table("_skipped").to_arrow_table()
        events = table("_log", "*, null::varchar as problem, null::varchar as raw")
    with copied_from(connection, notes) as name:
        writer.append_history(f"select * exclude (note_id) from {name}")
    with copied_from(connection, skipped) as name:
        connection.execute(f"insert into _skipped from {name} except from _skipped")
    for rejects in _batches(table("_rejects"), guard):
        with copied_from(connection, rejects) as name:
            writer.append_rejects_from(f"select source, line, reason, raw, run_id from {name}")
    for rows in _batches(events, guard):
        with copied_from(connection, rows) as name:
            counts = connection.execute(f"select source, count(*) from {name} group by source")
            offered.update(dict(counts.fetchall()))
        writer.append_parsed(rows, label)
        writer.commit_if_due()
        writer.give_way_if_wanted()
    return set(offered - (writer.events_by_source - stored))


def _batches(relation: Any, guard: Guard) -> Iterator[Any]:
    """The rows, as Arrow tables of about the size of an ingest's batch, cut between runs."""
    held: list[Any] = []
    size, rows = 0, 0
    with guard():
        for batch in relation.to_arrow_reader(_ROWS_A_FETCH):
            if size >= BATCH_BYTES or rows >= BATCH_LINES:
                # A reading is compared with a stored one as a whole.
                last_run = held[-1]["run_id"][-1].as_py()
                rest = len(list(takewhile(partial(eq, last_run), batch["run_id"].to_pylist())))
                if last_run is None or rest < len(batch):
                    yield pa.Table.from_batches([*held, batch[:rest]])
                    held, size, rows, batch = [], 0, 0, batch[rest:]
            if len(batch):
                held.append(batch)
            size, rows = size + batch.nbytes, rows + len(batch)
    if held:
        yield pa.Table.from_batches(held)
