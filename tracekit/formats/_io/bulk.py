"""Cuts a JSON document that cannot be parsed whole into many small ones of its shape."""

from collections import deque
from collections.abc import Callable, Collection, Iterator
from dataclasses import dataclass
from itertools import count

from tracekit.formats._io.blocks import BLOCK_BYTES
from tracekit.formats._io.glance import Chunks
from tracekit.formats._io.json_stream import CUT_OFF, JsonStream, Value
from tracekit.formats.fields import Record


@dataclass(frozen=True)
class Bulk:
    """Where a document can be cut: between the items of `lists`, which lie inside `holders`."""

    holders: Collection[str] = ()
    lists: Collection[str] = ()
    page: str | None = None
    """The list whose items stand alone, and so are kept if the document is damaged."""


def of_large(chunks: Chunks, line: int, bulk: Bulk) -> Iterator[Record | Value] | None:
    """The pieces of the document on this line, and its faults. None if it has no bulk."""
    objects: dict[int, Record] = {}

    def pieces() -> Iterator[Record | Value]:
        stream, places = _stream_at(chunks, line), count()
        if stream.peek() == "{":
            for piece in _pieces(stream, bulk, lambda: objects.setdefault(next(places), {})):
                yield piece
                if isinstance(piece, Value) and piece.problem == CUT_OFF:
                    return

    # What the items share may be written after them, so a first pass only gathers that.
    return pieces() if deque(pieces(), maxlen=1) else None


def of_damaged(chunks: Iterator[str], bulk: Bulk) -> Iterator[Record]:
    stream = JsonStream(chunks)
    for key in stream.keys():  # noqa: SIM118 (no dict)
        if key == bulk.page and stream.take("["):
            yield from ({key: each} for each in _batches(stream) if isinstance(each, list))
        else:
            stream.value()


def _stream_at(chunks: Chunks, line: int) -> JsonStream:
    def rest() -> Iterator[str]:
        to_pass = line - 1
        for chunk in chunks():
            if (ends := chunk.count("\n")) < to_pass:
                to_pass -= ends
            else:
                yield chunk.split("\n", to_pass)[-1] or " "
                to_pass = 0

    stream = JsonStream(rest())
    stream.line = line
    return stream


def _pieces(
    stream: JsonStream, bulk: Bulk, next_object: Callable[[], Record]
) -> Iterator[Record | Value]:
    """The object that starts here, again and again, each time with a little of its bulk."""
    fields = next_object()
    for key in stream.keys():  # noqa: SIM118 (no dict)
        if key in bulk.lists and stream.take("["):
            for batch in _batches(stream):
                yield batch if isinstance(batch, Value) else fields | {key: batch}
        elif key in bulk.holders and stream.peek() in ("[", "{"):
            is_list = stream.take("[")
            while stream.peek() == "{":
                for piece in _pieces(stream, bulk, next_object):
                    if isinstance(piece, Value):
                        yield piece
                    else:
                        yield fields | {key: [piece] if is_list else piece}
                if not (is_list and stream.take(",")):
                    break
            if is_list:
                stream.take("]")
        elif (other := stream.value()).problem:
            yield other
        else:
            fields[key] = other.value
    if not stream.take("}"):
        yield Value(stream.line, None, "", CUT_OFF)


def _batches(stream: JsonStream) -> Iterator[list[Record] | Value]:
    batch, size = [], 0
    for item in stream.items():
        if not item.problem:
            batch.append(item.value)
            size += len(item.text)
        if batch and (item.problem or size >= BLOCK_BYTES):
            yield batch
            batch, size = [], 0
        if item.problem:
            yield item
    if batch:
        yield batch
