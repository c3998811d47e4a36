"""Cuts JSON text into records, one a line."""

import json
import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from itertools import accumulate, chain
from typing import Any

import orjson

from tracekit.formats._io.blocks import (
    BLOCK_BYTES,
    MAX_NESTING,
    MAX_RECORD_BYTES,
    RAW_EXCERPT,
    Block,
    HalfWritten,
    Item,
    Reject,
)
from tracekit.formats._io.json_stream import CUT_OFF, TOO_LONG, JsonStream, Value

_TOO_LONG = (
    f"is longer than the limit of {MAX_RECORD_BYTES // 2**20} MiB. "
    "Shorten it, or write one smaller record a line"
)
_ARRAY_OR_INDENTED = re.compile(r"\s*(\[\s*[{\]]|\{\s*\n\s*\")")
_OPEN_LINE = re.compile(r"\s*+([{\[]).*+\n")
_LINE_BREAK = re.compile(r"\}\n(\{|\Z)")
_MOST_BYTES_PARSED = 8 * 2**20
_DECODER = json.JSONDecoder()
_STRING = re.compile(rb'"(?:[^"\\]++|\\.)*+"?')
_SURROGATE_ESCAPE = re.compile(rb"\\u[dD][89a-fA-F]")
_ESCAPE_OR_LONE_SURROGATE = re.compile(
    rb"(\\\\|\\u[dD][89abAB]\w\w\\u[dD][c-fC-F]\w\w)|\\u[dD][89a-fA-F]\w\w"
)
_ALL_BUT_OPENERS = bytes(set(range(256)) - set(b"{[\n"))
_ALL_BUT_BRACKETS = bytes(set(range(256)) - set(b"{[]}"))
_AS_BRACKETS = bytes.maketrans(b"{}", b"[]")


def read_records(chunks: Iterator[str]) -> Iterator[Item]:
    """Records of JSON Lines, of an array, or of indented documents one after another."""
    for item in unscreened_records(chunks):
        yield from screened(item) if isinstance(item, Block) else [item]


def unscreened_records(chunks: Iterator[str]) -> Iterator[Item]:
    first = next(chunks, "")
    chunks = chain([first], chunks)
    if is_lines(first):
        return _cut_at_newlines(_encoded(_without_marks(chunk)) for chunk in chunks)
    return _as_blocks(top_level_values(JsonStream(chunks)))


def openers(block: Block) -> list[int]:
    """How many objects and lists each record may open, which bounds how deeply it nests."""
    return list(map(len, block.data.translate(None, _ALL_BUT_OPENERS).split(b"\n")))


def _without_marks(chunk: str) -> str:
    """Files joined end to end carry a byte order mark each. One character is quicker to find."""
    return chunk.replace("\n\ufeff", "\n") if "\ufeff" in chunk else chunk


def is_lines(start: str) -> bool:
    return not (_ARRAY_OR_INDENTED.match(start) or _is_wrapped(start))


def _is_wrapped(start: str) -> bool:
    """Whether the first object goes on over several lines, as one that was typed may."""
    if not (opening := _OPEN_LINE.match(start)) or _LINE_BREAK.match(start, opening.end() - 2):
        return False
    try:
        end = _DECODER.raw_decode(start, opening.start(1))[1]
    except json.JSONDecodeError as error:
        # A line that was cut short can take the next one for a value, and never the one after.
        return start.count("\n", opening.end(), error.pos) > 2
    except (ValueError, RecursionError):
        return False
    return end > opening.end()


def top_level_values(stream: JsonStream) -> Iterator[Value]:
    while stream.peek():
        if not stream.take(",[]"):
            yield stream.value()


def refusal(value: Value) -> Reject:
    """For a value that is no JSON object, or no whole one."""
    reason = {
        TOO_LONG: _TOO_LONG,
        CUT_OFF: "starts a JSON value that is cut off",
        None: "is not a JSON object",
    }.get(value.problem, "is not a valid JSON object")
    return Reject(value.line, reason, _shown(_encoded(value.text)))


def screened(block: Block) -> Iterator[Item]:
    """The block without what DuckDB cannot take: broken UTF-8, lone surrogates, deep nesting."""
    data = _without_lone_surrogates(block.data)
    block = Block(data, block.lines)
    opened = openers(block)
    if _is_utf8(data) and max(opened) <= MAX_NESTING:
        yield block
        return
    kept = []
    for (line, record), count in zip(block, opened, strict=False):
        if not _is_utf8(record):
            yield Reject(line, "is not UTF-8. Save the file as UTF-8", _shown(record))
        elif count > MAX_NESTING and _depth(record) > MAX_NESTING:
            reason = f"nests deeper than the limit of {MAX_NESTING} levels. Flatten it"
            yield Reject(line, reason, _shown(record))
        else:
            kept.append((line, record))
    if len(kept) == len(block.lines):
        yield block
    elif kept:
        yield Block(b"\n".join(record for _, record in kept) + b"\n", [line for line, _ in kept])


def parse_document(text: str) -> Any:
    """To the same value as a record of the same text, since a run may be named after it."""
    if "\\ud" in text or "\\uD" in text:
        text = _without_lone_surrogates(_encoded(text)).decode(errors="surrogateescape")
    return json.loads(text, strict=False)


def _without_lone_surrogates(data: bytes) -> bytes:
    if not _SURROGATE_ESCAPE.search(data):
        return data
    return _ESCAPE_OR_LONE_SURROGATE.sub(lambda found: found[1] or rb"\ufffd", data)


def _cut_at_newlines(chunks: Iterable[bytes]) -> Iterator[Item]:
    line, rest, skipping = 1, b"", False
    for chunk in chunks:
        first_end = chunk.find(b"\n")
        if (
            not skipping
            and len(rest) + (len(chunk) if first_end < 0 else first_end) > MAX_RECORD_BYTES
        ):
            yield Reject(line, _TOO_LONG, _shown(rest[:RAW_EXCERPT]))
            rest, skipping = b"", True
        if skipping:
            if first_end < 0:
                continue
            line, chunk, skipping = line + 1, chunk[first_end + 1 :], False
        end = chunk.rfind(b"\n") + 1
        if end:
            count = chunk.count(b"\n")
            if not (data := rest + chunk[:end]).isspace():
                yield Block(data, range(line, line + count))
            line, rest = line + count, b""
        rest += chunk[end:]
    if _is_half_written(rest):
        yield HalfWritten(line, _shown(rest))
    elif rest:
        yield Block(rest + b"\n", [line])


def _as_blocks(values: Iterable[Value]) -> Iterator[Item]:
    records, lines, size = [], [], 0
    for value in values:
        if value.problem in (TOO_LONG, CUT_OFF) or not value.text.startswith("{"):
            yield refusal(value)
            continue
        records.append(_encoded(value.text.replace("\n", " ") + "\n"))
        lines.append(value.line)
        size += len(value.text)
        if size >= BLOCK_BYTES:
            yield Block(b"".join(records), lines)
            records, lines, size = [], [], 0
    if records:
        yield Block(b"".join(records), lines)


def _depth(record: bytes) -> int:
    # Parsing is five times as quick as a scan that steps over strings, and takes more memory.
    if len(record) < _MOST_BYTES_PARSED:
        with suppress(orjson.JSONDecodeError):
            return _depth_of(orjson.loads(record))
    brackets = _STRING.sub(b"", record).translate(_AS_BRACKETS, _ALL_BUT_BRACKETS)
    return max(accumulate(1 if each == ord("[") else -1 for each in brackets), default=0)


def _depth_of(value: Any) -> int:
    depth, level = 0, [value]
    while level := [each for each in level if type(each) in (dict, list)]:
        depth += 1
        level = [
            inner for each in level for inner in (each.values() if type(each) is dict else each)
        ]
    return depth


def _is_utf8(data: bytes) -> bool:
    try:
        return data.isascii() or bool(data.decode())
    except UnicodeDecodeError:
        return False


def _is_half_written(last_line: bytes) -> bool:
    if not last_line.lstrip().startswith(b"{"):
        return False
    return JsonStream(iter([_shown(last_line)])).value().problem == CUT_OFF


def _encoded(text: str) -> bytes:
    return text.encode(errors="surrogateescape")


def _shown(raw: bytes) -> str:
    return raw.decode(errors="backslashreplace")
