"""The frame for formats whose records hold spans, which have ids and parents of their own."""

from collections.abc import Callable, Iterable

from tracekit.formats import BadRecord, Log, RunBuilder
from tracekit.formats._io.blocks import Record

# It raises BadRecord to refuse the whole record, and yields one to refuse a part.
Mapper = Callable[[Record], Iterable[Record | BadRecord]]


def map_records(log: Log, runs: RunBuilder, records: Iterable[Record], mapper: Mapper) -> None:
    for record in records:
        with log.guard():
            runs.events(list(mapper(record)))
