"""Each span or log record of an OTLP export becomes one event, whatever its neighbours are.

Both encodings map to the same text, so one that is sent again in the other is no conflict.
What the attributes mean is left to queries/structure/spans/.
"""

from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import dataclass

from tracekit.formats import BadRecord
from tracekit.formats._readers.otlp.values import (
    attributes,
    enum_name,
    hex_id,
    plain_value,
    present,
)
from tracekit.formats.fields import Record, field
from tracekit.formats.spans import MALFORMED, log_event, span_event, why_malformed

SPAN_KINDS = ("UNSPECIFIED", "INTERNAL", "SERVER", "CLIENT", "PRODUCER", "CONSUMER")
STATUSES = ("UNSET", "OK", "ERROR")
_SAYS_IF_REMOTE = 0x100
_PARENT_IS_REMOTE = 0x200

Mapper = Callable[[Record, Record], Record | None]


@dataclass(frozen=True)
class Signal:
    """Traces or logs: records in scopes in resources. Of several keys, the later are older."""

    name: str
    noun: str
    resource_keys: tuple[str, ...]
    scope_keys: tuple[str, ...]
    records_key: str
    new_mapper: Callable[[], Mapper]

    @property
    def key(self) -> str:
        return self.resource_keys[0]

    def is_in(self, export: Record) -> bool:
        return any(key in export for key in self.resource_keys)

    def decode_protobuf(self, data: bytes) -> Record:
        from tracekit.formats._readers.otlp.protobuf import decode_protobuf

        return decode_protobuf(data, self)

    def events(self, export: Record) -> Iterator[Record | BadRecord | None]:
        """None stands for a log record that is part of no trace."""
        to_event = self.new_mapper()
        try:
            for record, context in self._records(export):
                try:
                    yield to_event(record, context)
                except MALFORMED as problem:
                    reason = (
                        f"holds a {self.noun} that is not valid OTLP: it {why_malformed(problem)}"
                    )
                    yield BadRecord(reason, record)
        except MALFORMED as problem:
            reason = f"is not shaped like an OTLP {self.name} export: it {why_malformed(problem)}"
            raise BadRecord(reason) from None

    def _records(self, export: Record) -> Iterator[tuple[Record, Record]]:
        for group in _first_list(export, self.resource_keys):
            resource = attributes(field(group, "resource", {}).get("attributes"))
            for scoped in _first_list(group, self.scope_keys):
                scope = field(scoped, "scope") or field(scoped, "instrumentationLibrary", {})
                scope = {
                    "name": scope.get("name"),
                    "version": scope.get("version"),
                    "attributes": attributes(scope.get("attributes")),
                }
                context = {"resource": resource, "scope": present(scope)}
                for record in field(scoped, self.records_key, []):
                    yield record, context


def _first_list(message: Record, keys: tuple[str, ...]) -> list[Record]:
    """A sender in between versions fills both the old field and the new one."""
    return next(filter(None, (field(message, key) for key in keys)), [])


def _span(span: Record, context: Record) -> Record:
    trace_id, span_id = hex_id(field(span, "traceId"), 16), hex_id(field(span, "spanId"), 8)
    if not trace_id or not span_id:
        raise BadRecord("has no traceId or no spanId")
    status = span.get("status") or {}
    payload = {
        "name": span.get("name"),
        "kind": enum_name(span.get("kind") or 0, SPAN_KINDS),
        "end_time_ns": int(field(span, "endTimeUnixNano", 0)),
        "status": enum_name(status.get("code") or 0, STATUSES),
        "status_message": status.get("message"),
        "remote_parent": _parent_is_remote(int(span.get("flags") or 0)),
        "trace_state": field(span, "traceState"),
        "attributes": attributes(span.get("attributes")),
    }
    if events := span.get("events"):
        payload["events"] = list(map(_span_event, events))
    if links := span.get("links"):
        payload["links"] = list(map(_link, links))
    parent_id = hex_id(field(span, "parentSpanId"), 8)
    start = int(field(span, "startTimeUnixNano", 0))
    return span_event(trace_id, span_id, parent_id, start, payload | context)


def _span_event(event: Record) -> Record:
    return {
        "name": event.get("name", ""),
        "time_ns": int(field(event, "timeUnixNano", 0)),
        "attributes": attributes(event.get("attributes")),
    }


def _link(link: Record) -> Record:
    return {
        "trace_id": hex_id(field(link, "traceId"), 16),
        "span_id": hex_id(field(link, "spanId"), 8),
        "attributes": attributes(link.get("attributes")),
    }


def _parent_is_remote(flags: int) -> bool | None:
    is_stated = flags & (_SAYS_IF_REMOTE | _PARENT_IS_REMOTE)
    return bool(flags & _PARENT_IS_REMOTE) if is_stated else None


class _LogRecords:
    """Maps the log records of one export."""

    def __init__(self) -> None:
        self._at_instant: Counter[tuple[str, str | None, int]] = Counter()

    def __call__(self, record: Record, context: Record) -> Record | None:
        trace_id = hex_id(field(record, "traceId"), 16)
        if not trace_id:
            return None
        span_id = hex_id(field(record, "spanId"), 8)
        observed = int(field(record, "observedTimeUnixNano", 0))
        time = int(field(record, "timeUnixNano", 0)) or observed
        fields = attributes(record.get("attributes"))
        payload = present(
            {
                "name": field(record, "eventName") or fields.get("event.name"),
                "severity": field(record, "severityText"),
                "attributes": fields,
                **context,
            }
        )
        if (body := plain_value(record.get("body"))) is not None:
            payload["body"] = body
        # With a coarse clock, only their places tell the order of a call's messages, and that
        # the same words were said twice.
        place = self._at_instant[trace_id, span_id, time]
        self._at_instant[trace_id, span_id, time] += 1
        return log_event(trace_id, span_id, time, payload, place)


TRACES = Signal(
    name="trace",
    noun="span",
    # `batches` is Tempo's name for them.
    resource_keys=("resourceSpans", "resource_spans", "batches"),
    scope_keys=("scopeSpans", "instrumentationLibrarySpans"),
    records_key="spans",
    new_mapper=lambda: _span,
)
LOGS = Signal(
    name="log",
    noun="log record",
    resource_keys=("resourceLogs", "resource_logs"),
    scope_keys=("scopeLogs", "instrumentationLibraryLogs"),
    records_key="logRecords",
    new_mapper=_LogRecords,
)
