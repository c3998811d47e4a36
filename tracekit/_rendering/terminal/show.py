"""What `show` prints at a terminal."""

from collections.abc import Iterator, Sequence
from functools import lru_cache
from itertools import groupby
from operator import itemgetter
from typing import Any

from tracekit._analysis.show.coding import split_edits
from tracekit._analysis.show.transcript import Transcript
from tracekit._analysis.show.turn import Turn
from tracekit._analysis.show.values import Path, leaf_text, parse
from tracekit._rendering.coding import edit_lines, edit_title, file_remarks, files_caption, strip
from tracekit._rendering.figures import plural
from tracekit._rendering.formats import one_line
from tracekit._rendering.terminal.lines import Screen
from tracekit._rendering.terminal.tree import print_heading
from tracekit._rendering.turns import (
    caller,
    checks_of,
    failure,
    grade_summary,
    incident_text,
    mark_title,
    own_reason,
    place,
    readable,
    subtitle,
    telling_grades,
    title,
)

# The lines and the characters after which a text folds.
_RESULT_FOLD = (20, 2000)
_REASONING_FOLD = (3, 300)
_MOST_CHECKS = 20
_MOST_FILES = 20
_STRIP_COLUMNS = 70
_COUNTS = (("+", "added"), ("-", "removed"))
_SIGN_STYLES = {"-": "red", "+": "green"}
DEEPEST_INDENT = 8
_TITLE_STYLES = {"user": "bold blue", "tool": "cyan", "aside": "cyan", "system": "bold dim"}
_MARK_STYLES = {"cause": "bold red", "violation": "red", "note": "blue", "source": "dim"}

# Some lines and their style.
Block = tuple[list[str], str]


def print_transcript(run: Transcript, full: bool, numbers: range | None = None) -> None:
    """With `numbers`, only those turns, each with its number."""
    print_heading(run.facts)
    screen = Screen()
    if not numbers or len(numbers) == len(run.turns):
        screen.print(screen.block(lines, style, "", 0) for lines, style in _work(run, full))
    screen.print(_drawn(screen, run, full, numbers))


def value_lines(value: Any, wrong: Sequence[Path] = ()) -> list[str]:
    """A value as an indented outline, with an arrow at the `wrong` parts."""
    if () in wrong:
        first, *rest = value_lines(value)
        return [f"{first}  ← the wrong value", *rest]
    if not (value and isinstance(value, dict | list)):
        return readable(leaf_text(value)).split("\n")
    outline = []
    for key, part in value.items() if isinstance(value, dict) else enumerate(value):
        label = "-" if isinstance(key, int) else _label(key)
        first, *rest = value_lines(part, wrong and [path[1:] for path in wrong if path[0] == key])
        if isinstance(key, int) or not (rest or (part and isinstance(part, dict | list))):
            outline.append(f"{label} {first}")
        else:
            outline += [label, f"  {first}"]
        outline += [f"  {line}" for line in rest]
    return outline


@lru_cache(maxsize=1024)
def _label(key: str) -> str:
    return f"{one_line(key)}:"


def _work(run: Transcript, full: bool) -> Iterator[Block]:
    """What a coding run opens with."""
    if files := run.work.files:
        yield [files_caption(files)], "bold"
        for file in files if full else files[:_MOST_FILES]:
            counts = (f"{sign}{file[key]:,}" for sign, key in _COUNTS if file[key])
            at = file["event_id"] and f"last at event {one_line(file['event_id'], 80)}"
            facts = ", ".join(filter(None, (" ".join(counts), file_remarks(file), at)))
            yield [f"  {one_line(file['path'], 200)}  ({facts})"], ""
        if files[_MOST_FILES:] and not full:
            yield _more(len(files) - _MOST_FILES, "file")
        yield [""], ""
    if drawn := strip(run, _STRIP_COLUMNS):
        yield [f"Actions: {drawn.caption} (✕ failed)"], "bold"
        for lane, cells in drawn.lanes.items():
            signs = {column: "✕" if row["failed"] else "■" for column, row in cells.items()}
            yield [f"  {lane:6}" + "".join(signs.get(n, "·") for n in range(drawn.columns))], ""
        yield [""], ""


def _drawn(screen: Screen, run: Transcript, full: bool, numbers: range | None) -> Iterator[str]:
    for number in numbers or range(1, len(run.turns) + 1):
        turn = run.turns[number - 1]
        level = min(turn.depth, DEEPEST_INDENT)
        guide = screen.paint("│ " * level, "dim")
        if turn.is_silent:
            for lines, style in _incidents(turn):
                yield screen.block([*lines, ""], style, guide, 2 * level)
            continue
        kind = "system" if turn.is_notice else turn.kind
        style = "bold red" if turn.failed else _TITLE_STYLES.get(kind, "bold")
        name = title(turn) + (f": {run.facts['outcome']}" if turn.kind == "verdict" else "")
        name = f"#{number} {name}" if numbers else name
        yield guide + screen.paint(name, style) + screen.paint(_facts(turn), "dim")
        body = _verdict(run, full) if turn.kind == "verdict" else _body(turn, full)
        for lines, style in (*body, *_marks(turn), *_incidents(turn)):
            if lines:
                yield screen.block(lines, style, f"{guide}  ", 2 * level + 2)
        if turn.kind != "verdict":
            yield screen.paint(" ".join("│" * (level + (turn.kind == "agent"))), "dim")


def _facts(turn: Turn) -> str:
    facts = [subtitle(turn) or ("tool" if turn.kind == "tool" else "")]
    if turn.takes_over:
        facts.append(f"called by {caller(turn)}")
    facts.append(failure(turn))
    # A finding names the hand-off's event, where `replay` names the call that gave its words.
    if turn.kind == "assistant" and turn.is_handoff:
        facts.append(f"from the model call {one_line(turn.event_id or '', 80)}")
    else:
        facts.append(place(turn))
    return f"  ({text})" if (text := ", ".join(filter(None, facts))) else ""


def _body(turn: Turn, full: bool) -> Iterator[Block]:
    if turn.reasoning:
        thought = readable(f"Reasoning: {turn.reasoning.strip()}").split("\n")
        yield from _folded(thought, "dim italic", None if full else _REASONING_FOLD)
    arguments, edits = split_edits(turn.parsed_arguments, turn.edits)
    if arguments:
        yield value_lines(arguments, turn.wrong_values), ""
    for edit in edits:
        yield [edit_title(edit)], "bold"
        for sign, lines in groupby(edit_lines(edit), itemgetter(0)):
            yield [f"{sign:1} {line}" for _, line in lines], _SIGN_STYLES.get(sign, "")
    if turn.kind not in ("tool", "aside"):
        wordless = turn.kind in ("agent", "stop") or turn.calls_tools or turn.tool_name
        yield _lines(turn.text) or ([] if wordless else ["(no text)"]), ""
    elif turn.text is None:
        yield ["→ (no result in the trace)"], "dim"
    else:
        first, *rest = value_lines(turn.parsed_text) if turn.text.strip() else ["(empty)"]
        fold = None if full or turn.marks else _RESULT_FOLD
        yield from _folded([f"→ {first}", *_indented(rest)], "red" if turn.failed else "dim", fold)


def _lines(text: str | None) -> list[str]:
    return value_lines(parse(text.strip("\n"))) if text and not text.isspace() else []


def _folded(lines: list[str], style: str, fold: tuple[int, int] | None) -> Iterator[Block]:
    whole = "\n".join(lines)
    shown = "\n".join(lines[: fold[0]])[: fold[1]] if fold else whole
    # Saying that a little is left out would take as much room as that little.
    if (rest := len(whole) - len(shown)) < 80:
        yield lines, style
    else:
        yield shown.split("\n"), style
        yield _more(rest, "character")


def _more(count: int, noun: str) -> Block:
    return [f"… {plural(count, f'more {noun}')}; --full shows them."], "yellow"


def _marks(turn: Turn) -> Iterator[Block]:
    for mark in turn.marks:
        style = _MARK_STYLES.get(mark.kind, "yellow")
        event = f" (event {one_line(mark.event_id, 80)})" if mark.event_id else ""
        yield [f"! {mark_title(mark)}{event}"], style
        yield _indented(_lines(mark.text)), style.removeprefix("bold ")


def _incidents(turn: Turn) -> Iterator[Block]:
    for mark in turn.incidents:
        if (text := incident_text(mark, turn)) or not turn.failed:
            yield [": ".join(filter(None, (f"! {mark_title(mark)}", text)))], "yellow"


def _verdict(run: Transcript, full: bool) -> Iterator[Block]:
    yield _lines(own_reason(run)), ""
    for grade in telling_grades(run):
        yield [f"{one_line(grade['scorer'] or 'Grader', 80)}: {grade_summary(grade)}"], "bold"
        for label, text in (("Answer", grade["answer"]), ("Reason", grade["reason"])):
            yield _indented(_lines(text and f"{label}: {text}")), ""
    checks = checks_of(run)
    shown = checks if full else checks[:_MOST_CHECKS]
    for passed, text in shown:
        sign = {True: "✓", False: "✕", None: "?"}[passed]
        yield [f"{sign} {one_line(text)}"], "red" if passed is False else "dim"
    if rest := len(checks) - len(shown):
        yield _more(rest, "check")
    for turn in run.turns[:-1]:
        for mark in turn.marks:
            if mark.kind == "cause":
                yield (
                    [one_line(f"{mark_title(mark)}, marked above at event {mark.event_id}")],
                    "red",
                )


def _indented(lines: list[str]) -> list[str]:
    return [f"  {line}" for line in lines]
