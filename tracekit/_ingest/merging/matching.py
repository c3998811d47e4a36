"""Finds the events of an older reading that a newer one has too: their twins."""

from collections import defaultdict, deque
from collections.abc import Callable, Hashable, Iterable

from tracekit._ingest.merging.reading import AGENT_TYPES, Event, Reading, calls_in, content

# What two events must share to be twins. None matches nothing.
Key = Callable[[Event], Hashable | None]


class Twins:
    def __init__(self, older: Reading, newer: Reading) -> None:
        self.older, self.newer = older, newer
        # From each event of the older reading that has a twin, to that twin.
        self.of = {older.root: newer.root}
        self._taken = {newer.root}
        # The calls that one reading has wrong, by the other's word.
        self.misread: set[Event] = set()
        self._workers = [start for start in newer.lanes if start is not newer.root]
        self._workers_of: defaultdict[Event | None, list[Event]] = defaultdict(list)
        self._worker_with: dict[Hashable, Event] = {}
        for start in self._workers:
            self._workers_of[start.parent].append(start)
            self._worker_with |= dict.fromkeys(self._signs(start, newer), start)
        self.is_retry = self._is_retry()
        for start, lane in older.lanes.items():
            if twin := self.of.get(start) or self._match_worker(start):
                self._match_lane(lane, newer.lanes[twin])
        self._find_calls_in_other_lanes()

    def is_single(self, event: Event) -> bool:
        return event not in self.of and event not in self._taken

    def _is_retry(self) -> bool:
        """Whether the two are attempts at one task, which began alike and went their own ways."""
        old, new = self.older.root.payload, self.newer.root.payload
        if new.get("task") is None or old.get("task_prompt") != new.get("task_prompt"):
            return False
        firsts = self.older.calls[:1] + self.newer.calls[:1]
        if len(firsts) < 2 or any(call.source_id or not call.times for call in firsts):
            return False
        old_times, new_times = (
            {time for call in each.calls for time in call.times}
            for each in (self.older, self.newer)
        )
        return bool(new.get("task_prompt")) and not old_times & new_times

    def _signs(self, worker: Event, reading: Reading) -> list[Hashable]:
        calls = calls_in(reading.lanes[worker])
        signs = [("worker", worker.source_id)] if worker.source_id else []
        return [*signs, *filter(None, (key(call) for key in (_id, _exact) for call in calls))]

    def _match_worker(self, start: Event) -> Event | None:
        """A reading that lacks the call that started a sub-agent has it in another place."""
        found = [self._worker_with.get(sign) for sign in self._signs(start, self.older)]
        siblings = self._workers_of[self.of.get(start.parent or start)]
        named = [each for each in siblings if each.payload.get("worker") == _name(start)]
        found += [
            each
            for each in named + (siblings if start.is_in("tool_call") else [])
            if start.is_in("tool_call") or not (self._is_known(start) and self._is_known(each))
            if not (start.source_id and each.source_id)
        ]
        if twin := next((each for each in found if each and each not in self._taken), None):
            self._pair(start, twin)
        return twin

    def _is_known(self, worker: Event) -> bool:
        """Whether it has calls by which its twin would have been found."""
        reading = self.older if worker in self.older.lanes else self.newer
        return any(call.source_id or call.times for call in calls_in(reading.lanes[worker]))

    def _match_lane(self, old: list[Event], new: list[Event]) -> None:
        def match(types: Iterable[str], *keys: Key) -> None:
            for event_type in types:
                ours, theirs = ([e for e in lane if e.type == event_type] for lane in (old, new))
                for key in keys:
                    self._match(ours, theirs, key)

        match(["agent_start", "peer_handoff"], _exact, content)
        match(["llm_call", "side_llm_call"], _id, _exact, _start, _end)
        match(["side_tool_call"], _exact)
        self._match_without_times(old, new)
        self._find_misread(old, new)
        match(["agent_start"], lambda event: any(e.source_id for e in calls_in(new)) or None)
        match(["tool_call"], self._id_in_turn, self._content_in_turn, _exact, self._name_in_turn)
        others = [[event for event in lane if _is_other(event)] for lane in (old, new)]
        for key in (self._in_place, _stated_at):
            self._match(others[0], others[1], key)
        for call in old:
            if call.answer and (twin := self.of.get(call)) and twin.answer:
                self._pair(call.answer, twin.answer)

    def _match_without_times(self, old: list[Event], new: list[Event]) -> None:
        """The same words at two different times are two calls."""
        types = ("llm_call", "side_llm_call", "side_tool_call")
        ours, theirs = ([e for e in lane if e.type in types] for lane in (old, new))
        for key in (content, lambda e: e.type if e.type != "llm_call" else None):
            self._match([e for e in ours if not e.times], theirs, key)
            self._match(ours, [e for e in theirs if not e.times], key)

    def _find_misread(self, old: list[Event], new: list[Event]) -> None:
        """A call that only one reading has is a further call, unless the other contradicts it."""
        ours, theirs = (list(filter(self.is_single, calls_in(lane))) for lane in (old, new))
        is_vague = not all(call.source_id or call.times for call in ours + theirs)
        is_rewritten = self.is_retry or bool(ours and theirs and is_vague)
        wrong = self._read_better(old, new) + self._read_better(new, old)
        if is_rewritten:
            steps = filter(_is_step, old)
            wrong += [e for e in steps if self.is_retry or not (e.source_id or e.times)]
        self.misread.update(wrong)
        # A wrong call and the one in its place are the same call, corrected.
        for call, other in zip(calls_in(old), calls_in(new), strict=False):
            if {call, other} & self.misread and self.is_single(call) and self.is_single(other):
                self._pair(call, other)

    def _read_better(self, lane: list[Event], other: list[Event]) -> list[Event]:
        """The steps of `lane` in a stretch of the log that a newer reader has read in `other`."""
        calls = calls_in(other)
        if not calls:
            return []
        version = min(call.version for call in calls)
        times = [time for call in calls for time in call.times]
        first, last = (min(times), max(times)) if times else (None, None)
        if not times and all(call.source_id for call in calls):
            # It may be any piece of the log.
            return []

        def is_covered(step: Event) -> bool:
            if step.type == "tool_call" and step.turn:
                return not self.is_single(step.turn)
            if first is None or last is None or not step.times:
                return True
            # A count with no reply, after the last reply, was the older reader's invention.
            reply = step.answer.payload if step.answer else {}
            is_blank = not any(map(reply.get, ("text", "tool_calls", "reasoning", "message")))
            is_invented = is_blank and step.type == "llm_call"
            return first <= step.times[0] and (step.times[0] <= last or is_invented)

        steps = (each for each in lane if _is_step(each) and each.type != "messages")
        return [step for step in steps if step.version < version and is_covered(step)]

    def _find_calls_in_other_lanes(self) -> None:
        """Two readings may give one call to different agents."""
        singles = filter(self.is_single, self.newer.calls)
        signs = {key(call) for call in singles for key in (_id, _exact)} - {None}
        for call in filter(self.is_single, self.older.calls):
            if _id(call) in signs or (not call.source_id and _exact(call) in signs):
                self.misread.add(call)

    def _match(self, old: list[Event], new: list[Event], key: Key) -> None:
        """Events that share a key are paired in order, unless their source tells them apart."""
        ours = list(filter(self.is_single, old))
        # By key, and then by the version of the reader that gave it an id, if one did.
        waiting: defaultdict[Hashable, dict[int | None, deque[Event]]] = defaultdict(dict)
        for event in filter(self.is_single, new) if ours else ():
            if (value := key(event)) is not None:
                named_by = event.version if event.source_id and key is not _id else None
                waiting[value].setdefault(named_by, deque()).append(event)
        for event in ours if waiting else ():
            for named_by, queue in waiting.get(key(event), {}).items():
                if queue and not (event.source_id and named_by == event.version):
                    self._pair(event, queue.popleft())
                    break

    def _pair(self, old: Event, new: Event) -> None:
        self.of[old] = new
        self._taken.add(new)

    def _turn(self, call: Event) -> Event | None:
        return call.turn and self.of.get(call.turn, call.turn)

    def _in_place(self, event: Event) -> Hashable:
        parent = event.parent and self.of.get(event.parent, event.parent)
        return event.type, parent, self._turn(event), event.text

    def _id_in_turn(self, call: Event) -> Hashable | None:
        """Some providers use a tool call's id again in each turn."""
        call_id = call.payload.get("tool_call_id")
        return None if call_id is None or not call.turn else (self._turn(call), str(call_id))

    def _content_in_turn(self, call: Event) -> Hashable | None:
        return (self._turn(call), content(call)) if call.turn or not call.times else None

    def _name_in_turn(self, call: Event) -> Hashable | None:
        if call.payload.get("tool_call_id") is not None or (call.times and not call.turn):
            return None
        return self._turn(call), str(call.payload.get("tool_name"))


def _is_step(event: Event) -> bool:
    return not (event.type in (*AGENT_TYPES, "peer_handoff") or event.is_end or event.is_answer)


def _is_other(event: Event) -> bool:
    """Such as an incident, or a result whose call is not in its reading."""
    return _is_step(event) and not event.type.endswith(("llm_call", "tool_call", "messages"))


def _stated_at(event: Event) -> Hashable | None:
    return None if event.at is None else (event.type, event.at, event.text)


def _name(worker: Event) -> object:
    return worker.payload.get("worker")


def _id(event: Event) -> Hashable | None:
    return event.source_id and ("call", str(event.source_id))


def _exact(event: Event) -> Hashable | None:
    return None if event.at is None else (event.at, content(event))


def _start(call: Event) -> Hashable | None:
    """A reply that was half written has other words, and only one of its times."""
    return call.at


def _end(call: Event) -> Hashable | None:
    return call.times[-1] if call.times else None
