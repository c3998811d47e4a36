"""The events being derived, held once, as Arrow, in pieces of a few megabytes.

DuckDB works on 2,048 rows at a time however large they are, and each copy of a table of long
conversations would be all of it. A scan of Arrow copies nothing and keeps to the pieces.
"""

from bisect import bisect_right
from itertools import accumulate

from arro3.core import Array, DataType, Table

from tracekit._sql import Connection, Relation, as_arrow

_COLUMNS = """
    * exclude (metadata, extra),
    event_type = 'run_start' and contains(metadata, '"reading":') as starts_reading
"""
_BYTES_A_PIECE = 4 * 2**20


class Batch:
    def __init__(self, events: Relation) -> None:
        loaded = as_arrow(events.project(_COLUMNS))
        rows = max(1, len(loaded) * _BYTES_A_PIECE // max(loaded.nbytes, 1))
        loaded = loaded.append_column("batch_row", Array(range(len(loaded)), DataType.int64()))
        pieces = [
            whole.slice(start, min(rows, whole.num_rows - start))
            for whole in loaded.to_batches()
            for start in range(0, whole.num_rows, rows)
        ]
        self._table = Table.from_batches(pieces, schema=loaded.schema)
        self._payloads = [piece["payload"] for piece in pieces]
        self._ends = list(accumulate(piece.num_rows for piece in pieces))

    def show_to(self, connection: Connection) -> None:
        connection.register("_batch", self._table)

    def payload(self, row: int | None) -> str | None:
        """By the column `batch_row`, so that no query need join or sort the long texts."""
        if row is None:
            return None
        piece = bisect_right(self._ends, row)
        return str(self._payloads[piece][row - (self._ends[piece - 1] if piece else 0)].as_py())
