"""Parquet and CSV as JSON Lines, a row a record, so that no reader needs to know them."""

import io
import re
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import islice
from typing import IO

from tracekit.formats._io import cells
from tracekit.formats._io.blocks import BLOCK_BYTES, BadRecord, Reject
from tracekit.formats._io.delimited import (
    BrokenQuotes,
    Header,
    possible_headers,
    rows_under,
    text_encoding,
)
from tracekit.formats._io.source import Opener, Source
from tracekit.formats.fields import Record, encode

PARQUET = b"PAR1"
_ROWS_AT_ONCE = 128
_HEADERS_TO_TRY = 8
_HEADING = re.compile(r"([^\W\d][\w .:/()@%-]{0,200})?")
_UNDECODED = re.compile("[\udc80-\udcff]")

Rows = Iterator[tuple[int, Record]]


class Table(Source):
    """Its text has each record on the line where its row starts."""

    def chunks(self) -> Iterator[str]:
        self._faults = []
        pieces, size, at = [], 0, 1
        for line, record in self._rows():
            pieces.append("\n" * (line - at) + encode(record).decode() + "\n")
            size, at = size + len(pieces[-1]), line + 1
            if size >= BLOCK_BYTES:
                yield "".join(pieces)
                pieces, size = [], 0
        if pieces:
            yield "".join(pieces)

    def _rows(self) -> Rows:
        raise NotImplementedError


class Parquet(Table):
    def _rows(self) -> Rows:
        import pyarrow
        import pyarrow.parquet

        with self._seekable() as stream:
            try:
                file = pyarrow.parquet.ParquetFile(
                    stream, buffer_size=BLOCK_BYTES, pre_buffer=False
                )
                line = 0
                for batch in file.iter_batches(_ROWS_AT_ONCE, use_threads=False):
                    columns = []
                    for heading, column in zip(batch.schema.names, batch.columns, strict=True):
                        if pyarrow.types.is_timestamp(column.type):
                            # In UTC, and no finer than Python's times.
                            column = column.cast(pyarrow.timestamp("us"), safe=False)
                        if name := cells.column_name(heading):
                            values = column.to_pylist(maps_as_pydicts="lossy")
                            columns.append([(name, cells.from_typed(name, v)) for v in values])
                    for row in zip(*columns, strict=True):
                        yield (line := line + 1), cells.as_row(row)
            except (pyarrow.ArrowException, OSError, ValueError, OverflowError) as problem:
                cause = str(problem).partition("\n")[0].partition(". ")[0][:200]
                raise BadRecord(f"is a damaged Parquet file ({cause}). Write it again") from None


class Csv(Table):
    def __init__(self, opener: Opener, header: Header) -> None:
        super().__init__(opener)
        self.header = header

    def _rows(self) -> Rows:
        names = list(map(cells.column_name, self.header.columns))
        with _lines(self) as lines:
            try:
                for row in rows_under(self.header, lines):
                    if isinstance(row, Reject):
                        self._faults.append(row)
                    elif any(not cell.isascii() and _UNDECODED.search(cell) for cell in row[1]):
                        self._faults.append(Reject(row[0], "is not UTF-8. Save the file as UTF-8"))
                    else:
                        own = zip(names, cells.unquoted(row[1]), strict=False)
                        yield row[0], cells.as_row((n, cells.from_text(n, c)) for n, c in own if n)
            except BrokenQuotes as problem:
                reason = f"is not valid CSV, and nothing after it was read: {problem}"
                self._faults.append(Reject(problem.line, reason))


def tables(source: Source, start: bytes, may_be_csv: bool) -> list[Table]:
    """The ways to read a file as a table: one for each line that may be its header."""
    if start.startswith(PARQUET):
        return [Parquet(source.opener)]
    if not may_be_csv:
        return []
    with _lines(source) as lines:
        starts = iter(lambda: lines.readline(BLOCK_BYTES), "")
        headers = filter(_has_only_names, possible_headers(starts))
        return [Csv(source.opener, header) for header in islice(headers, _HEADERS_TO_TRY)]


def _has_only_names(header: Header) -> bool:
    names = [bool(_HEADING.fullmatch(each)) for each in header.columns if each]
    return 2 * sum(names) > len(names)


@contextmanager
def _lines(source: Source) -> Iterator[IO[str]]:
    with source.open() as stream:
        sample = stream.read(BLOCK_BYTES)
    encoding = text_encoding(sample.rpartition(b"\n")[0] if len(sample) == BLOCK_BYTES else sample)
    with source.open() as stream:
        errors = "replace" if "16" in encoding else "surrogateescape"
        yield io.TextIOWrapper(stream, encoding, errors)
