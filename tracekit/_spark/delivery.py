"""Brings each trace file's bytes to one executor, which reads it from start to end.

A file is never split, so that line numbers, and the ids that depend on a file's first record, are
those of an ingest.
"""

import io
import re
from collections.abc import Iterable, Iterator
from functools import partial
from itertools import groupby
from typing import Any, NamedTuple
from urllib.parse import unquote

from tracekit._ingest.discovery import TraceFile
from tracekit._spark.session import Rdd, Session, settings
from tracekit._spark.storage import has_scheme, load

# A remote file up to this size arrives in one piece, and a larger one line by line.
WHOLE_BYTES = 32 * 2**20
_TASK_BYTES = 128 * 2**20
# Opening a file costs about as much as reading this many bytes.
_OPENING_BYTES = 4096
_GZIP_RATIO = 8
# Spark neither splits a file nor joins two, when each costs all that a task may take.
_ONE_FILE_A_TASK: dict[str, object] = {
    "spark.sql.files.maxPartitionBytes": 2**42,
    "spark.sql.files.openCostInBytes": 2**42,
}
_NOTHING_SKIPPED = {"ignoreCorruptFiles": "false", "ignoreMissingFiles": "false"}
_BYTE_ORDER_MARK = 3


class Delivery(NamedTuple):
    # The file's place in the order of reading.
    number: int
    file: TraceFile
    # None if the executor opens the file itself.
    stream: io.RawIOBase | io.BytesIO | None = None


def text_bytes(file: TraceFile) -> int:
    """About how much text the file holds."""
    return file.size * (_GZIP_RATIO if file.path.lower().endswith(".gz") else 1)


def is_hidden_from_spark(file: TraceFile) -> bool:
    return has_scheme(file.path) and file.path.rpartition("/")[2].startswith(("_", "."))


def deliver(session: Session, files: list[TraceFile]) -> list[Rdd]:
    """RDDs of `Delivery`. Each stream must be read before the next is asked for."""
    context = session.sparkContext
    numbered = [Delivery(*each) for each in enumerate(files)]
    groups = _grouped(
        [each for each in numbered if not has_scheme(each.file.path)], context.defaultParallelism
    )
    rdds = [context.parallelize(groups, len(groups)).flatMap(iter)] if groups else []
    remote = {
        _key(each.file.path): each
        for each in numbered
        if has_scheme(each.file.path) and each.file.size and not is_hidden_from_spark(each.file)
    }
    known = context.broadcast(remote)
    if small := [each.file.path for each in remote.values() if each.file.size <= WHOLE_BYTES]:
        rows = load(session, "binaryFile", small, "content", **_NOTHING_SKIPPED)
        rdds.append(rows.mapPartitions(partial(_whole_files, known)))
    if large := [each.file.path for each in remote.values() if each.file.size > WHOLE_BYTES]:
        with settings(session, _ONE_FILE_A_TASK):
            # As bytes, since decoding would mend a line that must be rejected.
            column = "cast(value as binary)"
            rows = load(session, "text", large, column, lineSep="\n", **_NOTHING_SKIPPED)
        rdds.append(rows.mapPartitions(partial(_streamed_files, known)))
    return rdds


def _grouped(deliveries: list[Delivery], cores: int) -> list[list[Delivery]]:
    """Neighbouring files together, in enough groups to keep every core busy."""
    costs = [text_bytes(each.file) + _OPENING_BYTES for each in deliveries]
    most = min(_TASK_BYTES, sum(costs) / cores)
    groups: list[list[Delivery]] = []
    held = most
    for delivery, cost in zip(deliveries, costs, strict=True):
        if held >= most:
            groups.append([])
            held = 0
        groups[-1].append(delivery)
        held += cost
    return groups


def _key(uri: str) -> str:
    """Hadoop writes an address that has no host with one slash or with three."""
    return re.sub(r":/+", ":/", uri, count=1)


def _whole_files(known: Any, rows: Iterable[tuple[str, bytes]]) -> Iterator[Delivery]:
    for address, content in rows:
        yield known.value[_key(unquote(address))]._replace(stream=io.BytesIO(content))


def _streamed_files(known: Any, rows: Iterable[tuple[str, bytes]]) -> Iterator[Delivery]:
    for address, lines in groupby(rows, lambda row: row[0]):
        delivery = known.value[_key(unquote(address))]
        yield delivery._replace(stream=_Rejoined((line for _, line in lines), delivery.file.size))


class _Rejoined(io.RawIOBase):
    """The bytes of a file that Spark has cut at its newlines."""

    def __init__(self, lines: Iterator[bytes], size: int) -> None:
        self._pieces = self._with_newlines(lines, size)
        self._held = bytearray()

    @staticmethod
    def _with_newlines(lines: Iterator[bytes], size: int) -> Iterator[bytes]:
        read = 0
        for line in lines:
            yield b"\n" + line if read else line
            read += len(line) + 1
        # Only the size tells whether a newline ends the file. Spark drops a byte order mark.
        if size - read in (0, _BYTE_ORDER_MARK):
            yield b"\n"

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        while len(self._held) < len(buffer) and (piece := next(self._pieces, None)) is not None:
            self._held += piece
        count = min(len(buffer), len(self._held))
        buffer[:count] = self._held[:count]
        del self._held[:count]
        return count
