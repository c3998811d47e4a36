"""Ingests an export. The views are derived again, not copied."""

from collections import Counter
from collections.abc import Callable, Iterator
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
from tracekit._sql import Connection, connect, copied_from
from tracekit.formats.fields import Record

# Words what goes wrong while the other store is read.
Guard = Callable[[], AbstractContextManager[None]]

_ROWS_A_FETCH = 2048


def load_export(writer: LogWriter, folder: Path, label: Record) -> set[str]:
    manifest = read_manifest(folder)
    # A second database streams the rows, since the first is busy storing them.
    with connect() as reading:
        with blaming(folder):
            attach_truth(reading, folder, manifest)
        return load_tables(writer, reading, label, partial(blaming, folder))


def load_tables(
    writer: LogWriter, reading: Connection, label: Record, guard: Guard = nullcontext
) -> set[str]:
    """Appends another store's notes, rejects and log, and returns the sources of refused events."""
    connection = writer.connection
    offered, stored = Counter[str](), writer.events_by_source.copy()
    with guard():
        notes = reading.sql("select note_id as place, * from _notes").to_arrow_table()
        skipped = reading.table("_skipped").to_arrow_table()
        events = reading.sql("select *, null::varchar as problem, problem as raw from _log")
    with copied_from(connection, notes) as name:
        writer.append_history(f"select * exclude (note_id) from {name}")
    with copied_from(connection, skipped) as name:
        connection.execute(f"insert into _skipped from {name} except from _skipped")
    for rejects in _batches(reading.table("_rejects"), guard):
        with copied_from(connection, rejects) as name:
            writer.append_rejects_from(f"select source, line, reason, raw, run_id from {name}")
    for rows in _batches(events, guard):
        with copied_from(connection, rows) as name:
            counts = connection.execute(f"select source, count(*) from {name} group by source")
            offered.update(dict(counts.fetchall()))
        writer.append_parsed(rows, label)
        writer.commit_if_due()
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
