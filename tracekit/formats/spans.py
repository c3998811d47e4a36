"""For formats whose records hold spans. They all make the events that OTLP does."""

import hashlib
import json
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator
from dataclasses import KW_ONLY, dataclass
from datetime import UTC, datetime, timedelta
from typing import Any

from tracekit.formats import BadRecord, Log, RunBuilder
from tracekit.formats._io.faults import why_malformed
from tracekit.formats.fields import Record, as_text, stated

__all__ = [
    "MALFORMED",
    "LeftOut",
    "Mapped",
    "Score",
    "as_attribute",
    "each_alone",
    "log_event",
    "map_records",
    "nanoseconds",
    "our_attributes",
    "span_event",
    "why_malformed",
]

# A yes under another name, such as "toxicity", may be good or bad.
_VERDICT_NAMES = {
    *("pass", "passed", "success", "successful", "task_success", "resolved"),
    *("correct", "correctness", "is_correct", "accuracy", "exact_match"),
}
_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
_OURS = "tracekit."
MALFORMED = (
    BadRecord,
    AttributeError,
    TypeError,
    ValueError,
    LookupError,
    OverflowError,
    RecursionError,
)


@dataclass
class Score:
    """A back end's score of a trace, or of one of its spans."""

    trace_id: str
    name: str
    value: Any
    _: KW_ONLY
    span_id: str | None = None
    reason: str | None = None
    time_ns: int = 0

    def __post_init__(self) -> None:
        self.name = as_text(self.name)
        if isinstance(self.value, str) and self.value.lower() in ("yes", "no", "true", "false"):
            self.value = self.value.lower() in ("yes", "true")
        self._number = float(self.value) if isinstance(self.value, int | float) else None

    def _event(self, chosen: str | None, ratings: set[str]) -> Record:
        """As OpenTelemetry reports an evaluation. `chosen` is the scorer that is to decide."""
        label = self.value if isinstance(self.value, str) else None
        is_verdict = isinstance(self.value, bool) and self.name.lower() in _VERDICT_NAMES
        may_decide = self.name == chosen if chosen else is_verdict
        if self._number is not None and may_decide and self.name not in ratings:
            label = "pass" if self._number == 1 else "fail"
        fields = {
            "gen_ai.evaluation.name": self.name,
            "gen_ai.evaluation.score.value": self._number,
            "gen_ai.evaluation.score.label": label,
            "gen_ai.evaluation.explanation": self.reason,
        }
        payload = {"name": "gen_ai.evaluation.result", "attributes": stated(fields)}
        return log_event(self.trace_id, self.span_id, self.time_ns, payload)


@dataclass(frozen=True)
class LeftOut:
    """A part that is no fault, and cannot be stored. `reason` continues "the file ..."."""

    reason: str


# A mapper raises BadRecord to refuse the whole record, and yields one to refuse a part.
Mapped = Record | Score | LeftOut | BadRecord
Mapper = Callable[[Record], Iterable[Mapped]]


def map_records(log: Log, runs: RunBuilder, records: Iterable[Record], mapper: Mapper) -> None:
    scores: defaultdict[int, list[Score]] = defaultdict(list)
    left_out: Counter[str] = Counter()
    for record in records:
        with log.guard():
            mapped = list(mapper(record))
            runs.events(each for each in mapped if not isinstance(each, Score | LeftOut))
            left_out.update(each.reason for each in mapped if isinstance(each, LeftOut))
            if own := [each for each in mapped if isinstance(each, Score)]:
                scores[log.line] += own
    # Whether a 1 is a pass depends on the scorer's other values, so the scores come last.
    ratings = {each.name for own in scores.values() for each in own if (each._number or 0) > 1}
    for line, own in scores.items():
        log.met(None, line)
        runs.events(each._event(runs.scorer, ratings) for each in own)
    for reason, count in left_out.items():
        log.skip(f"{reason}: {count:,}")


def each_alone(records: Iterable[Record], noun: str, mapper: Mapper) -> Iterator[Mapped]:
    """A record that cannot be mapped costs only itself."""
    for record in records:
        try:
            yield from list(mapper(record))
        except MALFORMED as problem:
            yield BadRecord(
                f"holds {noun} that cannot be read: it {why_malformed(problem)}", record
            )


def nanoseconds(time: Any) -> int:
    """Of ISO 8601, which is in UTC unless it says otherwise, or of milliseconds since 1970."""
    if not time:
        return 0
    if isinstance(time, int | float):
        return round(time * 1000) * 1000
    instant = time if isinstance(time, datetime) else datetime.fromisoformat(time)
    since = instant.replace(tzinfo=instant.tzinfo or UTC) - _EPOCH
    return since // timedelta(microseconds=1) * 1000


def as_attribute(value: Any) -> str | None:
    if value is None or isinstance(value, str):
        return value
    return json.dumps(value, ensure_ascii=False, default=str)


def our_attributes(metadata: Record) -> Record:
    """A back end's tags and metadata can name the task, the verdict and the like."""
    return {key: value for key, value in metadata.items() if key.startswith(_OURS)}


def span_event(
    trace_id: str, span_id: str, parent_id: str | None, start_ns: int, payload: Record
) -> Record:
    return {
        "event_id": span_id,
        "parent_event_id": parent_id,
        "event_type": "span",
        "timestamp": _timestamp(start_ns),
        "payload": {
            key: value
            for key, value in payload.items()
            # False says that the parent is this process's own, and so will arrive.
            if value or (key == "remote_parent" and value is False and parent_id)
        },
        # The nanoseconds that a timestamp cannot hold still order the spans.
        "metadata": {"run_id": trace_id, "seq": start_ns % 1000},
    }


def log_event(
    trace_id: str, span_id: str | None, time_ns: int, payload: Record, place: int = 0
) -> Record:
    """A log record has no id, so its content gives it one, which a resend has too."""
    identity = json.dumps([span_id, time_ns, place, payload], sort_keys=True).encode()
    return {
        "event_id": f"log-{hashlib.blake2b(identity, digest_size=10).hexdigest()}",
        "parent_event_id": span_id,
        "event_type": "log",
        "timestamp": _timestamp(time_ns),
        "payload": payload,
        "metadata": {"run_id": trace_id, "seq": time_ns % 1000 + place},
    }


def _timestamp(ns: int) -> str | None:
    return f"{ns // 10**9}.{ns // 1000 % 10**6:06}" if ns else None
