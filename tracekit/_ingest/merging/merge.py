"""Merges readings: the run has every step that any of them has, as the newest tells it."""

import heapq
from collections import defaultdict
from collections.abc import Collection, Iterator
from itertools import count

from tracekit._ingest.merging.matching import Twins
from tracekit._ingest.merging.reading import SUMMARY_TYPES, Event, Reading, calls_in
from tracekit._ingest.merging.recency import by_age
from tracekit._ingest.merging.seams import mend_seams
from tracekit._ingest.merging.summary import Summary
from tracekit.formats.fields import Record

_PROMPTS = ("task_prompt", "prompt", "instruction")


def merged(readings: list[Reading], noted: Collection[str] = ()) -> Reading:
    """Uses the readings up. `noted` has the stored ids that notes refer to."""
    if len(readings) == 1:
        return readings[0]
    # By halves, so that a thousand pieces do not each meet the whole.
    half = len(readings) // 2
    older, newer = by_age(merged(readings[:half], noted), merged(readings[half:], noted))
    own = set(newer.events())
    _merge_into(older, newer)
    _give_ids(newer.events(), own, noted)
    return newer


def _merge_into(older: Reading, newer: Reading) -> None:
    summary = Summary(older, newer)
    twins = Twins(older, newer)
    for reading in (older, newer):
        reading.remove(set(filter(twins.is_single, twins.misread & set(reading.events()))))
    if twins.is_retry:
        older.remove({start for start in older.lanes if twins.is_single(start)})
    only_old, only_new = (set(filter(twins.is_single, each.events())) for each in (older, newer))
    pairs = {old: new for old, new in twins.of.items() if not (old.successor or new.successor)}
    _merge_starts(older, newer, pairs)
    for old, new in pairs.items():
        _complete(new, old)
        old.give_way_to(new)
    _place_workers(older, newer, pairs)
    for start, lane in older.lanes.items():
        start = pairs.get(start, start)
        newer.lanes[start] = _woven(lane, newer.lanes.get(start, []), pairs)
    newer.arrange(newer.events())
    mend_seams(newer, only_old, only_new)
    adds = (any(e.type in ("llm_call", "tool_call") for e in only) for only in (only_old, only_new))
    newer.summary = summary.merged(*adds)
    newer.arrange(newer.events())
    newer.overruled |= older.overruled


def _merge_starts(older: Reading, newer: Reading, pairs: dict[Event, Event]) -> None:
    """A run and its agents began as the reading with their first call says."""
    old, new = older.root, newer.root
    if claims := [*old.payload.get("claims", []), *new.payload.get("claims", [])]:
        new.rewrite(new.payload | {"claims": list(dict.fromkeys(claims))})
    if newer.calls and calls_in(older.lanes[old]) and not calls_in(newer.lanes[new]):
        # Only sub-agents' logs were left.
        new.rewrite(new.payload | old.payload | {"claims": new.payload.get("claims", [])})
    if "forked_at" in older.marks:
        newer.marks.setdefault("forked_at", older.marks["forked_at"])
    if old.version > new.version:
        newer.marks["format"] = older.marks.get("format")
    for start, lane in older.lanes.items():
        first = next(iter(calls_in(lane)), None)
        if start not in pairs or first is None or first in pairs:
            continue
        other = next(iter(calls_in(newer.lanes[pairs[start]])), None)
        if other and first.at and other.at and other.at < first.at:
            continue
        for opener in {start, first.parent or start} & pairs.keys():
            twin, said = pairs[opener], opener.payload
            twin.rewrite(twin.payload | {key: said[key] for key in _PROMPTS if key in said})
            twin.at = opener.at or twin.at


def _complete(new: Event, old: Event) -> None:
    """The newer reader has the last word. One reader's two readings fill each other's gaps."""
    if old.version > new.version:
        new.rewrite(old.payload)
        new.type, new.at, new.version = old.type, old.at, old.version
    elif old.version == new.version and old.type == new.type:
        if old.text != new.text:
            has_grown = new.type == "llm_response" and bool(new.parent and new.parent.source_id)
            new.rewrite(_filled(new.payload, old.payload, has_grown))
        if new.at is None or (new.source_id and old.at and old.at < new.at):
            new.at = old.at
    if old.source_id:
        new.marks.setdefault("source_id", old.source_id)


def _filled(new: Record, old: Record, has_grown: bool) -> Record:
    filled = new | {key: value for key, value in old.items() if key not in new}
    for key in new.keys() & old.keys():
        mine, theirs = new[key], old[key]
        if key in ("labels", "record", "usage"):
            filled[key] = _filled(mine, theirs, has_grown)
        elif key in ("messages", "tool_calls") and all(item in theirs for item in mine):
            filled[key] = theirs
        elif key == "output" and has_grown:
            # A reply is logged while it is being written, with its output so far.
            filled[key] = max(mine, theirs)
    return filled


def _place_workers(older: Reading, newer: Reading, pairs: dict[Event, Event]) -> None:
    """A sub-agent that both have goes under its call, if either reading knows that call."""
    moved = {
        old: new
        for old, new in pairs.items()
        if old.type == "worker_start" and old.is_in("tool_call") and not new.is_in("tool_call")
    }
    for old, new in moved.items():
        new.parent = old.parent
        new.rewrite(new.payload | old.payload)
    gone = set(moved.values())
    for lane in newer.lanes.values():
        lane[:] = [event for event in lane if event not in gone]
    for lane in older.lanes.values():
        placed = (moved.get(event, event) for event in lane)
        lane[:] = [each for each in placed if each.type != "worker_start" or each not in pairs]


def _woven(old: list[Event], new: list[Event], pairs: dict[Event, Event]) -> list[Event]:
    """Between two events that both lanes have, those that only one has go by their times."""
    shared = {pairs[event] for event in old if event in pairs}
    places = {event: place for place, event in enumerate(new)}
    gaps: defaultdict[int, tuple[list[Event], list[Event]]] = defaultdict(lambda: ([], []))
    after = -1
    for event in old:
        if event in pairs:
            after = max(after, places.get(pairs[event], -1))
        else:
            gaps[after][0].append(event)
    after = -1
    for place, event in enumerate(new):
        if event in shared:
            after = place
        else:
            gaps[after][1].append(event)
    woven = []
    for after in [-1, *sorted(places[event] for event in shared if event in places)]:
        woven += new[after : after + 1] if after >= 0 else []
        timed = heapq.merge(*map(_timed, gaps.get(after, ())), key=lambda each: each[0])
        woven += [event for _, event in timed]
    return woven


def _timed(events: list[Event]) -> Iterator[tuple[int, Event]]:
    time = 0
    for event in events:
        time = max(time, event.at or 0)
        yield time, event


def _give_ids(events: list[Event], of_newer: set[Event], noted: Collection[str]) -> None:
    """A step keeps its stored id. An ending, which moves on as the run grows, may give it up."""

    def is_pinned(event: Event) -> bool:
        moves_on = event.is_end or event.type in (*SUMMARY_TYPES, "messages")
        return event.stored_id is not None and (not moves_on or event.stored_id in noted)

    taken: set[str] = set()
    numbers: defaultdict[str, Iterator[int]] = defaultdict(lambda: count(2))
    for event in sorted(events, key=lambda e: (not is_pinned(e), e not in of_newer)):
        event.id = event.stored_id if event.stored_id and is_pinned(event) else event.id
        stem = event.id.partition("-")[0]
        while event.id in taken:
            event.id = f"{stem}-{next(numbers[stem])}"
        taken.add(event.id)
