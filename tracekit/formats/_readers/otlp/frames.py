"""Binary OTLP files, one export at a time: a request's body, or what the Collector writes."""

import io
import re
import sys
from collections.abc import Iterator
from typing import IO, cast

from tracekit.formats import MAX_RECORD_BYTES, BadRecord
from tracekit.formats.fields import Record, parse_record

if sys.version_info >= (3, 14):
    from compression import zstd
else:
    from backports import zstd

_ZSTD = b"\x28\xb5\x2f\xfd"
# Field 1 of the request, its length, then field 1 or 2 of ResourceSpans. The Collector's file
# exporter puts four bytes of length before each request, which it may have compressed.
_PROTOBUF_START = re.compile(rb"(?s)([\x00-\x03]...)?\n[\x80-\xff]{0,4}[\x01-\x7f][\n\x12]")
_LENGTH_THEN_OTHER = re.compile(rb'(?s)[\x00-\x03]...(\x28\xb5/\xfd|\{"resource)')
_CONTROL_BYTE = re.compile(rb"[\x01-\x08\x0e-\x1f]")
_FIELD_ONE = b"\n"


def is_framed(start: bytes) -> bool:
    is_protobuf = _PROTOBUF_START.match(start) and _CONTROL_BYTE.search(start)
    return bool(is_protobuf or _LENGTH_THEN_OTHER.match(start))


def read_frames(stream: IO[bytes]) -> Iterator[Record | BadRecord]:
    """Each export in its JSON form. After a damaged one, where the next starts is unknown."""
    limited = _Limited(stream)
    try:
        while first := stream.read(1):
            if first == _FIELD_ONE:
                yield _decoded(_field_one(limited))
            else:
                length = first + limited.read(3)
                yield _decoded(limited.read(int.from_bytes(length)))
    except BadRecord as problem:
        yield BadRecord(f"{problem}; the rest of the file was not read")


class _Limited:
    def __init__(self, stream: IO[bytes]) -> None:
        self._stream = stream

    def read(self, size: int) -> bytes:
        _check_size(size)
        if len(data := self._stream.read(size)) < size:
            raise BadRecord("is not an OTLP protobuf message: it is cut off")
        return data


def _field_one(stream: _Limited) -> bytes:
    """Each such field is a whole request by itself, so a long file takes the memory of one."""
    from tracekit.formats._readers.otlp.protobuf import next_resource_as_request

    return next_resource_as_request(cast(io.BytesIO, stream))


def _decoded(data: bytes) -> Record:
    if data.startswith(_ZSTD):
        try:
            data = zstd.ZstdFile(io.BytesIO(data)).read(MAX_RECORD_BYTES + 1)
        except (zstd.ZstdError, EOFError) as problem:
            raise BadRecord(f"is damaged zstd ({problem})") from None
        _check_size(len(data))
    if not data.startswith(b"{"):
        from tracekit.formats._readers.otlp.protobuf import decode_any_signal

        return decode_any_signal(data)
    if not isinstance(export := parse_record(data), dict):
        raise BadRecord("is not a valid JSON object")
    return export


def _check_size(size: int) -> None:
    if size > MAX_RECORD_BYTES:
        raise BadRecord(f"is larger than the limit of {MAX_RECORD_BYTES // 2**20} MiB")
