"""The JSON objects of a file one at a time, and a reject for each part that is none."""

from collections.abc import Iterator
from typing import Any

import orjson

from tracekit.formats._io.blocks import MAX_DOCUMENT_BYTES, MAX_NESTING, Block, HalfWritten, Reject
from tracekit.formats._io.bulk import Bulk, of_damaged, of_large
from tracekit.formats._io.glance import Chunks
from tracekit.formats._io.json_stream import CUT_OFF, TOO_LONG, JsonStream, Value
from tracekit.formats._io.json_text import openers, refusal, screened, unscreened_records
from tracekit.formats.fields import Record, _suits_orjson, parse_record

# A value comes with its line.
Found = Iterator[tuple[int, Any] | Reject | HalfWritten]

_TOO_LONG = refusal(Value(0, None, "", TOO_LONG)).reason


def records(chunks: Chunks, bulk: Bulk | None) -> Found:
    for item in unscreened_records(chunks()):
        if not isinstance(item, Block):
            yield from _what_is_left(item, chunks, bulk)
        elif not _suits_orjson(item.data):
            yield from _with_care(item, chunks, bulk)
        else:
            # orjson refuses all else that screening would mend or reject.
            for (line, text), count in zip(item, openers(item), strict=False):
                try:
                    record = orjson.loads(text) if count <= MAX_NESTING else None
                except orjson.JSONDecodeError:
                    record = None
                if type(record) is dict:
                    yield line, record
                else:
                    yield from _with_care(Block(text + b"\n", [line]), chunks, bulk)


def _with_care(block: Block, chunks: Chunks, bulk: Bulk | None) -> Found:
    for item in screened(block):
        if not isinstance(item, Block):
            yield from _what_is_left(item, chunks, bulk)
            continue
        for line, text in item:
            if isinstance(record := parse_record(text), dict):
                yield line, record
            elif text.strip():
                fault = Reject(line, "is not a valid JSON object", text.decode())
                yield from _what_is_left(fault, chunks, bulk)


def items(chunks: Chunks, key: str, others: Record) -> Found:
    stream = JsonStream(chunks())
    for name in stream.keys():  # noqa: SIM118 (no dict)
        if name == key and stream.take("["):
            for item in stream.items():
                yield (item.line, item.value) if isinstance(item.value, dict) else refusal(item)
                if item.problem == CUT_OFF:
                    return
        elif (other := stream.value(MAX_DOCUMENT_BYTES)).problem:
            yield refusal(other)
            if other.problem == CUT_OFF:
                return
        elif name == key and other.value is not None:
            yield Reject(other.line, f"has no list under `{key}`", refusal(other).raw)
        else:
            others[name] = other.value
    if not stream.take("}"):
        yield refusal(Value(stream.line, None, "", CUT_OFF))
    elif stream.peek():
        reason = "follows the end of the document, and was not read. Keep one document in a file"
        yield Reject(stream.line, reason)


def lists(chunks: Chunks) -> Found:
    stream = JsonStream(chunks())
    while stream.peek():
        if not stream.take("["):
            if not stream.take(","):
                other = stream.value()
                yield Reject(other.line, "is outside the file's lists", refusal(other).raw)
            continue
        if stream.peek() == "[":
            for item in stream.items():
                yield refusal(item) if item.problem else (item.line, item.value)
            continue
        line, values = stream.line, []
        for item in stream.items():
            if item.problem:
                yield refusal(item)
            else:
                values.append(item.value)
        yield line, values


def _what_is_left(fault: Reject | HalfWritten, chunks: Chunks, bulk: Bulk | None) -> Found:
    line = fault.line or 1
    if bulk and isinstance(fault, Reject) and fault.reason == _TOO_LONG:
        for piece in of_large(chunks, line, bulk) or [fault]:
            if isinstance(piece, Value):
                yield refusal(piece)
            else:
                yield piece if isinstance(piece, Reject) else (line, piece)
        return
    if bulk and bulk.page:
        # The reject's text has lost its line breaks, which help to find the end of a damaged item.
        is_indented = line == 1 and next(chunks(), "").startswith(("{\n", "{\r\n"))
        text = chunks() if is_indented else iter([fault.raw or ""])
        yield from ((line, piece) for piece in of_damaged(text, bulk))
    yield fault
