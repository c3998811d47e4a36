"""Lays out two runs side by side."""

from dataclasses import dataclass
from itertools import groupby

from markupsafe import Markup

from tracekit._analysis.answer import Answer
from tracekit._analysis.diff import Alignment, Pair
from tracekit._analysis.show.transcript import Transcript
from tracekit._analysis.show.turn import Turn
from tracekit._analysis.show.values import ABSENT, path_text
from tracekit._rendering.html.contents import Emphasis
from tracekit._rendering.html.site import Site
from tracekit._rendering.terminal.diff import WHY_FIRST, summary
from tracekit._sql import Row

_MOST_PAIRS = 2000
_PAIRS_BEFORE_THE_FIRST = 200


@dataclass(frozen=True)
class Side:
    turn: Turn
    link: str
    arguments: Emphasis
    text: Emphasis


@dataclass(frozen=True)
class Line:
    pair: Pair
    sides: list[Side | None]
    # The fields that differ.
    paths: list[str]


def render(site: Site, answer: Answer[Alignment], others: list[Row]) -> Markup:
    alignment = answer.details
    pairs, start = alignment.pairs, 0
    if alignment.first and len(pairs) > _MOST_PAIRS:
        start = pairs.index(alignment.first) - _PAIRS_BEFORE_THE_FIRST
        start = min(max(start, 0), len(pairs) - _MOST_PAIRS)
    runs = (alignment.a, alignment.b)
    steps = [{turn: step for step, turn in enumerate(run.turns)} for run in runs]
    lines = [_line(site, pair, runs, steps) for pair in pairs[start : start + _MOST_PAIRS]]
    return site.show(
        "comparison",
        answer,
        alignment=alignment,
        headline=summary(alignment),
        why=WHY_FIRST.get(alignment.why or ""),
        stretches=[(key, list(each)) for key, each in groupby(lines, _kind_of_stretch)],
        shown=range(start, start + len(lines)),
        others=others,
    )


def _kind_of_stretch(line: Line) -> str:
    """What both runs share is folded, unless a finding rests on it."""
    if line.pair.differs:
        return "differs"
    return "marked" if line.pair.steps[0].turn.marks else "same"


def _line(
    site: Site, pair: Pair, runs: tuple[Transcript, Transcript], steps: list[dict[Turn, int]]
) -> Line:
    # A fact that one run dropped is looked for in both.
    fields = [name for step in pair.steps for name in step.turn.fields_in_question]
    has_wrong_value = any(step.turn.wrong_values for step in pair.steps)
    sides: list[Side | None] = []
    for place, step in enumerate((pair.a, pair.b)):
        if step is None:
            sides.append(None)
            continue
        arguments, text = (
            {
                path[1:]: values[1 - place]
                for path, *values in pair.differences
                if path[0] in names and values[place] is not ABSENT
            }
            for names in (("arguments",), ("text", "result"))
        )
        link = site.link("run", id=runs[place].facts["run_id"], step=steps[place][step.turn])
        in_arguments = Emphasis(arguments, fields, step.turn.wrong_values)
        in_text = Emphasis(text, [] if has_wrong_value else fields)
        sides.append(Side(step.turn, link, in_arguments, in_text))
    paths = [path_text(path) for path, _, _ in pair.differences if len(path) > 1]
    return Line(pair, sides, [path.removeprefix("arguments.") for path in paths])
