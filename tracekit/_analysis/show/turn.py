"""One turn of a conversation, and what is said about it."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

from tracekit._analysis.show.coding import Edit
from tracekit._analysis.show.values import Path, parse, parse_exactly

# The speaker of what a harness puts into a conversation; see `formats.threads`.
_HARNESS = "harness"


@dataclass(frozen=True)
class Mark:
    """Something that is said about a turn."""

    # cause, finding, source (what a finding rests on), violation, contrast, note, incident, or
    # answer (a model's).
    kind: str
    name: str
    subject: str | None
    text: str
    event_id: str | None
    # Which of the event's messages is meant, if that is known.
    seq: int | None = None
    # Where a wrong value is in the call's arguments.
    path: Path | None = None
    # What an incident wasted.
    tokens: int | None = None
    cost_usd: float | None = None
    # The words of the turn that an answer quotes.
    quote: str | None = None


@dataclass(slots=True, eq=False)
class Turn:
    """The first fields are the columns of queries/show/turns.sql, which explains them."""

    kind: str
    position: int = 0
    seq: int | None = None
    event_id: str | None = None
    other_event_id: str | None = None
    agent_id: str | None = None
    other_agent_id: str | None = None
    speaker: str | None = None
    to_agent: str | None = None
    subject: str | None = None
    text: str | None = None
    reasoning: str | None = None
    tool_name: str | None = None
    arguments: str | None = None
    call_id: str | None = None
    call_seq: int | None = None
    failed: bool = False
    tokens: int | None = None
    duration_s: float | None = None
    # The agents above the one whose turn it is. A sub-agent's turns follow its `agent` turn.
    depth: int = 0
    # A delegating call's result that only repeats its agent's report.
    repeats: bool = False
    # A reply that tool calls follow.
    calls_tools: bool = False
    # A call that nothing just before it shows to be this agent's.
    takes_over: bool = False
    # The event of a hand-off whose text this message is.
    handoff_event_id: str | None = None
    marks: list[Mark] = field(default_factory=list)
    # Apart from the marks, since they say nothing about the verdict.
    incidents: list[Mark] = field(default_factory=list)
    # A call that has `actions`, and the text that it wrote.
    is_coding: bool = False
    edits: Sequence[Edit] = ()

    def add(self, mark: Mark) -> None:
        (self.incidents if mark.kind == "incident" else self.marks).append(mark)

    @property
    def parsed_arguments(self) -> Any:
        return (parse_exactly if self.is_coding else parse)(self.arguments)

    @property
    def parsed_text(self) -> Any:
        """Lines that a coding tool printed stay as they are, even those of a JSON file."""
        text = (self.text or "").strip("\n").rstrip()
        if self.is_coding:
            return parse_exactly(text) if text.startswith("{") and "\n" not in text else text
        return parse(text)

    @property
    def is_notice(self) -> bool:
        return self.kind in ("user", "system") and self.speaker == _HARNESS

    @property
    def wrong_values(self) -> list[Path]:
        return [mark.path for mark in self.marks if mark.path]

    @property
    def event_ids(self) -> list[str]:
        """Its own events, and those that are marked here for want of a turn of their own."""
        own = (self.event_id, self.handoff_event_id, self.other_event_id)
        marked = (mark.event_id for mark in (*self.marks, *self.incidents))
        return list(filter(None, dict.fromkeys((*own, *marked))))

    @property
    def is_handoff(self) -> bool:
        return self.kind == "handoff" or self.handoff_event_id is not None

    @property
    def fields_in_question(self) -> list[str]:
        """What findings here are about: a fact's name, or `argument` of `tool.argument`."""
        subjects = (mark.subject for mark in self.marks if mark.kind != "note" and mark.subject)
        return [name.rpartition(".")[2] for name in subjects if name != self.tool_name]

    @property
    def is_silent(self) -> bool:
        """A reply that only asked for tools, or a repeat: there is nothing of its own to read."""
        wordless = self.calls_tools and not ((self.text or "").strip() or self.reasoning)
        return (wordless or self.repeats) and not self.marks
