"""Events, as the blocks of text that are stored."""

import json
from collections.abc import Iterable, Iterator

import orjson

from tracekit.formats._io.blocks import BLOCK_BYTES, BadRecord, Block, Item, Record, Reject
from tracekit.formats._io.json_text import screened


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


def encode(value: object) -> bytes:
    try:
        return orjson.dumps(value)
    except orjson.JSONEncodeError:
        # Lone surrogates, huge integers and deep nesting, which `screened` deals with.
        return json.dumps(value, separators=(",", ":"), default=str).encode()
