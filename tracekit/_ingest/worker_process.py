"""A process that reads, parses and derives shards of files. It opens no store."""

import gc
import os
import pickle
import sys
import time
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from threading import Thread
from typing import IO, Any, NamedTuple

from arro3.core import Table

from tracekit._derive.derivation import Underivable, derive
from tracekit._derive.digest import digest
from tracekit._derive.models import Stage, per_run_models
from tracekit._derive.resources import Resources
from tracekit._ingest.batches import Batch, Batcher
from tracekit._ingest.discovery import TraceFile
from tracekit._ingest.log import CHECKSUM, LOG_COLUMNS, stage
from tracekit._ingest.parsing import parse, parser
from tracekit._processes import open_replies
from tracekit._sql import Connection, Relation, as_arrow, connect, queries, scalar
from tracekit.formats._internal import Claim, Claims, FileReader

_LOOK_EVERY_S = 0.05


class Setup(NamedTuple):
    input_format: str | None
    scorer: str | None
    # These differ from the worker's own if tracekit was upgraded under a running program.
    versions: object
    claims: dict[str, Claims]
    notes: Table
    memory_bytes: int
    threads: int


class Shard(NamedTuple):
    files: list[TraceFile]
    # No file is begun once the events need this much, and at half as much again it is given up.
    memory: int
    derives: bool


class FileRead(NamedTuple):
    # The file itself or, if it is only a part, its home. None if nothing was read for it.
    path: str | None
    # By format.
    claims: dict[str, list[Claim]]


@dataclass
class Reply:
    batch: Batch = field(default_factory=Batch)
    # For each of the shard's files, as far as it came.
    files: list[FileRead] = field(default_factory=list)
    faults: dict[str, str] = field(default_factory=dict)


def memory_for(*batches: Batch) -> int:
    """About how much deriving them takes, as measured on our own events and on agents' logs."""
    return sum(round(3.5 * each.size) + 2500 * each.lines for each in batches)


def versions(reader: FileReader) -> object:
    return reader.options, digest()


def send(message: object, pipe: IO[bytes]) -> None:
    _Pickler(pipe, pickle.HIGHEST_PROTOCOL).dump(message)
    pipe.flush()


class _Pickler(pickle.Pickler):
    def reducer_override(self, value: Any) -> Any:
        """pyarrow's tables go down a pipe without a copy, and ours not at all."""
        if not isinstance(value, Table):
            return NotImplemented
        import pyarrow

        return _as_table, (pyarrow.table(value),)


def _as_table(table: Any) -> Table:
    return Table.from_arrow(table)


class _Worker:
    def __init__(self, setup: Setup) -> None:
        self._setup = setup
        self._claims = setup.claims
        self.reader = FileReader(setup.input_format, setup.scorer, self._recording_claims)

    def work(self, shard: Shard) -> Reply:
        reply = self._read(shard)
        if (batch := reply.batch).rows is not None:
            with connect() as connection:
                connection.execute(f"set threads = {self._setup.threads}")
                events = _derivable_events(connection, batch.rows)
                batch.checksums = as_arrow(connection.sql("from _runs"))
                if shard.derives and batch.checksums:
                    # The writer tries again, and finds the run that is at fault.
                    with suppress(Underivable):
                        batch.derived = self._derive(connection, events, batch.size)
        # A user's detector may have failed only because it had a worker's share of the machine.
        if batch.derived.get(per_run_models()["_detector_faults"].table):
            batch.derived = {}
        return reply

    def _read(self, shard: Shard) -> Reply:
        reply = Reply(Batch(is_due=True), faults=self.reader.faults)

        def deliver(batch: Batch) -> None:
            if memory_for(reply.batch, batch) > 1.5 * shard.memory:
                raise _TooLarge
            if batch.blocks:
                batch.rows = parse(parsing, batch.blocks)
            reply.batch.extend(batch)

        def files() -> Iterator[TraceFile]:
            for file in shard.files:
                known = len(read)
                for claims in self._claims.values():
                    claims.history = []
                yield file
                path = next(reversed(read)) if len(read) > known else None
                made = {name: each.history for name, each in self._claims.items() if each.history}
                reply.files.append(FileRead(path, made))
                if memory_for(reply.batch, batcher.batch) > shard.memory:
                    return

        read: dict[str, None] = {}
        batcher = Batcher(self.reader, deliver, read)
        with parser() as parsing:
            batcher.read_all(files())
        return reply

    def _recording_claims(self, format_name: str) -> Claims:
        claims = self._claims[format_name]
        claims.history = []
        return claims

    def _derive(self, connection: Connection, events: Relation, size: int) -> dict[str, Table]:
        connection.register("_given", self._setup.notes)
        connection.execute(
            "create view _notes as select * replace (body::json as body) from _given"
        )
        inputs = {"_log": events, "_notes": connection.sql(queries.text("load/notes_of_runs"))}
        limit = f"{self._setup.memory_bytes}B"
        resources = Resources(limit, threads=self._setup.threads, held_bytes=size)
        tables = derive(inputs.__getitem__, Stage.STRUCTURE, resources, lambda: None)
        return {model.table: as_arrow(rows) for model, rows in tables}


class _TooLarge(BaseException):
    """No reader may take it for a fault of its file."""


def _derivable_events(connection: Connection, rows: Table) -> Relation:
    """Those of the runs that repeat no id, which the writer may store as they are: `_runs`."""
    connection.register("_rows", rows)
    source = "_rows"
    if scalar(connection, "select bool_or(run_id is null and problem is null) from _rows"):
        stage(connection, rows)
        source = "_parsed"
    valid = f"from {source} where problem is null"
    connection.execute(f"""
        create table _runs as
        select run_id, count(*) as events, {CHECKSUM} as checksum {valid}
        group by run_id having count(distinct event_id) = events
    """)
    return connection.sql(f"select {LOG_COLUMNS} {valid} and run_id in (select run_id from _runs)")


def _watch(memory_bytes: int, parent: int) -> None:
    """Ends the process at its limit, or when the ingest was killed."""
    import psutil

    own = psutil.Process()
    while own.memory_info().rss <= memory_bytes and os.getppid() == parent:
        time.sleep(_LOOK_EVERY_S)
    os._exit(1)


def main() -> None:
    """Any error ends the process. The writer then meets the same one, and reports it."""
    parent = os.getppid()
    requests, replies = sys.stdin.buffer, open_replies()
    gc.set_threshold(100_000)
    # The writer holds the store's lock, and people wait for pages and commands.
    if hasattr(os, "nice"):
        os.nice(5)
    setup: Setup = pickle.load(requests)
    Thread(target=_watch, args=(setup.memory_bytes, parent), daemon=True).start()
    worker = _Worker(setup)
    while versions(worker.reader) == setup.versions:
        try:
            send(worker.work(pickle.load(requests)), replies)
        except _TooLarge:
            send(None, replies)
        gc.collect()
