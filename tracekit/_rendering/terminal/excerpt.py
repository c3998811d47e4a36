"""What `show` prints for a part of a transcript, and for an outline."""

from tracekit._analysis.show.excerpt import Excerpt, start_of
from tracekit._analysis.show.transcript import Transcript
from tracekit._rendering.formats import one_line
from tracekit._rendering.terminal import say
from tracekit._rendering.terminal.lines import Screen
from tracekit._rendering.terminal.show import DEEPEST_INDENT, print_transcript
from tracekit._rendering.terminal.tree import print_heading
from tracekit._rendering.turns import failure, mark_title, title


def print_excerpt(excerpt: Excerpt, outline: bool, full: bool) -> None:
    run, numbers = excerpt.run, excerpt.numbers
    if outline and numbers:
        print_heading(run.facts)
        Screen().print(filter(None, (_outlined(run, number) for number in numbers)))
        say()
    else:
        print_transcript(run, full, numbers)
    if numbers and (outline or len(numbers) < len(run.turns)):
        further = "" if outline else ", and --outline lists them"
        which = f"Turns {numbers[0]} to {numbers[-1]} of {len(run.turns)}"
        say(f"{which}. --turns FIRST:LAST reads any of them{further}.", "dim")


def _outlined(run: Transcript, number: int) -> str | None:
    turn = run.turns[number - 1]
    if turn.is_silent and not turn.incidents:
        return None
    name = " ".join(filter(None, (title(turn), failure(turn) and f"({failure(turn)})")))
    said = ": ".join(filter(None, (name, one_line(start_of(run, number)))))
    marks = dict.fromkeys(f"  ! {mark_title(mark)}" for mark in (*turn.marks, *turn.incidents))
    return f"#{number} {'│ ' * min(turn.depth, DEEPEST_INDENT)}{said}{''.join(marks)}"
