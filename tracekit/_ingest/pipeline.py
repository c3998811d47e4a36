"""One thread reads and another parses, ahead of the caller, who stores and derives.

DuckDB needs no interpreter lock, so all three work at once.
"""

import queue
import threading
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from typing import IO

from tracekit._ingest import batches
from tracekit._ingest.batches import Batch, Batcher
from tracekit._ingest.discovery import TraceFile
from tracekit._ingest.parsing import parse, parser
from tracekit._sql import Connection
from tracekit.formats._internal import FileReader

_LOOK_UP_EVERY_S = 0.05


class _Stopped(BaseException):
    """Nobody waits for the batches any more."""


def read_batches(
    files: Iterable[TraceFile],
    reader: FileReader,
    streams: Callable[[str], IO[bytes] | None] = lambda path: None,
    meanwhile: Callable[[], None] = lambda: None,
    read: dict[str, None] | None = None,
) -> Iterator[Batch]:
    """`meanwhile` is called before each batch, and often while the caller waits for one."""
    with parser() as connection:
        pipeline = _Pipeline(connection)
        batcher = Batcher(reader, pipeline.deliver, {} if read is None else read, streams)
        # A daemon, so that Ctrl-C does not wait for a pipe.
        threading.Thread(target=pipeline.fill, args=(batcher, files), daemon=True).start()
        try:
            while batch := pipeline.take(meanwhile):
                yield batch
        finally:
            pipeline.stop()


class _Pipeline:
    def __init__(self, connection: Connection) -> None:
        self._connection = connection
        self._parsing = ThreadPoolExecutor(1, "parser")
        self._ready: queue.Queue[Future[Batch] | BaseException | None] = queue.Queue()
        self._changed = threading.Condition()
        self._stopped = False

    def fill(self, batcher: Batcher, files: Iterable[TraceFile]) -> None:
        try:
            batcher.read_all(files)
            self._ready.put(None)
        except BaseException as problem:
            self._ready.put(problem)

    def deliver(self, batch: Batch) -> None:
        # Up to a commit's worth may wait, but long lines are of a run that needs the memory.
        most = 1 if batch.lines < batches.FEW_LINES else batches.BATCHES_A_COMMIT
        with self._changed:
            if not self._stopped:
                self._ready.put(self._parsing.submit(self._parsed, batch))
            self._changed.wait_for(lambda: self._stopped or self._ready.qsize() < most)
            if self._stopped:
                raise _Stopped

    def take(self, meanwhile: Callable[[], None]) -> Batch | None:
        while True:
            try:
                first = self._ready.get(timeout=_LOOK_UP_EVERY_S)
                break
            except queue.Empty:
                meanwhile()
        if isinstance(first, BaseException):
            raise first
        with self._changed:
            self._changed.notify()
        if first is None:
            return None
        meanwhile()
        return first.result()

    def stop(self) -> None:
        with self._changed:
            self._stopped = True
            self._changed.notify()
        self._parsing.shutdown(cancel_futures=True)

    def _parsed(self, batch: Batch) -> Batch:
        if batch.blocks:
            batch.rows = parse(self._connection, batch.blocks)
        return batch
