"""Reads trace files into batches of lines."""

import io
import shutil
import sys
import time
from collections.abc import Callable, Iterable
from contextlib import ExitStack
from dataclasses import dataclass, field, fields
from pathlib import Path
from tempfile import TemporaryFile
from typing import IO, Any, NamedTuple

from arro3.core import Table

from tracekit._ingest.discovery import STDIN, TraceFile, source_name
from tracekit._sql import as_arrow, connect, copied_from
from tracekit.formats._internal import (
    Block,
    FileReader,
    HalfWritten,
    Item,
    Neighbours,
    Reject,
    Skipped,
    stamp,
)

BATCH_BYTES = 32 * 2**20
BATCH_LINES = 80_000
# Parsing holds several copies of a batch, so batches are small; deriving has a cost for each time.
BATCHES_A_COMMIT = 4
# So few lines fill a batch only if they are long.
FEW_LINES = 1000
# A batch that is this slow to read is derived at once, while the next is being read.
_SLOW_READING_S = 2.0


class Skip(NamedTuple):
    source: str
    reason: str
    # False if only a part of the file was passed over.
    whole: bool = True
    # The user pointed at this very file, and no format knows it.
    refused: bool = False
    quiet: bool = False


class Finished(NamedTuple):
    """A file or folder that was read to its end, and what else that reading depends on.

    A group of neighbours that many files share is one too, with no stamp.
    """

    source: str
    stamp: str
    neighbours: Neighbours
    # What was read in its place, if it is only a part.
    home: str | None = None


@dataclass
class Batch:
    blocks: list[tuple[str, Block]] = field(default_factory=list)
    # What has taken the blocks' place, once they are parsed.
    rows: Table | None = None
    rejects: list[tuple[str, Reject]] = field(default_factory=list)
    half_written: list[tuple[str, int]] = field(default_factory=list)
    skipped: list[Skip] = field(default_factory=list)
    opened: list[str] = field(default_factory=list)
    finished: list[Finished] = field(default_factory=list)
    # Files whose content was read on behalf of another.
    claimed: set[str] = field(default_factory=set)
    size: int = 0
    lines: int = 0
    # Bytes of the input files, for a progress bar.
    input_bytes: int = 0
    # Its runs are derived and committed without waiting for more.
    is_due: bool = False
    # From a worker: what it took each run's events to be, and the tables that it derived of them.
    checksums: Table | None = None
    derived: dict[str, Table] = field(default_factory=dict)

    def add(self, source: str, item: Item) -> None:
        if isinstance(item, Block):
            self.blocks.append((source, item))
            self.size += len(item.data)
            self.lines += len(item.lines)
        elif isinstance(item, HalfWritten):
            self.half_written.append((source, item.line))
        else:
            self.rejects.append((source, item))
            self.size += len(item.raw or "")
            self.lines += 1

    def extend(self, later: "Batch") -> None:
        """For batches that are parsed."""
        if tables := [rows for rows in (self.rows, later.rows) if rows]:
            self.rows = Table.from_batches([part for each in tables for part in each.to_batches()])
        self.claimed |= later.claimed
        for each in fields(self):
            if type(own := getattr(self, each.name)) in (list, int):
                setattr(self, each.name, own + getattr(later, each.name))

    def leave_out(self, sources: set[str]) -> None:
        """For a batch that is parsed: all that it has of these files."""
        if sources and self.rows is not None:
            with connect() as connection, copied_from(connection, self.rows) as rows:
                query = f"from {rows} where not list_contains(?, source)"
                self.rows = as_arrow(connection.sql(query, params=[sorted(sources)]))
        self.opened = [source for source in self.opened if source not in sources]
        by_source: list[list[Any]] = [self.rejects, self.half_written, self.skipped, self.finished]
        for own in by_source:
            own[:] = [each for each in own if each[0] not in sources]

    @property
    def is_full(self) -> bool:
        return self.size >= BATCH_BYTES or self.lines >= BATCH_LINES


class Batcher:
    """`read` has the paths that were read before, and gets those that are read now."""

    def __init__(
        self,
        reader: FileReader,
        deliver: Callable[[Batch], None],
        read: dict[str, None],
        streams: Callable[[str], IO[bytes] | None] = lambda path: None,
    ) -> None:
        self._reader = reader
        self._streams = streams
        self._deliver = deliver
        self.batch = Batch()
        self._read = read
        # Bytes of the input files that are finished, and of those that batches have counted.
        self._done = self._counted = 0
        self._began = time.thread_time()

    def read_all(self, files: Iterable[TraceFile]) -> None:
        for file in files:
            try:
                with ExitStack() as stack:
                    self._read_file(file, self._opener(file, stack))
            except OSError as problem:
                reject = Reject(None, f"cannot be read: {problem.strerror}")
                self.batch.add(source_name(file.path), reject)
            self._done += file.size
        self._hand_over(self._done)

    def _hand_over(self, position: int) -> None:
        batch, self.batch = self.batch, Batch()
        batch.input_bytes, self._counted = position - self._counted, position
        self._deliver(batch)
        self._began = time.thread_time()

    def _read_file(self, file: TraceFile, opener: Callable[[], IO[bytes]] | None) -> None:
        if file.path in self._read:
            return
        source = source_name(file.path)
        if file.stamp is not None:
            self.batch.opened.append(source)
        found = self._reader.recognise(file.path, opener, named=file.named)
        if isinstance(found, str):
            self.batch.skipped.append(Skip(source, found, refused=file.named))
            return
        path = found[1]._path
        if path != file.path:
            if file.stamp:
                self.batch.finished.append(Finished(source, file.stamp, {}, source_name(path)))
            if path in self._read:
                return
            file, source = TraceFile(path, file.size, stamp(path), named=False), source_name(path)
            self.batch.opened.append(source)
        self._read[path] = None
        self._read_log(file, source, *found)

    def _read_log(self, file: TraceFile, source: str, found: Any, log: Any) -> None:
        skips: list[Skipped] = []
        size, whole = 0, True

        def emit(item: Item | Skipped) -> None:
            nonlocal size, whole
            if isinstance(item, Skipped):
                skips.append(item)
                return
            if isinstance(item, HalfWritten):
                whole = False
                # Nothing more will come down a pipe.
                if file.stamp is None:
                    item = Reject(item.line, "is cut off before its end", item.raw)
            self.batch.is_due = time.thread_time() - self._began > _SLOW_READING_S
            if self.batch.is_full or self.batch.is_due:
                self._hand_over(self._done + min(size, file.size))
            size += len(item.data) if isinstance(item, Block) else 1
            self.batch.add(source, item)

        self._reader.read(found, log, emit)
        batch, neighbours = self.batch, log._reading.neighbours
        batch.skipped += [
            Skip(source, each.reason, whole=not size, quiet=each.quiet)
            for each in dict.fromkeys(skips)
        ]
        groups = log._reading.take_groups()
        batch.opened += groups
        batch.finished += [Finished(name, "", members) for name, members in groups.items()]
        for looked_at in (neighbours, *groups.values()):
            batch.claimed |= {source_name(path) for path, (_, read) in looked_at.items() if read}
        if whole and file.stamp and not log._reading.failed:
            batch.finished.append(Finished(source, file.stamp, neighbours))

    def _opener(self, file: TraceFile, stack: ExitStack) -> Callable[[], IO[bytes]] | None:
        """Formats look at a file more than once, so what can be read only once is copied."""
        stream = self._streams(file.path)
        if stream is None and file.stamp is not None:
            return None
        copy = stack.enter_context(TemporaryFile())  # noqa: SIM115 (the stack closes it)
        if stream or file.path == STDIN:
            shutil.copyfileobj(stream or sys.stdin.buffer, copy)
        else:
            with Path(file.path).open("rb") as pipe:
                shutil.copyfileobj(pipe, copy)
        copy.flush()
        return lambda: io.BufferedReader(_Rereading(copy))


class _Rereading(io.RawIOBase):
    """A position of its own in a file that stays open."""

    def __init__(self, file: IO[bytes]) -> None:
        self._file = file
        self._position = 0

    def readable(self) -> bool:
        return True

    def seekable(self) -> bool:
        return True

    def fileno(self) -> int:
        return self._file.fileno()

    def seek(self, offset: int, whence: int = 0) -> int:
        self._file.seek(self._position)
        self._position = self._file.seek(offset, whence)
        return self._position

    def readinto(self, buffer: Any) -> int:
        self._file.seek(self._position)
        data = self._file.read(len(buffer))
        buffer[: len(data)] = data
        self._position += len(data)
        return len(data)
