"""Events, as the blocks of text that are stored."""

from collections.abc import Iterable, Iterator

from tracekit.formats._io.blocks import BLOCK_BYTES, BadRecord, Block, Item, Reject
from tracekit.formats._io.json_text import screened
from tracekit.formats.fields import Record, encode


def as_items(mapped: Iterable[Record | BadRecord], line: int) -> Iterator[Item]:
    """In blocks, because events that share parts can be far larger as text than their record."""
    events, size = [], 0
    for part in mapped:
        if isinstance(part, BadRecord):
            reason, *raw = part.args
            yield Reject(line, reason, encode(raw[0]).decode() if raw else None)
            continue
        events.append(encode(part))
        size += len(events[-1])
        if size >= BLOCK_BYTES:
            yield from as_block(events, line)
            events, size = [], 0
    if events:
        yield from as_block(events, line)


def as_block(events: list[bytes], line: int) -> Iterator[Item]:
    return screened(Block(b"\n".join([*events, b""]), [line] * len(events)))
