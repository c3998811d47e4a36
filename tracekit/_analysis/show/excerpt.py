"""A part of a transcript: a range of turns, or those around an event, whole or as an outline."""

import re
from dataclasses import dataclass, replace

from tracekit._analysis.answer import Answer
from tracekit._analysis.show.transcript import Transcript, as_answer, transcript
from tracekit._sql import Connection, scalar
from tracekit.errors import TracekitError

CONTEXT = 3
_RANGE = re.compile(r"(-?\d{1,18})?(\s*(?::|\.\.|-)\s*(-?\d{1,18})?)?")
_PROMPTS = ("system", "user", "context")


@dataclass(frozen=True)
class Part:
    """What was asked for. With nothing, it is the whole transcript."""

    turns: str | int | None = None
    # An event's id, or "cause".
    around: str | None = None
    context: int | None = None
    outline: bool = False

    def __post_init__(self) -> None:
        if self.turns is not None and self.around is not None:
            raise TracekitError("--turns and --around each choose the turns. Give one of them.")
        if self.context is not None and not (
            self.around and isinstance(self.context, int) and self.context >= 0
        ):
            raise TracekitError("--context is a number of turns, 0 or more, for --around.")


@dataclass(frozen=True)
class Excerpt:
    run: Transcript
    # Turns count from 1, as the rows of the whole transcript do. None if no part was asked for.
    numbers: range | None


def show_part(connection: Connection, run: str, part: Part) -> Answer[Excerpt]:
    """The rows of a part have their `turn` as a last column."""
    found = transcript(connection, run)
    whole = as_answer(connection, found)
    shown = Answer(whole.source, whole.columns, whole.cautions, Excerpt(found, None))
    if part == Part():
        return shown
    if part.around is None:
        numbers = _range(":" if part.turns is None else str(part.turns), len(found.turns))
    else:
        centre = _turn_of(connection, found, str(part.around))
        numbers = _around(found, centre, CONTEXT if part.context is None else part.context)
    all_rows = whole.fetched(connection).rows
    rows = [all_rows[number - 1] | {"turn": number} for number in numbers]
    columns = {**whole.columns, "turn": "bigint"}
    if part.outline:
        rows = [row | {"start": start_of(found, row["turn"])} for row in rows]
        columns = {
            name: kind
            for name, kind in (columns | {"start": "varchar"}).items()
            if name not in ("text", "reasoning", "arguments")
        }
    return replace(shown, source=rows, columns=columns, details=Excerpt(found, numbers))


def start_of(run: Transcript, number: int, most: int = 100) -> str:
    """The first words of a turn. Those of a call are its arguments, and its error if it failed."""
    turn = run.turns[number - 1]
    texts = [turn.text or turn.reasoning]
    if turn.kind in ("tool", "aside"):
        texts = [turn.arguments, turn.text] if turn.failed else [turn.arguments or turn.text]
    starts = (" ".join(text.lstrip()[: 10 * most].split()) for text in texts if text)
    return " → ".join(text if len(text) <= most else f"{text[: most - 1]}…" for text in starts)


def _range(text: str, count: int) -> range:
    """Both ends are included, and a negative one counts from the last turn."""
    found = _RANGE.fullmatch(text.strip())
    if not (found and found[0]):
        raise TracekitError(
            f"--turns {text[:40]!r} is no range. Write 7, 10:20, 10: for the rest, "
            "or -5: for the last five."
        )
    ends = int(found[1] or 1), int(found[3] or count if found[2] else found[1])
    first, last = (end + count + 1 if end < 0 else end for end in ends)
    if numbers := range(max(first, 1), min(last, count) + 1):
        return numbers
    raise TracekitError(f"--turns {text} holds no turn. This run has turns 1 to {count}.")


def _turn_of(connection: Connection, run: Transcript, event: str) -> int:
    numbered = list(enumerate(run.turns, start=1))
    if event == "cause":
        if run.cause_step is not None:
            return run.cause_step + 1
        raise TracekitError(
            f"No cause is marked in this run, whose outcome is {run.facts['outcome']}. "
            "--outline lists its turns."
        )
    # A prompt shares the event of the reply that follows it.
    holders = [
        (all(mark.event_id != event for mark in turn.marks), turn.kind in _PROMPTS, number)
        for number, turn in numbered
        if event in turn.event_ids
    ]
    if holders:
        return min(holders)[-1]
    query = "select position from event_tree where run_id = ? and event_id = ?"
    position = scalar(connection, query, [run.facts["run_id"], event])
    if position is None:
        raise TracekitError(f"This run has no event {event[:80]!r}. --outline lists its turns.")
    # An event that says nothing is read at the turn before it.
    earlier = ((turn.position, number) for number, turn in numbered if turn.position <= position)
    return max(earlier, default=(0, 1))[1]


def _around(run: Transcript, centre: int, context: int) -> range:
    """Turns with nothing to read do not count as context."""
    read = [n for n, turn in enumerate(run.turns, start=1) if not turn.is_silent or n == centre]
    place = read.index(centre)
    return range(read[max(place - context, 0)], read[min(place + context, len(read) - 1)] + 1)
