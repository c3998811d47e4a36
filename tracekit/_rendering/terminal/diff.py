"""What `diff` prints at a terminal, and the words that the comparison page shares with it."""

import re
from collections.abc import Iterator
from typing import Any

from rich.text import Text

from tracekit._analysis.diff import Alignment, Pair, Step, common
from tracekit._analysis.show.values import ABSENT, leaf_text, path_text
from tracekit._rendering.answers import verdict_mark
from tracekit._rendering.figures import plural
from tracekit._rendering.formats import one_line
from tracekit._rendering.terminal import say, styled
from tracekit._rendering.terminal.lines import Screen
from tracekit._rendering.terminal.show import value_lines
from tracekit._rendering.turns import mark_title, readable, subtitle, title

WHY_FIRST = {
    "missed": "the expected call that only one run made",
    "cause": "where the cause was found",
    "contrast": "where the run parts from the passing trials",
    "call": "the first tool call that differs",
    "result": "the first result that differs",
    "handoff": "the first hand-off that differs",
    "words": "the first words that differ",
}

_WORDS = re.compile(r"\w+|[^\w\s]")
# Below this share of words in common, marking the others would mark nearly everything.
_LEAST_IN_COMMON = 0.3
_MOST_DIFFERENCES = 6
_MOST_CHARS = 600
_LINE_CHARS = 100


def print_diff(alignment: Alignment, full: bool) -> None:
    for side, run in (("A", alignment.a.facts), ("B", alignment.b.facts)):
        name = one_line(f"{side}: {run['run_id']} {run['architecture'] or ''}")
        say(Text(f"{name} ") + styled(run["outcome"]) + verdict_mark(run))
    say()
    screen = Screen()
    screen.print(_lines(screen, alignment, full))
    say(f"\n{summary(alignment)}.")
    if alignment.first:
        row = alignment.pairs.index(alignment.first) + 1
        say(f"Read row {row:,} first: it is {WHY_FIRST[alignment.why or '']}.")


def summary(alignment: Alignment) -> str:
    if None in (alignment.a.facts["llm_calls"], alignment.b.facts["llm_calls"]):
        return "A run without a transcript has no steps to compare"
    calls = [pair for pair in alignment.pairs if any(step.turn.call_seq for step in pair.steps)]
    if changed := sum(pair.change != "same" for pair in calls):
        return f"The runs differ in {changed:,} of {plural(len(calls), 'tool call')}"
    if alignment.first is None:
        return "The runs said and did the same"
    if any(pair.differs for pair in calls):
        return "The runs made the same tool calls, with different results"
    if calls:
        return "The runs made the same tool calls, and differ in what was said"
    return "Neither run called a tool, and they differ in what was said"


def changed_words(text: str, other: str) -> list[tuple[int, int]]:
    """The stretches of `text` that `other` lacks; none if the two have little in common."""
    words, other_words = list(_WORDS.finditer(text)), _WORDS.findall(other)
    shared = {place for place, _ in common([word[0] for word in words], other_words)}
    if len(words) > 8 and len(shared) < _LEAST_IN_COMMON * min(len(words), len(other_words)):
        return []
    spans: list[tuple[int, int]] = []
    for place, word in enumerate(words):
        if place not in shared:
            joins = spans and word.start() - spans[-1][1] <= 3
            spans.append((spans.pop()[0] if joins else word.start(), word.end()))
    return spans


def _lines(screen: Screen, alignment: Alignment, full: bool) -> Iterator[str]:
    width = len(str(len(alignment.pairs)))
    for number, pair in enumerate(alignment.pairs, start=1):
        sign = {"only_a": "A", "only_b": "B"}.get(pair.change, "≠" if pair.differs else "=")
        turn = pair.steps[0].turn
        name = title(turn) + (f" ({subtitle(turn)})" if turn.is_handoff else "")
        if not pair.differs:
            gist = one_line(f"{name}  {_gist(pair.steps[0])}", _LINE_CHARS - width - 3)
            yield screen.paint(f"{number:>{width}} = {gist}", "dim")
            continue
        first = "  ← the first difference that matters" if pair is alignment.first else ""
        yield screen.paint(f"{number:>{width}} {sign} {name}", "bold") + screen.paint(first, "red")
        for text, style in _details(pair, full or pair is alignment.first):
            yield screen.block([text], style, " " * (width + 5), width + 5)


def _gist(step: Step) -> str:
    return " ".join(value_lines(step.arguments or step.text or "…"))[: 4 * _LINE_CHARS]


def _details(pair: Pair, full: bool) -> Iterator[tuple[str, str]]:
    if pair.a and pair.b:
        shown = pair.differences if full else pair.differences[:_MOST_DIFFERENCES]
        for path, a, b in shown:
            label = "" if path == ("text",) else f"{one_line(path_text(path))}: "
            yield f"A {label}{_quoted(a, b, full)}", "red"
            yield f"B {label}{_quoted(b, a, full)}", "green"
        if rest := len(pair.differences) - len(shown):
            yield f"… {plural(rest, 'more difference')}; --full shows them.", "yellow"
    else:
        (step,) = pair.steps
        if step.arguments:
            yield _quoted(step.arguments, ABSENT, full), ""
        if step.text:
            yield "→ " * (step.kind in ("tool", "aside")) + _quoted(step.text, ABSENT, full), "dim"
    for own, side in ((pair.a, "A"), (pair.b, "B")):
        for mark in own.turn.marks if own else ():
            if mark.kind == "cause":
                yield one_line(f"! {side}: {mark_title(mark)}. {mark.text}"), "bold red"


def _quoted(value: Any, other: Any, full: bool) -> str:
    """A value on one line. Of a long one, the part where it starts to differ."""
    if value is ABSENT:
        return "(absent)"
    value = leaf_text(value, other) if isinstance(value, str) else value
    text = " ".join(" ".join(value_lines(value)).split())
    if full or len(text) <= _MOST_CHARS:
        return text
    spans = changed_words(text, readable(other)) if isinstance(other, str) else []
    start = max(0, spans[0][0] - _MOST_CHARS // 4) if spans else 0
    shown = text[start : start + _MOST_CHARS]
    return f"{'…' * (start > 0)}{shown}… ({len(text) - len(shown):,} more characters with --full)"
