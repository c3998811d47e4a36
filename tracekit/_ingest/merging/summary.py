"""What a merged run says of itself as a whole: its ending, grades, totals and warnings."""

from collections import Counter
from typing import Any

from tracekit._ingest.merging.reading import SUMMARY_TYPES, Event, Reading, calls_in
from tracekit.formats._internal import MISSING_LOG
from tracekit.formats.fields import Record


class Summary:
    """Made before the steps are merged, since it needs to know what each reading had."""

    def __init__(self, older: Reading, newer: Reading) -> None:
        self._older, self._newer = older, newer
        self._stated = {each: _stated_totals(each) for each in (older, newer)}
        self._lacks_steps = not calls_in(newer.lanes[newer.root])

    def merged(self, older_adds: bool, newer_adds: bool) -> list[Event]:
        """The flags say which readings have steps that the other lacks."""
        older, newer = self._older, self._newer
        kept = [
            *self._endings(),
            *(newer.summarised("reference") or older.summarised("reference")),
            *self._totals(),
            *self._grades(),
            *self._warnings(older_adds, newer_adds),
        ]
        # What both readings have stays in the newer's order.
        places = {event: place for place, event in enumerate(newer.summary)}
        kept.sort(key=lambda event: places.get(event, len(places)))
        for event_type in SUMMARY_TYPES:
            heirs = [event for event in kept if event.type == event_type]
            for event in older.summarised(event_type) + newer.summarised(event_type):
                if event not in heirs:
                    _hand_over(event, heirs)
        return kept

    def _endings(self) -> list[Event]:
        older, newer = self._older, self._newer
        has_agents = any(event.type == "agent_start" for event in newer.lanes[newer.root])
        endings = newer.summarised("ending")
        if not endings and self._lacks_steps and not newer.summarised("grade"):
            endings = older.summarised("ending") if older.calls else []
        return ([] if has_agents else newer.summarised("run_finish")) + endings

    def _grades(self) -> list[Event]:
        old, new = self._older.summarised("grade"), self._newer.summarised("grade")
        digest = self._older.marks.get("digest")
        if digest and old and new and [e.payload for e in old] != [e.payload for e in new]:
            self._newer.overruled.add(digest)
        for before, grade in zip(old, new, strict=False):
            # The file with the tests' results may be gone, and the verdict still be stated.
            is_same = all(
                before.payload.get(k) == grade.payload.get(k) for k in ("scorer", "passed")
            )
            has_less = "checks" in before.payload.keys() - grade.payload.keys()
            if is_same and has_less and before.version == grade.version:
                grade.rewrite(before.payload | grade.payload)
        return new or old

    def _warnings(self, older_adds: bool, newer_adds: bool) -> list[Event]:
        old, new = self._older.summarised("warning"), self._newer.summarised("warning")
        # A reading's doubts go with its steps, and what it lacks may be in the other.
        is_covered = older_adds and not newer_adds
        kept = [each for each in new if not (is_covered and each.payload.get("actions"))]
        by_subject = {each.payload.get("subject"): each for each in kept + old * older_adds}
        by_subject |= {each.payload.get("subject"): each for each in kept}
        by_subject.pop(MISSING_LOG, None)
        root, lanes = self._newer.root, self._newer.lanes
        if any(start is not root and not calls_in(lane) for start, lane in lanes.items()):
            missing = [each for each in new + old if each.payload.get("subject") == MISSING_LOG]
            return [*by_subject.values(), *missing[:1]]
        return list(by_subject.values())

    def _totals(self) -> list[Event]:
        """A total covers the calls of its reading. Those of a log's pieces add up."""
        older, newer = self._older, self._newer
        old, new = older.summarised("totals"), newer.summarised("totals")
        if old and old[-1].version < newer.root.version and not self._lacks_steps:
            old, self._stated[older] = [], []
        if not (old or new):
            return []
        total, calls = (new or old)[-1], len(newer.calls)
        stated = self._stated[newer] + self._stated[older]
        # Of two that start with the same call, the one that covers more is the later.
        by_start: dict[Any, Record] = {}
        for part in sorted(stated, key=lambda part: -part["calls"]):
            by_start.setdefault(part["first"], part)
        parts = sorted(by_start.values(), key=lambda part: str(part["first"]))
        whole = next((part for part in stated if part["calls"] in (0, calls)), None)
        total.marks.pop("parts", None)
        if whole:
            total.rewrite(whole["total"])
            return [*new[:-1], total]
        total.marks["parts"] = parts
        covered = sum(part["calls"] for part in parts)
        if covered == calls and not any(part["total"].get("partial") for part in parts):
            total.rewrite(_sum([part["total"] for part in parts]))
        else:
            total.rewrite(stated[0]["total"] | {"partial": True})
        return [total]


def _stated_totals(reading: Reading) -> list[Record]:
    for total in reading.summarised("totals")[-1:]:
        calls = reading.calls
        first = calls and (calls[0].source_id or calls[0].at)
        part = {"first": first or None, "calls": len(calls), "total": total.payload}
        return list(total.marks.get("parts") or [part])
    return []


def _sum(totals: list[Record]) -> Record:
    """An amount that one of them leaves unknown is unknown."""
    counts = Counter(key for total in totals for key in total)
    summed: Record = {}
    for key in (key for key, count in counts.items() if count == len(totals)):
        values = [total[key] for total in totals]
        if all(isinstance(value, dict) for value in values):
            summed[key] = _sum(values)
        elif all(type(value) in (int, float) for value in values):
            summed[key] = sum(values)
        elif all(value == values[0] for value in values):
            summed[key] = values[0]
    return summed


def _hand_over(event: Event, heirs: list[Event]) -> None:
    """To the event that now speaks of the same scorer or subject, if there is one."""

    def topic(each: Event) -> object:
        return each.payload.get("scorer"), each.payload.get("subject")

    alike = (heir for heir in heirs if topic(heir) == topic(event))
    if heir := next((each for each in alike if not (each.stored_id and event.stored_id)), None):
        event.give_way_to(heir)
    else:
        event.drop()
