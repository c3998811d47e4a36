"""Jaeger's JSON, as its UI downloads it and its API answers, turned back into OTLP's terms."""

from collections.abc import Iterator
from functools import partial

from tracekit.formats import Bulk, Format, Log
from tracekit.formats.fields import Record, listed, stated
from tracekit.formats.spans import Mapped, each_alone, map_records, span_event

_BULK = Bulk(holders={"data"}, lists={"spans"}, page="data")


def _recognises(log: Log) -> bool:
    trace = next(iter(listed(log.first, "data")), None)
    if not isinstance(trace, dict) or not isinstance(spans := trace.get("spans"), list):
        return False
    return "traceID" in trace or any(isinstance(span, dict) and "spanID" in span for span in spans)


def _events(document: Record) -> Iterator[Mapped]:
    return each_alone(listed(document, "data"), "a trace", _trace)


def _trace(trace: Record) -> Iterator[Mapped]:
    return each_alone(trace["spans"], "a span", partial(_span, trace.get("processes") or {}))


def _span(processes: Record, span: Record) -> Iterator[Record]:
    trace_id = _id(span["traceID"], 32)
    process = span.get("process") or processes.get(span.get("processID", "")) or {}
    tags = _tags(span.get("tags"))
    references = [
        (each["refType"] != "CHILD_OF", _id(each["traceID"], 32), _id(each["spanID"], 16))
        for each in span.get("references") or []
    ]
    # The first that is a parent, or else the first that it follows from.
    inside = sorted((each for each in references if each[1] == trace_id), key=lambda each: each[0])
    parent = inside[0][2] if inside else _id(span.get("parentSpanID") or "0", 16)
    failed = tags.get("error") in (True, "true") and tags.pop("error")
    scope = {
        field: tags.pop(f"otel.scope.{field}", None) or tags.pop(f"otel.library.{field}", None)
        for field in ("name", "version")
    }
    start = int(span["startTime"]) * 1000
    payload = {
        "name": span.get("operationName"),
        "kind": tags.pop("span.kind", "internal").upper(),
        "end_time_ns": start + int(span.get("duration") or 0) * 1000,
        "status": tags.pop("otel.status_code", "ERROR" if failed else "UNSET"),
        "status_message": tags.pop("otel.status_description", None),
        "attributes": tags,
        "events": list(map(_span_event, span.get("logs") or [])),
        "links": [
            {"trace_id": linked_trace, "span_id": linked, "attributes": {}}
            for _, linked_trace, linked in references
            if linked != parent
        ],
        "resource": stated({"service.name": process.get("serviceName")})
        | _tags(process.get("tags")),
        "scope": stated(scope),
    }
    parent_id = parent if parent.strip("0") else None
    yield span_event(trace_id, _id(span["spanID"], 16), parent_id, start, payload)


def _span_event(entry: Record) -> Record:
    fields = _tags(entry.get("fields"))
    name = fields.pop("event", "")
    return {"name": name, "time_ns": int(entry.get("timestamp") or 0) * 1000, "attributes": fields}


def _tags(tags: list[Record] | None) -> Record:
    """A number that JavaScript cannot hold comes as text."""
    return {
        tag["key"]: int(tag["value"]) if tag.get("type") == "int64" else tag.get("value")
        for tag in tags or []
    }


def _id(text: str, digits: int) -> str:
    """Jaeger leaves out leading zeros."""
    return text.lower().zfill(digits)


FORMAT = Format(
    "jaeger",
    "Jaeger's JSON traces",
    _recognises,
    lambda log, runs: map_records(log, runs, log.records(_BULK), _events),
)
