"""Has DuckDB parse lines into the log's columns, without a store."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from arro3.core import Array, DataType, RecordBatch, Table

from tracekit._sql import Connection, as_arrow, connect, queries
from tracekit.formats._internal import BLOCK_BYTES, Block

_BYTES_A_TASK = 4 * BLOCK_BYTES


@contextmanager
def parser() -> Iterator[Connection]:
    with connect() as connection:
        # With the second, JSON stays marked as such in Arrow, and is not checked once more.
        connection.execute("set threads = 1; set arrow_lossless_conversion = true")
        connection.execute(queries.text("load/parsing_macros"))
        yield connection


def parse(parser: Connection, blocks: list[tuple[str, Block]]) -> Table:
    """A row for each line of the blocks, which it takes out of their list."""
    parser.register("_blocks", _take(blocks).__arrow_c_stream__())
    return as_arrow(parser.sql(queries.text("load/parse")))


def _take(blocks: list[tuple[str, Block]]) -> Table:
    tasks: list[list[tuple[str, Block]]] = []
    size = _BYTES_A_TASK
    for source, block in blocks:
        if size >= _BYTES_A_TASK:
            tasks.append([])
            size = 0
        tasks[-1].append((source, block))
        size += len(block.data)
    blocks.clear()
    text = DataType.large_string()
    batches = []
    while tasks:
        sources, own = zip(*tasks.pop(0), strict=True)
        columns: dict[str, Any] = {
            "source": Array(list(sources), text),
            "lines": Array([str(list(block.lines)) for block in own], text),
            "text": Array([block.data for block in own], DataType.large_binary()).cast(text),
        }
        batches.append(RecordBatch.from_pydict(columns))
    return Table.from_batches(batches)
