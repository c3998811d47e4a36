"""Which of two readings of a run is the newer, and so has the last word where they differ."""

from collections import Counter
from collections.abc import Iterator
from typing import Any

from tracekit._ingest.merging.reading import Reading, content


def by_age(one: Reading, other: Reading) -> tuple[Reading, Reading]:
    """The older, then the newer. What the logs say counts for more than their files' times."""
    for mine, theirs in _evidence(one, other):
        if mine is not None and theirs is not None and mine != theirs:
            return (one, other) if mine < theirs else (other, one)
    return one, other


def _evidence(one: Reading, other: Reading) -> Iterator[tuple[Any, Any]]:
    yield _last_time(one), _last_time(other)
    yield _has_ended(one), _has_ended(other)
    yield _graded_at(one), _graded_at(other)
    # What an older reader counted says nothing about the log.
    if one.root.version == other.root.version:
        yield _is_longer(one, other), _is_longer(other, one)
    yield not one.is_outdated, not other.is_outdated
    if one.source != other.source:
        yield _graded_at(one) or one.modified, _graded_at(other) or other.modified
    yield one.modified, other.modified
    yield one.place, other.place


def _last_time(reading: Reading) -> int | None:
    """A judge may be called long after the run, and a reading with no agent lacks its steps."""
    events = reading.events()
    if not any(event.type == "agent_start" for event in events):
        return None
    times = (each.at for each in events if each.type not in ("grade", "side_llm_call"))
    return max(filter(None, times), default=None)


def _has_ended(reading: Reading) -> bool:
    return all(each.payload.get("why") != "unfinished" for each in reading.summarised("ending"))


def _graded_at(reading: Reading) -> int | None:
    """In nanoseconds, like a file's time."""
    return max((each.at * 1000 for each in reading.summarised("grade") if each.at), default=None)


def _is_longer(reading: Reading, other: Reading) -> bool:
    calls, others = reading.calls, other.calls
    if not 0 < len(others) < len(calls):
        return False
    if all(call.source_id for call in calls + others):
        return {call.source_id for call in others} <= {call.source_id for call in calls}
    # A file that is written anew with other replies holds a new attempt, however short.
    is_part = Counter(map(content, others)) <= Counter(map(content, calls))
    return is_part or reading.source != other.source
