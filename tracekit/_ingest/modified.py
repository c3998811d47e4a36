"""When the files behind a reading were last written. It decides where the logs do not."""

import json
from collections.abc import Iterable
from pathlib import Path

from tracekit._ingest.batches import Finished
from tracekit._sql import Connection
from tracekit.formats._internal import Neighbours, modified_at, stamp


class FileTimes:
    """Times are in nanoseconds. `finished` has the files of the batch at hand."""

    def __init__(self, connection: Connection, finished: Iterable[Finished]) -> None:
        self._connection = connection
        self._finished = finished

    def now(self, sources: set[str]) -> dict[str, int | None]:
        read = {file.source: file.neighbours for file in self._finished}
        return {each: _latest(each, stamp(each), read.get(each, {})) for each in sources}

    def when_stored(self, sources: set[str]) -> dict[str, int | None]:
        query = (
            "select source, fingerprint, neighbours from _files where source in (select unnest(?))"
        )
        rows = self._connection.execute(query, [sorted(sources)]).fetchall()
        known = {
            source: _latest(source, stamped, json.loads(neighbours or "{}"))
            for source, stamped, neighbours in rows
        }
        return self.now(sources - known.keys()) | known


def _latest(source: str, stamped: str | None, neighbours: Neighbours) -> int | None:
    stamps = [then for then, was_read in neighbours.values() if was_read]
    # A folder's own time moves when a file in it is deleted, which makes nothing newer.
    if not (stamps and Path(source).is_dir()):
        stamps.append(stamped)
    return max((modified_at(each) for each in stamps if each), default=None)
