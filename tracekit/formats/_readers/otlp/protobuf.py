"""OTLP's protobuf encoding, decoded into its JSON form. MessageToDict takes five times as long."""

import base64
import io
from collections.abc import Callable, Iterator
from contextlib import suppress
from typing import Any

from tracekit.errors import missing_extra
from tracekit.formats import BadRecord
from tracekit.formats._readers.otlp.events import TRACES, Signal
from tracekit.formats._readers.otlp.values import PlainAttributes, json_number
from tracekit.formats.fields import Record

try:
    from google.protobuf.empty_pb2 import Empty
    from google.protobuf.message import DecodeError
    from google.protobuf.proto import parse_length_prefixed
    from google.protobuf.wrappers_pb2 import BytesValue
    from opentelemetry.proto.logs.v1.logs_pb2 import LogsData
    from opentelemetry.proto.metrics.v1.metrics_pb2 import MetricsData
    from opentelemetry.proto.trace.v1.trace_pb2 import TracesData
except ImportError:
    raise missing_extra("otel", "Reading OTLP protobuf") from None


def decode_protobuf(data: bytes, signal: Signal) -> Record:
    try:
        if signal is TRACES:
            return _decoded_traces(TracesData.FromString(data))
        return _decoded_logs(LogsData.FromString(data))
    except DecodeError as problem:
        raise BadRecord(f"is not an OTLP protobuf message: {problem}") from None


def decode_any_signal(data: bytes) -> Record:
    """Nothing in a file says which signal a message holds, but only the right one has times."""
    with suppress(DecodeError):
        traces = TracesData.FromString(data)
        spans = _leaves(traces.resource_spans, "scope_spans", "spans")
        if any(span.start_time_unix_nano for span in spans):
            return _decoded_traces(traces)
    with suppress(DecodeError):
        logs = LogsData.FromString(data)
        records = _leaves(logs.resource_logs, "scope_logs", "log_records")
        if any(record.time_unix_nano or record.observed_time_unix_nano for record in records):
            return _decoded_logs(logs)
    with suppress(DecodeError):
        metrics = _leaves(MetricsData.FromString(data).resource_metrics, "scope_metrics", "metrics")
        if any(metric.name and metric.WhichOneof("data") for metric in metrics):
            return {"resourceMetrics": []}
    return decode_protobuf(data, TRACES)


def next_resource_as_request(stream: io.BytesIO) -> bytes:
    """Reads one field of a request, whose tag has been taken, without knowing its signal."""
    try:
        # Empty keeps every field as it came, and BytesValue writes them as field 1 again.
        resource = parse_length_prefixed(Empty, stream)
    except DecodeError as problem:
        raise BadRecord(f"is not an OTLP protobuf message: {problem}") from None
    return bytes(BytesValue(value=resource.SerializeToString()).SerializeToString())


def _leaves(groups: Any, scopes: str, records: str) -> Iterator[Any]:
    for group in groups:
        for scoped in getattr(group, scopes):
            yield from getattr(scoped, records)


def _decoded_traces(message: Any) -> Record:
    return {"resourceSpans": _groups(message.resource_spans, "scope_spans", "spans", _decoded_span)}


def _decoded_logs(message: Any) -> Record:
    groups = _groups(message.resource_logs, "scope_logs", "log_records", _decoded_log_record)
    return {"resourceLogs": groups}


def _groups(
    groups: Any, scopes: str, records: str, decode: Callable[[Any], Record]
) -> list[Record]:
    return [
        {
            "resource": {"attributes": _plain(group.resource.attributes)},
            scopes: [
                {
                    "scope": {
                        "name": scoped.scope.name,
                        "version": scoped.scope.version,
                        "attributes": _plain(scoped.scope.attributes),
                    },
                    records: list(map(decode, getattr(scoped, records))),
                }
                for scoped in getattr(group, scopes)
            ],
        }
        for group in groups
    ]


def _decoded_log_record(record: Any) -> Record:
    return {
        "traceId": record.trace_id.hex(),
        "spanId": record.span_id.hex(),
        "timeUnixNano": record.time_unix_nano,
        "observedTimeUnixNano": record.observed_time_unix_nano,
        "eventName": record.event_name,
        "severityText": record.severity_text,
        "attributes": _plain(record.attributes),
        "body": {"plainValue": _plain_value(record.body)},
    }


def _decoded_span(span: Any) -> Record:
    status = span.status
    decoded = {
        "traceId": span.trace_id.hex(),
        "spanId": span.span_id.hex(),
        "parentSpanId": span.parent_span_id.hex(),
        "traceState": span.trace_state,
        "flags": span.flags,
        "name": span.name,
        "kind": span.kind,
        "startTimeUnixNano": span.start_time_unix_nano,
        "endTimeUnixNano": span.end_time_unix_nano,
        "status": {"code": status.code, "message": status.message},
        "attributes": _plain(span.attributes),
    }
    if events := span.events:
        decoded["events"] = [
            {
                "name": each.name,
                "timeUnixNano": each.time_unix_nano,
                "attributes": _plain(each.attributes),
            }
            for each in events
        ]
    if links := span.links:
        decoded["links"] = [
            {
                "traceId": each.trace_id.hex(),
                "spanId": each.span_id.hex(),
                "attributes": _plain(each.attributes),
            }
            for each in links
        ]
    return decoded


def _plain(pairs: Any) -> PlainAttributes:
    # Most values are text, and asking which field is set costs more than reading one.
    return PlainAttributes(
        {pair.key: pair.value.string_value or _plain_value(pair.value) for pair in pairs}
    )


def _plain_value(value: Any) -> Any:
    match kind := value.WhichOneof("value"):
        case "int_value" | "string_value" | "bool_value":
            return getattr(value, kind)
        case "double_value":
            return json_number(value.double_value)
        case "array_value":
            return list(map(_plain_value, value.array_value.values))
        case "kvlist_value":
            return _plain(value.kvlist_value.values)
        case "bytes_value":
            return base64.b64encode(value.bytes_value).decode()
    return None
