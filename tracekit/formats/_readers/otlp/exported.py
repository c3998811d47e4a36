"""What the readers of tracing back ends' exports share: they all make the events that OTLP does."""

import json
from collections.abc import Callable, Iterable, Iterator
from datetime import UTC, datetime, timedelta
from typing import Any

from tracekit.formats._io.blocks import BadRecord, Record
from tracekit.formats._io.json_text import parse_record
from tracekit.formats._readers.otlp.events import MALFORMED, log_event

# A yes under another name, such as "toxicity", may be good or bad.
_VERDICT_NAMES = {
    *("pass", "passed", "success", "successful", "task_success", "resolved"),
    *("correct", "correctness", "is_correct", "accuracy", "exact_match"),
}
_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
_OURS = "tracekit."


def each_alone(
    records: Iterable[Record], noun: str, mapper: Callable[[Record], Iterable[Record | BadRecord]]
) -> Iterator[Record | BadRecord]:
    """A record that cannot be mapped costs only itself."""
    for record in records:
        try:
            yield from list(mapper(record))
        except MALFORMED as problem:
            cause = f"it lacks {problem}" if isinstance(problem, KeyError) else problem
            yield BadRecord(f"holds {noun} that cannot be read: {cause}", record)


def listed(document: Record, *keys: str) -> list[Record]:
    """The records in a page of an API's answers, or else the document as the one record."""
    pages = (document.get(key) for key in keys)
    return next((page for page in pages if isinstance(page, list)), [document])


def nanoseconds(time: Any) -> int:
    """Of ISO 8601, which is in UTC unless it says otherwise, or of milliseconds since 1970."""
    if not time:
        return 0
    if isinstance(time, int | float):
        return round(time * 1000) * 1000
    instant = time if isinstance(time, datetime) else datetime.fromisoformat(time)
    since = instant.replace(tzinfo=instant.tzinfo or UTC) - _EPOCH
    return since // timedelta(microseconds=1) * 1000


def parsed(value: Any) -> Any:
    """Exports often hold JSON as text."""
    if isinstance(value, str) and value.startswith(("{", "[", '"')):
        inner = parse_record(value)
        return value if inner is None else inner
    return value


def as_record(value: Any) -> Record:
    return found if isinstance(found := parsed(value), dict) else {}


def as_attribute(value: Any) -> str | None:
    if value is None or isinstance(value, str):
        return value
    return json.dumps(value, ensure_ascii=False, default=str)


def stated(fields: Record) -> Record:
    return {key: value for key, value in fields.items() if value not in (None, "")}


def our_attributes(metadata: Record) -> Record:
    """A back end's tags and metadata can name the task, the verdict and the like."""
    return {key: value for key, value in metadata.items() if key.startswith(_OURS)}


def score_event(
    trace_id: str,
    name: str,
    value: Any,
    *,
    chosen: str | None,
    span_id: str | None = None,
    reason: str | None = None,
    time_ns: int = 0,
) -> Record:
    """A score, as OpenTelemetry reports an evaluation. `chosen` is the scorer that is to decide."""
    if isinstance(value, str) and value.lower() in ("yes", "no", "true", "false"):
        value = value.lower() in ("yes", "true")
    is_number = isinstance(value, int | float)
    label = value if isinstance(value, str) else None
    is_verdict = isinstance(value, bool) and name.lower() in _VERDICT_NAMES
    if is_number and span_id is None and (name == chosen if chosen else is_verdict):
        label = "pass" if value >= 1 else "fail"
    fields = {
        "gen_ai.evaluation.name": name,
        "gen_ai.evaluation.score.value": float(value) if is_number else None,
        "gen_ai.evaluation.score.label": label,
        "gen_ai.evaluation.explanation": reason,
    }
    payload = {"name": "gen_ai.evaluation.result", "attributes": stated(fields)}
    return log_event(trace_id, span_id, time_ns, payload)
