"""Lays out a run's transcript."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

from markupsafe import Markup

from tracekit._analysis.answer import Answer
from tracekit._analysis.ordering import grouped
from tracekit._analysis.show.transcript import Transcript
from tracekit._analysis.show.turn import Turn
from tracekit._rendering.html.context_chart import charts
from tracekit._rendering.html.site import Site
from tracekit._sql import Row

# A longer run is shown in parts of this size.
_TURNS_A_PART = 5000
_CHARS_A_PART = 4_000_000
_DEEPEST_NESTING = 6
_MOST_IN_OUTLINE = 40


@dataclass(frozen=True)
class Frame:
    """What stands around both views of a run."""

    answer: Answer[Transcript]
    others: list[Row]
    # The runs before and after it, and the tags in use. A file has neither.
    neighbours: tuple[str | None, str | None] = (None, None)
    tags: Sequence[str | None] = ()
    # The run's rows of `context_growth`.
    growth: Sequence[Row] = ()

    @property
    def run(self) -> Transcript:
        return self.answer.details


@dataclass
class Node:
    """A turn with its place in the transcript, and a sub-agent with its turns."""

    step: int
    turn: Turn
    children: list["Node"] = field(default_factory=list)


def render(site: Site, frame: Frame, part: int = 1) -> Markup:
    turns, spans = frame.run.turns, parts(site, frame.run)
    part = min(max(part, 1), len(spans))
    outline = _outline(turns)
    return site.show(
        "run",
        frame.answer,
        frame=frame,
        nodes=_nested(turns, spans[part - 1]),
        part=part,
        spans=spans,
        outline=outline[:_MOST_IN_OUTLINE],
        beyond_outline=max(len(outline) - _MOST_IN_OUTLINE, 0),
        incidents=_incidents(turns),
        charts=charts(frame.growth),
    )


def unmarked(run: Transcript, *, with_verdict: bool) -> list[Node]:
    """The conversation alone, for a reader who must not be led."""
    turns = [replace(turn, marks=[]) for turn in run.turns[: None if with_verdict else -1]]
    return _nested(turns, range(len(turns)))


def parts(site: Site, run: Transcript) -> list[range]:
    starts, characters = [0], 0
    for step, turn in enumerate(run.turns):
        if step - starts[-1] >= _TURNS_A_PART or characters >= _CHARS_A_PART:
            starts.append(step)
            characters = 0
        texts = (turn.text, turn.arguments, turn.reasoning)
        characters += sum(min(len(text), site.most_chars) for text in texts if text)
    return list(map(range, starts, [*starts[1:], len(run.turns)]))


def part_asked(site: Site, run: Transcript, asked: Mapping[str, str]) -> int:
    """The part that holds the turn that an address names; see `turnAsked` in transcript.js."""
    for number, span in enumerate(parts(site, run), start=1):
        for step in span:
            turn = run.turns[step]
            if (
                asked.get("step") == str(step)
                or (turn.seq is not None and asked.get("turn") == str(turn.seq))
                or asked.get("turn") == turn.kind == "verdict"
                or asked.get("at") in turn.event_ids
            ):
                return number
    return int(asked["part"][:9]) if asked.get("part", "").isdecimal() else 1


def _nested(turns: list[Turn], span: range) -> list[Node]:
    top: list[Node] = []
    open_agents: list[Node] = []
    for step in span:
        node = Node(step, turns[step])
        while open_agents and open_agents[-1].turn.depth >= node.turn.depth:
            open_agents.pop()
        (open_agents[-1].children if open_agents else top).append(node)
        if node.turn.kind == "agent" and len(open_agents) < _DEEPEST_NESTING:
            open_agents.append(node)
    return top


def _outline(turns: list[Turn]) -> list[Node]:
    """The turns worth a jump, those that matter most first."""

    def weighed() -> Iterator[tuple[int, int]]:
        for step, turn in enumerate(turns):
            kinds = {mark.kind for mark in turn.marks}
            reasons = (
                "cause" in kinds or turn.kind == "verdict",
                bool(kinds),
                turn.failed,
                turn.kind == "agent" or (turn.is_handoff and not turn.depth),
                turn.kind == "user" and not (turn.depth or turn.is_notice),
                bool(turn.incidents),
            )
            if any(reasons):
                yield reasons.index(True), step

    return [Node(step, turns[step]) for _, step in sorted(weighed())]


def _incidents(turns: list[Turn]) -> dict[Any, list[Row]]:
    """By kind, in order."""
    placed = (
        {"step": step, "mark": mark} for step, turn in enumerate(turns) for mark in turn.incidents
    )
    return grouped(placed, lambda row: row["mark"].name)
