"""OTLP traces, in JSON and protobuf. Each span becomes one event, whatever its neighbours are.

Both encodings map to the same text, so a span sent again in the other one is no conflict.
What the attributes mean is left to queries/spans/.
"""

import base64
import binascii
import re
import struct
from collections.abc import Iterator
from typing import IO, Any

from tracekit._readers.blocks import MAX_RECORD_BYTES, BadRecord, Item, Reader, Record, Reject
from tracekit._readers.mapping import map_record, map_records
from tracekit.errors import missing_extra

_HEX = re.compile(r"[0-9a-fA-F]+")
_CAMEL_HUMP = re.compile(r"(?=[A-Z])")
_KINDS = ("UNSPECIFIED", "INTERNAL", "SERVER", "CLIENT", "PRODUCER", "CONSUMER")
_STATUSES = ("UNSET", "OK", "ERROR")
_PARENT_IS_REMOTE = 0x200
_SNAKE_CASE: dict[str, str] = {}
_MALFORMED = (AttributeError, TypeError, ValueError, KeyError, IndexError, OverflowError)
# Field 1 of the request, its length, then field 1 or 2 of ResourceSpans. The Collector's file
# exporter puts four bytes of length before each request.
_PROTOBUF_START = re.compile(rb"(?s)([\x00-\x03]...)?\n[\x80-\xff]{0,4}[\x01-\x7f][\n\x12]")
_CONTROL_BYTE = re.compile(rb"[\x01-\x08\x0e-\x1f]")


def _get(message: Record, key: str, default: Any = None) -> Any:
    """Protobuf's JSON mapping allows a field's own snake_case name too."""
    value = message.get(key)
    if value is None:
        if key not in _SNAKE_CASE:
            _SNAKE_CASE[key] = _CAMEL_HUMP.sub("_", key).lower()
        value = message.get(_SNAKE_CASE[key])
    return default if value is None else value


def _value(any_value: Record | None) -> Any:
    for key, value in (any_value or {}).items():
        kind = key[:3]
        if kind == "int":
            return int(value)
        if kind == "dou":
            return float(value)
        if kind == "arr":
            return [_value(each) for each in value.get("values") or []]
        if kind == "kvl":
            return _attributes(value.get("values"))
        return value
    return None


def _attributes(pairs: list[Record] | None) -> Record:
    return {pair.get("key", ""): _value(pair.get("value")) for pair in pairs or []}


def _id(text: str | None, size: int) -> str | None:
    """OTLP/JSON writes ids in hex; protobuf's own JSON mapping writes them in base64."""
    if not text:
        return None
    if len(text) != 2 * size or not _HEX.fullmatch(text):
        try:
            decoded = base64.b64decode(text, validate=True)
        except binascii.Error:
            decoded = b""
        if len(decoded) != size:
            raise ValueError(f"the id {text[:40]!r} is not {2 * size} hex digits")
        text = decoded.hex()
    return text.lower() if text.strip("0") else None


def _enum(value: int | str, names: tuple[str, ...]) -> str:
    if isinstance(value, int) or value.isdigit():
        return names[int(value)] if int(value) < len(names) else str(value)
    return value.rpartition("_")[2].upper()


def _present(fields: Record) -> Record:
    return {key: value for key, value in fields.items() if value}


def _event(span: Record, context: Record) -> Record:
    trace_id, span_id = _id(_get(span, "traceId"), 16), _id(_get(span, "spanId"), 8)
    if not trace_id or not span_id:
        raise ValueError("it has no traceId or no spanId")
    start = int(_get(span, "startTimeUnixNano", 0))
    status = span.get("status") or {}
    payload = {
        "name": span.get("name"),
        "kind": _enum(span.get("kind") or 0, _KINDS),
        "end_time_ns": int(_get(span, "endTimeUnixNano", 0)),
        "status": _enum(status.get("code") or 0, _STATUSES),
        "status_message": status.get("message"),
        "remote_parent": bool(int(span.get("flags") or 0) & _PARENT_IS_REMOTE),
        "trace_state": _get(span, "traceState"),
        "attributes": _attributes(span.get("attributes")),
        "events": [
            {
                "name": event.get("name", ""),
                "time_ns": int(_get(event, "timeUnixNano", 0)),
                "attributes": _attributes(event.get("attributes")),
            }
            for event in span.get("events") or []
        ],
        "links": [
            {
                "trace_id": _id(_get(link, "traceId"), 16),
                "span_id": _id(_get(link, "spanId"), 8),
                "attributes": _attributes(link.get("attributes")),
            }
            for link in span.get("links") or []
        ],
    }
    return {
        "event_id": span_id,
        "parent_event_id": _id(_get(span, "parentSpanId"), 8),
        "event_type": "span",
        "timestamp": f"{start // 10**9}.{start // 1000 % 10**6:06}" if start else None,
        "payload": _present(payload | context),
        # The nanoseconds that a timestamp cannot hold still order the spans.
        "metadata": {"run_id": trace_id, "seq": start % 1000},
    }


def span_events(request: Record) -> Iterator[Record | BadRecord]:
    """The events of an ExportTraceServiceRequest in its JSON form."""
    if not READER.recognises(request):
        # The Collector can write logs and metrics to the same file.
        if request and not {"resourceLogs", "resourceMetrics"} & request.keys():
            raise BadRecord("has no `resourceSpans`, so it is not an OTLP trace export")
        return
    try:
        for resource_spans in _get(request, "resourceSpans", []):
            resource = _attributes(_get(resource_spans, "resource", {}).get("attributes"))
            for scope_spans in _get(resource_spans, "scopeSpans", []):
                scope = _get(scope_spans, "scope", {})
                scope = {
                    "name": scope.get("name"),
                    "version": scope.get("version"),
                    "attributes": _attributes(scope.get("attributes")),
                }
                context = {"resource": resource, "scope": _present(scope)}
                for span in _get(scope_spans, "spans", []):
                    try:
                        yield _event(span, context)
                    except _MALFORMED as problem:
                        yield BadRecord(f"holds a span that is not valid OTLP: {problem}", span)
    except _MALFORMED as problem:
        raise BadRecord(f"is not shaped like an OTLP trace export: {problem}") from None


def is_protobuf(head: bytes) -> bool:
    return bool(_PROTOBUF_START.match(head) and _CONTROL_BYTE.search(head))


def decode_protobuf(data: bytes) -> Record:
    """An ExportTraceServiceRequest in its JSON form."""
    try:
        from google.protobuf.json_format import MessageToDict
        from google.protobuf.message import DecodeError
        from opentelemetry.proto.trace.v1.trace_pb2 import TracesData
    except ImportError:
        raise missing_extra("otel", "Reading OTLP protobuf") from None
    try:
        request: Record = MessageToDict(TracesData.FromString(data), use_integers_for_enums=True)
    except DecodeError as problem:
        raise BadRecord(f"is not an OTLP protobuf message: {problem}") from None
    return request


def read_protobuf(stream: IO[bytes]) -> Iterator[Item]:
    for number, (size, prefix) in enumerate(_protobuf_frames(stream), start=1):
        try:
            if size > MAX_RECORD_BYTES:
                raise BadRecord(f"is larger than the limit of {MAX_RECORD_BYTES // 2**20} MiB")
            request = decode_protobuf(prefix + stream.read(size))
        except BadRecord as problem:
            yield Reject(number, f"{problem}; the rest of the file was not read")
            return
        yield from map_record(request, number, span_events)


def _protobuf_frames(stream: IO[bytes]) -> Iterator[tuple[int, bytes]]:
    """The size of each message still to be read, and the bytes of it already read."""
    while prefix := stream.read(1):
        if prefix != b"\n":
            yield struct.unpack(">I", (prefix + stream.read(3)).ljust(4, b"\xff"))[0], b""
            continue
        # Each ResourceSpans field is a whole request by itself, so a long file needs no more
        # memory than its largest one.
        size = 0
        for shift in range(0, 70, 7):
            byte = stream.read(1)
            prefix += byte
            size |= (int.from_bytes(byte) & 0x7F) << shift
            if byte < b"\x80":
                break
        yield size, prefix


READER = Reader(
    name="otlp",
    description="OTLP traces (JSON or protobuf)",
    recognises=lambda record: "resourceSpans" in record or "resource_spans" in record,
    to_events=lambda items: map_records(items, span_events),
)
