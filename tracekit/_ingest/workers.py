"""Shares a large ingest's files among worker processes.

Workers only save the writer work. It takes their shards in the order of the files, and reads for
itself whatever a worker did not finish, or read without knowing of an earlier shard.
"""

import os
import pickle
import sys
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import suppress
from io import BytesIO
from itertools import groupby, islice
from math import ceil
from queue import SimpleQueue

from tracekit._derive.resources import memory_bytes
from tracekit._ingest.batches import Batch
from tracekit._ingest.discovery import TraceFile, source_name
from tracekit._ingest.log import LogWriter
from tracekit._ingest.worker_process import Reply, Setup, Shard, memory_for, send, versions
from tracekit._ingest.worker_tables import WorkerTables
from tracekit._processes import Process, skip_to_replies, start_module
from tracekit._sql import connect, scalar
from tracekit.formats._internal import Claims, FileReader

# Less than this is read before workers would have started.
LEAST_BYTES = 24 * 2**20
# A larger file is read by the writer, piece by piece.
MOST_FILE_BYTES = 80 * 2**20
# The memory that a shard may need. Deriving costs most of a second for each, however small.
SHARD_MEMORY = 700 * 10**6
# A worker's least share of the memory limit.
WORKER_MEMORY = 950 * 10**6
# The writer could not keep up with more.
_MOST_WORKERS = 8
# Opening a file and telling its format takes as long as reading this much.
_BYTES_A_FILE = 4000

ReadHere = Callable[[list[TraceFile]], Iterator[Batch]]


class Workers:
    """`read` has the paths that this ingest has read, and `read_here` keeps it up too."""

    def __init__(
        self,
        writer: LogWriter,
        reader: FileReader,
        read: dict[str, None],
        read_here: ReadHere,
        claims: Callable[[], dict[str, Claims]],
        are_allowed: bool,
    ) -> None:
        # There are none until workers have started.
        self.tables: WorkerTables | None = None
        self._are_allowed = are_allowed
        self._writer = writer
        self._reader = reader
        self._read = read
        self._read_here = read_here
        self._claims = claims
        self._processes: list[Process] = []
        self._idle: SimpleQueue[Process] = SimpleQueue()
        self._asking = ThreadPoolExecutor(_MOST_WORKERS, "workers")
        # Pickled at once, since the claims change while the workers start.
        self._setup = BytesIO()
        self._unprepared: set[Process] = set()
        self._has_lost_one = False
        # Memory for each byte of input: for tracekit's own events, and then as in the latest shard.
        self._growth = 8.0

    def batches(self, files: list[TraceFile], meanwhile: Callable[[], None]) -> Iterator[Batch]:
        """`meanwhile` is called often while the writer waits for a worker."""
        fitting = (list(own) for _, own in groupby(files, _fits))
        for is_large, stretches in groupby(fitting, is_worth_sharing):
            own = [file for stretch in stretches for file in stretch]
            if is_large and self._are_allowed and self._start():
                yield from self._shared(own, meanwhile)
            else:
                yield from self._read_here(own)

    @property
    def notices(self) -> list[str]:
        words = "A worker process ended early. No event was lost, but the ingest took longer."
        return [words] if self._has_lost_one else []

    def close(self) -> None:
        for process in self._processes:
            process.kill()
        self._asking.shutdown(cancel_futures=True)
        for process in self._processes:
            with suppress(OSError), process:
                pass

    def _start(self) -> bool:
        if self._processes:
            return True
        limit, usable = memory_bytes(self._writer.memory_limit), cores()
        if (count := min(usable, limit // WORKER_MEMORY, _MOST_WORKERS)) < 2:
            return False
        with suppress(OSError):
            for _ in range(count):
                self._processes.append(start_module(f"{__package__}.worker_process"))
                self._idle.put(self._processes[-1])
        self.tables = WorkerTables(self._writer)
        setup = Setup(
            self._reader.input_format,
            self._reader.scorer,
            versions(self._reader),
            self._claims(),
            self.tables.notes,
            limit // count,
            usable // count,
        )
        send(setup, self._setup)
        self._unprepared = set(self._processes)
        return bool(self._processes)

    def _shared(self, files: list[TraceFile], meanwhile: Callable[[], None]) -> Iterator[Batch]:
        shards = self._shards(deque(files))
        asked = deque(map(self._ask, islice(shards, len(self._processes))))
        while asked:
            own, answer = asked.popleft()
            reply = self._writer.wait_for(answer, meanwhile)
            if reply:
                own, rest = own[: len(reply.files)], own[len(reply.files) :]
                self._growth = memory_for(reply.batch) / _weight(own)
                asked.extendleft(reversed(list(map(self._ask, self._cut_again(rest)))))
            asked.extend(map(self._ask, islice(shards, max(0, len(self._processes) - len(asked)))))
            if reply:
                own = self._refused(own, reply)
                yield reply.batch
            # They would hold the rows while the next shard is waited for.
            del reply, answer
            if own:
                yield from self._read_here(own)

    def _shards(self, waiting: deque[TraceFile]) -> Iterator[list[TraceFile]]:
        """As few as memory allows, and of equal size, so that the workers end together."""
        count, left = len(self._processes), _weight(waiting)
        while waiting:
            shards = count * max(1, ceil(left * self._growth / count / SHARD_MEMORY))
            for made in range(count):
                files: list[TraceFile] = []
                end = left - left / (shards - made)
                while waiting and (not files or left - _weight([waiting[0]]) / 2 > end):
                    files.append(waiting.popleft())
                    left -= _weight(files[-1:])
                if files:
                    yield files

    def _cut_again(self, files: list[TraceFile]) -> list[list[TraceFile]]:
        """What a worker had no room for, in a part for each. The last may be too large again."""
        waiting = deque(files)
        first = list(islice(self._shards(waiting), len(self._processes) - 1))
        return [*first, list(waiting)] if waiting else first

    def _ask(self, files: list[TraceFile]) -> tuple[list[TraceFile], Future[Reply | None]]:
        shard = Shard(files, SHARD_MEMORY * 11 // 10, bool(self.tables and self.tables.are_of_use))
        return files, self._asking.submit(self._reply_to, shard)

    def _reply_to(self, shard: Shard) -> Reply | None:
        process = self._idle.get()
        assert process.stdin
        assert process.stdout
        try:
            if process in self._unprepared:
                self._unprepared.remove(process)
                skip_to_replies(process)
                process.stdin.write(self._setup.getvalue())
            send(shard, process.stdin)
            reply: Reply | None = pickle.load(process.stdout)
            return reply
        except Exception:
            # It has died. The shards that fall to it are read by the writer.
            process.kill()
            self._has_lost_one = True
            return None
        finally:
            self._idle.put(process)

    def _refused(self, files: list[TraceFile], reply: Reply) -> list[TraceFile]:
        """Takes out of the reply the files that an earlier shard has a bearing on."""
        reader, refused, sources = self._reader, [], set()
        reader.faults = reply.faults | reader.faults
        for file, (path, claims) in zip(files, reply.files, strict=True):
            paths = {file.path, path or file.path}
            if self._read.keys().isdisjoint(paths) and all(
                reader.stored_claims(name).repeat(made) for name, made in claims.items()
            ):
                continue
            refused.append(file)
            sources |= set(map(source_name, paths))
        reply.batch.leave_out(sources)
        self._read |= {
            path: None for path, _ in reply.files if path and source_name(path) not in sources
        }
        return refused


def cores() -> int:
    # A frozen program is no Python that could be started.
    if not sys.executable or getattr(sys, "frozen", False):
        return 1
    # DuckDB knows a container's quota, and the system the cores that this process is held to.
    with connect() as connection:
        count = int(scalar(connection, "select current_setting('threads')"))
    return min(count, len(os.sched_getaffinity(0))) if hasattr(os, "sched_getaffinity") else count


def _fits(file: TraceFile) -> bool:
    """A pipe or a descriptor is this process's alone, and a larger file is stored in pieces."""
    is_own = file.stamp is None or file.path.startswith(("/dev/std", "/dev/fd/"))
    return not is_own and file.size <= MOST_FILE_BYTES


def is_worth_sharing(files: list[TraceFile]) -> bool:
    return _fits(files[0]) and len(files) > 1 and _weight(files) >= LEAST_BYTES


def _weight(files: Iterable[TraceFile]) -> int:
    return sum(file.size + _BYTES_A_FILE for file in files)
