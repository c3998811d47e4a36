"""What a file starts with, which is what its format is told by. Nothing here complains."""

import re
from collections.abc import Callable, Iterator
from contextlib import suppress
from itertools import islice
from typing import Any

from tracekit.formats._io.blocks import BadRecord
from tracekit.formats._io.json_stream import JsonStream
from tracekit.formats._io.json_text import is_lines
from tracekit.formats.fields import Record, parse_record

Chunks = Callable[[], Iterator[str]]

_GLANCE_CHARS = 16 * 2**20
_RECORDS_TO_TRY = 100
_LEVELS = 5
_LINE = re.compile(r".+")


def first_objects(chunks: Chunks) -> Iterator[Record]:
    with suppress(OSError, BadRecord):
        start = next(chunks(), "")
        met = False
        if is_lines(start):
            for line in islice(_LINE.finditer(start), _RECORDS_TO_TRY):
                if isinstance(record := parse_record(line[0].lstrip("\ufeff")), dict):
                    met = True
                    yield record
        if not met:
            yield from islice(_first_values(JsonStream(chunks())), _RECORDS_TO_TRY)


def outline(chunks: Chunks) -> Record:
    """Every field of the first object, less those that are huge or damaged."""
    stream, fields = JsonStream(chunks()), {}
    with suppress(OSError, BadRecord):
        for key in stream.keys():  # noqa: SIM118 (no dict)
            if not (value := stream.value(_GLANCE_CHARS)).problem:
                fields[key] = value.value
    return fields


def _first_values(stream: JsonStream) -> Iterator[Record]:
    stream.take("[")
    while stream.peek() == "{":
        record, is_whole = _object_start(stream, _LEVELS)
        yield record
        if not is_whole:
            return
        stream.take(",")


def _object_start(stream: JsonStream, levels: int) -> tuple[Record, bool]:
    record: Record = {}
    for key in stream.keys():  # noqa: SIM118 (no dict)
        record[key], is_whole = _value_start(stream, levels)
        if not is_whole:
            return record, False
    return record, stream.take("}")


def _value_start(stream: JsonStream, levels: int) -> tuple[Any, bool]:
    """A value, or of one that is huge or damaged its first fields or its first item."""
    opener = stream.peek()
    if not (value := stream.value(_GLANCE_CHARS, pass_over=False)).problem:
        return value.value, True
    if opener == "{":
        return _object_start(stream, levels - 1)[0] if levels else {}, False
    if stream.take("[") and levels and stream.peek() == "{":
        return [_value_start(stream, levels - 1)[0]], False
    return [] if opener == "[" else None, False
