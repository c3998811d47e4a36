"""Two runs side by side, paired by what they did."""

from collections.abc import Callable, Hashable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from tracekit._analysis.answer import Answer, answer
from tracekit._analysis.show import values
from tracekit._analysis.show.transcript import Transcript, transcript
from tracekit._analysis.show.turn import Turn
from tracekit._sql import Connection, Row


def _of_both(**columns: str) -> dict[str, str]:
    return {f"{name}_{side}": kind for side in "ab" for name, kind in columns.items()}


_COLUMNS = {
    "change": "varchar",
    **_of_both(
        seq="bigint", tool_name="varchar", arguments="varchar", failed="boolean", event_id="varchar"
    ),
    "kind": "varchar",
    "differences": "varchar[]",
    "matters": "boolean",
    **_of_both(speaker="varchar", text="varchar"),
}
# Choosing partners by likeness takes the product of two stretches' lengths.
_MOST_PAIRS_TO_WEIGH = 2500
_CHARS_TO_WEIGH = 500


class Step:
    """A turn as the alignment sees it. Only steps of the same `sort` are ever paired."""

    def __init__(self, turn: Turn) -> None:
        self.turn = turn
        self.kind = "handoff" if turn.is_handoff else turn.kind
        self.acts = self.kind in ("tool", "aside", "handoff")
        # A verdict's text tells its outcome already.
        self.failed = turn.failed and self.kind != "verdict"
        self.sort = (self.kind, turn.tool_name, turn.subject)
        if self.kind == "handoff":
            self.sort = (self.kind, f"{turn.speaker} {turn.to_agent}", turn.subject)

    @cached_property
    def arguments(self) -> Any:
        return self.turn.parsed_arguments

    @cached_property
    def text(self) -> Any:
        value = self.turn.parsed_text
        return value.strip() if isinstance(value, str) else value

    @cached_property
    def signature(self) -> Hashable:
        """A call is the same call whatever it returned."""
        content = self.arguments if self.kind in ("tool", "aside") else self.text
        return self.sort, self.failed, values.canonical(content)

    @property
    def wording(self) -> str:
        return (self.turn.arguments or self.turn.text or "")[:_CHARS_TO_WEIGH]


@dataclass(frozen=True, eq=False)
class Pair:
    a: Step | None
    b: Step | None

    @property
    def steps(self) -> list[Step]:
        return [step for step in (self.a, self.b) if step]

    @property
    def kind(self) -> str:
        return self.steps[0].kind

    @cached_property
    def change(self) -> str:
        if self.a and self.b:
            return "same" if self.a.signature == self.b.signature else "changed"
        return "only_a" if self.a else "only_b"

    @cached_property
    def differences(self) -> list[tuple[values.Path, Any, Any]]:
        """Each path starts with `arguments`, `result`, `text` or `failed`."""
        if not (self.a and self.b):
            return []
        text = "result" if self.kind in ("tool", "aside") else "text"
        a, b = (
            {"arguments": step.arguments, text: step.text, "failed": step.failed}
            for step in self.steps
        )
        return list(values.differences(a, b))

    @property
    def differs(self) -> bool:
        return self.change != "same" or bool(self.differences)


@dataclass(frozen=True)
class Alignment:
    a: Transcript
    b: Transcript
    pairs: list[Pair]
    # The first difference that matters, and what makes it that: `missed`, or a key of `_WEIGHTS`.
    first: Pair | None
    why: str | None


def _marked(kind: str) -> Callable[[Pair], bool]:
    return lambda pair: any(
        mark.kind == kind and mark.name != "unexplained" and step.kind != "verdict"
        for step in pair.steps
        for mark in step.turn.marks
    )


_WEIGHTS: dict[str, Callable[[Pair], bool]] = {
    "cause": _marked("cause"),
    "contrast": _marked("contrast"),
    "call": lambda pair: pair.kind == "tool" and pair.change != "same",
    "result": lambda pair: pair.kind == "tool",
    "handoff": lambda pair: pair.kind == "handoff",
    "words": lambda pair: pair.kind != "verdict",
}


def diff_runs(connection: Connection, a: str, b: str, messages: bool) -> Answer[Alignment]:
    return diff_of(connection, transcript(connection, a), transcript(connection, b), messages)


def diff_of(
    connection: Connection, a: Transcript, b: Transcript, messages: bool = False
) -> Answer[Alignment]:
    alignment = _aligned(a, b)
    return answer(connection, _rows(alignment, messages), _COLUMNS, details=alignment)


def _aligned(a: Transcript, b: Transcript) -> Alignment:
    steps_a, steps_b = (
        [Step(turn) for turn in run.turns if turn.kind != "agent" and not turn.is_silent]
        for run in (a, b)
    )
    pairs = list(_paired(steps_a, steps_b, 0))
    differing = [pair for pair in pairs if pair.differs]
    if missed := _missed_call(differing, a, 0) or _missed_call(differing, b, 1):
        return Alignment(a, b, pairs, missed, "missed")
    weighed = ((pair, why) for why, holds in _WEIGHTS.items() for pair in differing if holds(pair))
    first, why = next(weighed, (None, None))
    return Alignment(a, b, pairs, first, why)


def _missed_call(differing: list[Pair], run: Transcript, side: int) -> Pair | None:
    """Where a run's cause is a missing action, the other run's making of that call."""
    why = run.explanation
    choices = [
        (pair, other.turn.arguments)
        for pair in (differing if why["cause"] == "missing_action" else ())
        if (other := (pair.b, pair.a)[side])
        and other.turn.tool_name == why["subject"]
        and pair.change != "same"
        and not other.failed
    ]
    texts = [arguments for _, arguments in choices]
    return choices[values.closest(why["expected_arguments"], texts)][0] if choices else None


def _rows(alignment: Alignment, messages: bool) -> Iterator[Row]:
    """Without `messages`, only the rows of `tool_calls`."""
    for pair in alignment.pairs:
        sides = {
            side: step.turn
            for side, step in (("a", pair.a), ("b", pair.b))
            if step and (messages or step.turn.call_seq is not None)
        }
        if not sides:
            continue
        row: Row = {
            "change": pair.change if len(sides) == 2 else f"only_{next(iter(sides))}",
            "kind": pair.kind,
            "differences": [values.path_text(path) for path, _, _ in pair.differences],
            "matters": pair is alignment.first,
        }
        for side, turn in sides.items():
            row[f"seq_{side}"] = turn.call_seq
            for name in ("tool_name", "arguments", "failed", "event_id", "speaker", "text"):
                row[f"{name}_{side}"] = getattr(turn, name)
        yield row


def _paired(a: Sequence[Step], b: Sequence[Step], level: int) -> Iterator[Pair]:
    """Pairs what is surest first, and then looks between those pairs for the next surest."""
    if level == len(_PASSES) or not (a and b):
        yield from (Pair(step, None) for step in a)
        yield from (Pair(None, step) for step in b)
        return
    match, acts = _PASSES[level]
    places_a, places_b = ([n for n, step in enumerate(run) if step.acts == acts] for run in (a, b))
    done_a = done_b = 0
    for nth_a, nth_b in match([a[n] for n in places_a], [b[n] for n in places_b]):
        at_a, at_b = places_a[nth_a], places_b[nth_b]
        yield from _paired(a[done_a:at_a], b[done_b:at_b], level + 1)
        yield Pair(a[at_a], b[at_b])
        done_a, done_b = at_a + 1, at_b + 1
    yield from _paired(a[done_a:], b[done_b:], level + 1)


Matches = list[tuple[int, int]]


def _equal(a: Sequence[Step], b: Sequence[Step]) -> Matches:
    return common([step.signature for step in a], [step.signature for step in b])


def _alike(a: Sequence[Step], b: Sequence[Step]) -> Matches:
    """Steps of the same sort. Where there is a choice, those that read most alike."""
    from rapidfuzz.distance import Indel

    if len(a) * len(b) > _MOST_PAIRS_TO_WEIGH:
        return common([step.sort for step in a], [step.sort for step in b])
    # best[i][j] is the worth of the best pairing of a[i:] with b[j:].
    best = [[0.0] * (len(b) + 1) for _ in range(len(a) + 1)]
    paired = set()
    for i in reversed(range(len(a))):
        for j in reversed(range(len(b))):
            best[i][j] = max(best[i + 1][j], best[i][j + 1])
            if a[i].sort == b[j].sort:
                likeness = Indel.normalized_similarity(a[i].wording, b[j].wording)
                if (worth := best[i + 1][j + 1] + 0.1 + likeness**2) >= best[i][j]:
                    best[i][j] = worth
                    paired.add((i, j))
    matches, i, j = [], 0, 0
    while i < len(a) and j < len(b):
        if (i, j) in paired:
            matches.append((i, j))
            i, j = i + 1, j + 1
        else:
            i, j = (i + 1, j) if best[i + 1][j] >= best[i][j + 1] else (i, j + 1)
    return matches


def common(a: Sequence[Hashable], b: Sequence[Hashable]) -> Matches:
    """The places of a longest common subsequence."""
    from rapidfuzz.distance import Indel

    numbers: dict[Hashable, int] = {}
    coded_a, coded_b = ([numbers.setdefault(key, len(numbers)) for key in each] for each in (a, b))
    blocks = Indel.opcodes(coded_a, coded_b).as_matching_blocks()
    return [(block.a + n, block.b + n) for block in blocks for n in range(block.size)]


# How to match, and whether among calls and hand-offs or among the other turns.
_PASSES = [(_equal, True), (_alike, True), (_equal, False), (_alike, False)]
