"""A reading: what a format's reader made of one run, from the files that it had at the time."""

import json
from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, NamedTuple

from tracekit.formats.fields import Record, encode

# What a reader says of the run as a whole, in the order in which the builder writes them.
SUMMARY_TYPES = ("run_finish", "ending", "reference", "totals", "grade", "warning")
AGENT_TYPES = ("agent_start", "worker_start")
_OF_A_TURN = ("tool_call", "incident")
_ANSWER_TYPES = ("llm_response", "tool_result", "error")


class Row(NamedTuple):
    """An event as the log holds it, with its time in microseconds."""

    event_id: str
    parent_event_id: str | None
    event_type: str
    at: int | None
    payload: str
    metadata: str


@dataclass(eq=False)
class Event:
    id: str
    type: str
    at: int | None
    text: str
    parent: "Event | None"
    # The version of the reader that made it.
    version: int
    # Its metadata, less what follows from its run and its place.
    marks: Record
    stored_id: str | None = None
    # What took its place, once it is in no reading any more.
    successor: "Event | None" = None
    # Of a call: its response, result or error.
    answer: "Event | None" = None
    # The model call that it belongs to: itself, or the last one before it.
    turn: "Event | None" = None

    @cached_property
    def payload(self) -> Record:
        payload: Record = json.loads(self.text)
        return payload

    @property
    def source_id(self) -> Any:
        """What the source calls this model call or sub-agent."""
        return self.marks.get("source_id")

    @property
    def is_end(self) -> bool:
        """Whether it ends an agent."""
        return self.type in ("agent_finish", "worker_finish", "error") and self.is_in(*AGENT_TYPES)

    @property
    def is_answer(self) -> bool:
        return self.type in _ANSWER_TYPES and self.is_in("llm_call", "tool_call")

    @property
    def times(self) -> tuple[int, ...]:
        """When a call began and ended, as far as that is known."""
        return tuple(e.at for e in (self, self.answer) if e and e.at is not None)

    @property
    def current(self) -> "Event":
        event = self
        while event.successor:
            event = event.successor
        return event

    def is_in(self, *parent_types: str) -> bool:
        return self.parent is not None and self.parent.type in parent_types

    def rewrite(self, payload: Record) -> None:
        if payload != self.payload:
            self.text, self.payload = encode(payload).decode(), payload

    def give_way_to(self, same: "Event") -> None:
        """The two are one event, so the one that stays answers to this one's stored id."""
        self.successor, same.stored_id = same, same.stored_id or self.stored_id

    def drop(self) -> None:
        self.successor = self.successor or self.parent


@dataclass(eq=False)
class Reading:
    source: str
    line: int
    root: Event
    # The events of the top level, under `root`, and those of each sub-agent, under its start.
    lanes: dict[Event, list[Event]]
    summary: list[Event]
    # When its files were last written, in nanoseconds.
    modified: int | None = None
    # The store has already seen this very reading give way to a newer one.
    is_outdated: bool = False
    # Its place in the order of ingesting.
    place: int = 0
    # The digests of the readings whose grades it has overruled.
    overruled: set[str] = field(default_factory=set)

    @classmethod
    def of(cls, source: str, line: int, rows: list[Row], format_name: str | None) -> "Reading":
        """`format_name` is today's reader of the run. Any other counts as an older one."""
        marks = json.loads(rows[0].metadata).get("reading", {})
        is_same_reader = marks.get("format") == format_name
        by_id: dict[str | None, Event] = {}
        for row in rows:
            own = json.loads(row.metadata)
            version = own.pop("reader_version", marks.get("version", -1))
            by_id[row.event_id] = Event(
                *(row.event_id, row.event_type, row.at, row.payload),
                parent=by_id.get(row.parent_event_id) or by_id.get(rows[0].event_id),
                version=version if is_same_reader else -1,
                marks={key: value for key, value in own.items() if key not in ("run_id", "seq")},
            )
        root, *events = by_id.values()
        reading = cls(source, line, root, {}, [])
        reading.arrange(events)
        return reading

    @property
    def marks(self) -> Record:
        marks: Record = self.root.marks.setdefault("reading", {})
        return marks

    @property
    def calls(self) -> list[Event]:
        return [event for lane in self.lanes.values() for event in calls_in(lane)]

    def summarised(self, event_type: str) -> list[Event]:
        return [event for event in self.summary if event.type == event_type]

    def events(self) -> list[Event]:
        """In order: a sub-agent's events follow its start."""
        found, pending = [self.root], [iter(self.lanes[self.root])]
        while pending:
            for event in pending[-1]:
                found.append(event)
                if event in self.lanes:
                    pending.append(iter(self.lanes[event]))
                    break
            else:
                pending.pop()
        return found + self.summary

    def arrange(self, events: Iterable[Event]) -> None:
        """Puts the events that are left in their lanes, and links calls, answers and turns."""
        self.lanes, self.summary = {self.root: []}, []
        owners = {self.root: self.root}
        turns: defaultdict[Event | None, Event | None] = defaultdict(lambda: None)
        for event in events:
            if event.successor or event.parent is None:
                continue
            parent = event.parent = event.parent.current
            event.answer = None
            if event.type in SUMMARY_TYPES:
                self.summary.append(event)
                continue
            owners[event] = owners.get(parent, self.root)
            self.lanes[owners[event]].append(event)
            if event.type == "worker_start":
                owners[event], self.lanes[event] = event, []
            elif event.type == "llm_call":
                turns[parent] = event
            elif event.is_answer:
                parent.answer = event
            event.turn = parent.turn if event.is_answer else turns[parent]

    def remove(self, steps: set[Event]) -> None:
        """Takes out steps with what belongs to them, and agents that this leaves with nothing."""
        if not steps:
            return
        events, emptied, used = self.events(), set(), set()
        for event in reversed(events):
            goes = event in steps or (event.is_answer and event.parent in steps)
            goes |= event.turn in steps and (event.type in _OF_A_TURN or event.is_answer)
            if event.type in AGENT_TYPES and event not in used:
                caller = event.parent
                goes |= event in emptied or caller in steps or bool(caller and caller.turn in steps)
            if goes:
                event.drop()
                emptied.add(event.parent)
            elif not event.is_end and event.type not in ("messages", "incident"):
                used.add(event.parent)
            if event in used:
                used.add(event.parent)
        for event in events:
            if event.parent and event.parent.successor and event.type != "worker_start":
                event.drop()
        self.arrange(events)

    def rows(self, run_id: str) -> Iterator[Row]:
        version = self.marks["version"] = self.root.version
        for seq, event in enumerate(self.events()):
            metadata = {"run_id": run_id, "seq": seq} | event.marks
            if event.version != version:
                metadata["reader_version"] = event.version
            parent_id = event.parent.id if event.parent else None
            yield Row(
                event.id, parent_id, event.type, event.at, event.text, encode(metadata).decode()
            )


def calls_in(lane: list[Event]) -> list[Event]:
    return [event for event in lane if event.type == "llm_call"]


def content(event: Event) -> bytes:
    """What a step says, without its counts, which another reading may correct."""
    if event.type == "llm_call":
        reply = event.answer.payload if event.answer else {}
        return encode([reply.get(key) for key in ("text", "tool_calls", "message")])
    keys = ("tool_name", "tool_call_id", "arguments", "result", "name", "text", "to_agent")
    return encode([event.payload.get(key) for key in keys])
