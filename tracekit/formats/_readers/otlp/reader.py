"""OTLP files, as JSON or protobuf: traces, and the log records that belong to them."""

from collections.abc import Iterator

from tracekit.formats import BadRecord, Bulk, Format, Log, RunBuilder
from tracekit.formats._readers.otlp.events import LOGS, TRACES
from tracekit.formats._readers.otlp.frames import is_framed, read_frames
from tracekit.formats.fields import Record
from tracekit.formats.spans import map_records

# The Collector can write these to the same file.
_OTHER_SIGNALS = {"resourceMetrics", "resource_metrics", "resourceProfiles"}
# Tempo's and Jaeger's APIs put the export under one of these.
_ENVELOPES = ("trace", "result")
_BULK = Bulk(
    holders={
        *_ENVELOPES,
        *TRACES.resource_keys,
        *TRACES.scope_keys,
        *LOGS.resource_keys,
        *LOGS.scope_keys,
        "scope_spans",
        "scope_logs",
    },
    lists={"spans", "logRecords", "log_records"},
)


def _unwrapped(document: Record) -> Record:
    inner = (document.get(key) for key in _ENVELOPES)
    return next((each for each in inner if isinstance(each, dict) and TRACES.is_in(each)), document)


def _recognises(log: Log) -> bool:
    if not log.first:
        return is_framed(log.start)
    export = _unwrapped(log.first)
    if isinstance(batches := export.get("batches"), list):
        # Other tools have batches too.
        return any(isinstance(batch, dict) and "resource" in batch for batch in batches[:1])
    return TRACES.is_in(export) or LOGS.is_in(export) or not _OTHER_SIGNALS.isdisjoint(export)


class _Mapper:
    """Maps the exports of one file, and counts what it leaves out."""

    def __init__(self) -> None:
        self.has_events = False
        self.has_other_signals = False
        self.untraced_logs = 0

    def __call__(self, document: Record) -> Iterator[Record | BadRecord]:
        export = _unwrapped(document)
        signals = [signal for signal in (TRACES, LOGS) if signal.is_in(export)]
        if not _OTHER_SIGNALS.isdisjoint(export):
            self.has_other_signals = True
        elif export and not signals:
            raise BadRecord("has no `resourceSpans`, so it is not an OTLP trace export")
        for signal in signals:
            for event in signal.events(export):
                if event is None:
                    self.untraced_logs += 1
                else:
                    self.has_events = True
                    yield event


def _frames(log: Log) -> Iterator[Record]:
    with log.open() as stream:
        for number, export in enumerate(read_frames(stream), start=1):
            if isinstance(export, BadRecord):
                log.line = number
                log.reject(str(export))
            else:
                yield log.met(export, number)


def _read(log: Log, runs: RunBuilder) -> None:
    mapper = _Mapper()
    map_records(log, runs, _frames(log) if is_framed(log.start) else log.records(_BULK), mapper)
    if count := mapper.untraced_logs:
        log.skip(f"holds log records with no trace id, which belong to no run: {count:,}")
    elif mapper.has_other_signals and not mapper.has_events:
        log.skip("holds OTLP metrics or profiles, and no traces")


FORMAT = Format(
    "otlp",
    "OTLP traces and logs (JSON or protobuf), also from Tempo",
    _recognises,
    _read,
    version=2,
)
