"""The frame for formats whose records are turned into events one at a time, in Python."""

import json
from collections.abc import Callable, Iterable, Iterator

from tracekit._readers.blocks import BadRecord, Block, Item, Record, Reject
from tracekit._readers.json_text import parse_record, screened

Mapper = Callable[[Record], Iterable[Record | BadRecord]]

_encode = json.JSONEncoder(separators=(",", ":")).encode


def map_records(items: Iterable[Item], mapper: Mapper) -> Iterator[Item]:
    for item in items:
        if not isinstance(item, Block):
            yield item
            continue
        for line, text in item:
            record = parse_record(text)
            if isinstance(record, dict):
                yield from map_record(record, line, mapper)
            elif text.strip():
                yield Reject(line, "is not a valid JSON object", text.decode())


def map_record(record: Record, line: int, mapper: Mapper) -> Iterator[Item]:
    """A mapper raises BadRecord to refuse the whole record, and yields one to refuse a part."""
    try:
        mapped = list(mapper(record))
    except BadRecord as problem:
        yield Reject(line, str(problem), _encode(record))
        return
    events = []
    for part in mapped:
        if isinstance(part, BadRecord):
            reason, raw = part.args
            yield Reject(line, reason, _encode(raw))
        else:
            events.append(_encode(part))
    if events:
        yield from screened(Block(("\n".join(events) + "\n").encode(), [line] * len(events)))
