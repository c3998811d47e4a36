"""MLflow's traces as JSON. Their spans have the attributes that MLflow sends over OTLP."""

from collections.abc import Iterator
from functools import partial
from typing import Any

from tracekit.formats import BadRecord, Bulk, Format, Log, RunBuilder
from tracekit.formats._readers.otlp.events import SPAN_KINDS, STATUSES
from tracekit.formats._readers.otlp.values import attributes, enum_name, hex_id
from tracekit.formats.fields import Record, as_record, listed, parsed
from tracekit.formats.spans import (
    LeftOut,
    Mapped,
    Score,
    each_alone,
    map_records,
    nanoseconds,
    our_attributes,
    span_event,
)

_BULK = Bulk(holders={"traces", "data"}, lists={"spans"}, page="traces")


def _parts(trace: Record) -> tuple[Record, list[Record]]:
    """What is known of the whole trace, and its spans."""
    # The REST API's answer has the trace as an object, and a data frame's row as text.
    trace = as_record(trace.get("trace")) or trace
    info = as_record(trace.get("info") or trace.get("trace_info")) or trace
    return info, as_record(trace.get("data")).get("spans") or trace.get("spans") or []


def _recognises(log: Log) -> bool:
    first = next(iter(listed(log.first, "traces")), None)
    if not isinstance(first, dict):
        return False
    info, spans = _parts(first)
    span = spans[0] if isinstance(spans, list) and spans else None
    is_info = (
        "trace_location" in info or {"request_id", "experiment_id", "timestamp_ms"} <= info.keys()
    )
    return is_info or (
        isinstance(span, dict) and "mlflow.traceRequestId" in str(span.get("attributes"))
    )


def _events(document: Record) -> Iterator[Mapped]:
    return each_alone(listed(document, "traces"), "a trace", _trace)


def _trace(trace: Record) -> Iterator[Mapped]:
    info, spans = _parts(trace)
    tags = as_record(info.get("trace_metadata")) | as_record(info.get("tags"))
    events = list(each_alone(spans, "a span", partial(_span, our_attributes(tags))))
    if not events:
        yield LeftOut("lists MLflow traces without their spans, so export those too")
    yield from events
    read = [event for event in events if isinstance(event, dict)]
    # A score is of the whole run if it names no span, or a root.
    inner = {event["event_id"] for event in read if event["parent_event_id"]}
    if read:
        score = partial(_score, read[0]["metadata"]["run_id"], inner)
        yield from each_alone(info.get("assessments") or [], "an assessment", score)


def _score(trace_id: str, inner: set[str], assessment: Record) -> Iterator[Score]:
    value = (assessment.get("feedback") or {}).get("value")
    # One that a person has overridden stays, marked as not valid.
    if value is not None and assessment.get("valid", True):
        span_id = assessment.get("span_id")
        yield Score(
            trace_id,
            assessment["assessment_name"],
            value,
            span_id=span_id if span_id in inner else None,
            reason=assessment.get("rationale"),
            time_ns=nanoseconds(assessment.get("create_time")),
        )


def _span(on_root: Record, span: Record) -> Iterator[Record]:
    # MLflow 2 has the ids in `context`, and shorter names for the rest.
    ids = span.get("context") or span
    trace_id, span_id = _id(ids["trace_id"], 16), _id(ids["span_id"], 8)
    if not trace_id or not span_id:
        raise BadRecord("has no trace_id or no span_id")
    parent_id = _id(span.get("parent_span_id") or span.get("parent_id"), 8)
    status = as_record(span.get("status"))
    payload = {
        "name": span.get("name"),
        "kind": enum_name(span.get("kind") or 1, SPAN_KINDS),
        "end_time_ns": _time(span, "end_time"),
        "status": enum_name(status.get("code") or span.get("status_code") or 0, STATUSES),
        "status_message": status.get("message") or span.get("status_message"),
        "attributes": _attributes(span) | ({} if parent_id else on_root),
        "events": [
            {
                "name": event.get("name", ""),
                "time_ns": _time(event, "time") or _time(event, "timestamp"),
                "attributes": _attributes(event),
            }
            for event in span.get("events") or []
        ],
    }
    yield span_event(trace_id, span_id, parent_id, _time(span, "start_time"), payload)


def _attributes(holder: Record) -> Record:
    """MLflow encodes every value as JSON. Its own keys are read so; the others must be plain."""
    fields = holder.get("attributes") or {}
    if isinstance(fields, list):
        return attributes(fields)
    return {
        key: parsed(value) if str(value)[:1] == '"' and not key.startswith("mlflow.") else value
        for key, value in fields.items()
    }


def _time(holder: Record, name: str) -> int:
    return int(holder.get(f"{name}_unix_nano") or holder.get(name) or 0)


def _id(text: Any, size: int) -> str | None:
    """Hex after "0x" or "tr-", perhaps at the end of a location, or else base64."""
    if text and text.startswith("trace:/"):
        text = text.rpartition("/")[2]
    if text and len(text) > 2 * size:
        text = text.removeprefix("0x").removeprefix("tr-")
    return hex_id(text, size)


def _read(log: Log, runs: RunBuilder) -> None:
    map_records(log, runs, log.records(_BULK), _events)


FORMAT = Format("mlflow", "MLflow's traces as JSON", _recognises, _read)
