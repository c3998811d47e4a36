"""A call's arguments as markup, with its edits as diffs and a written file as written."""

import json
from collections.abc import Iterator
from functools import partial, reduce
from html import escape
from itertools import groupby
from operator import getitem
from typing import Any

from markupsafe import Markup

from tracekit._analysis.show.coding import Edit, split_edits
from tracekit._analysis.show.turn import Turn
from tracekit._analysis.show.values import Path
from tracekit._rendering.coding import Line, edit_lines, edit_title
from tracekit._rendering.html.contents import Emphasis, content, folded, left_out
from tracekit._rendering.terminal.diff import changed_words

_CLASSES = {"-": "removed", "+": "added", " ": "kept"}
_MOST_CHARS_BY_WORD = 5000


def arguments(turn: Turn, most_chars: int, unfolded: bool, emphasis: Emphasis) -> Markup:
    given = turn.parsed_arguments
    rest, edits = split_edits(given, turn.edits)
    show = partial(content, most_chars=most_chars, unfolded=unfolded, emphasis=emphasis, value=rest)
    fold = "tall" if turn.edits else "medium"
    if not edits:
        return show(turn.arguments or "", fold=fold)
    text = rest if isinstance(rest, str) else json.dumps(rest, ensure_ascii=False, default=str)
    others = {_at(given, path): other for path, other in emphasis.differing.items()}
    room = most_chars // len(edits)
    diffs = (_edit(edit, room, unfolded, others.get(edit.new_text or "")) for edit in edits)
    return Markup("").join([show(text, fold=fold) if rest else "", *diffs])


def _at(value: Any, path: Path) -> str | None:
    """The text at a path, if it is one."""
    part = reduce(getitem, path, value)
    return part if isinstance(part, str) else None


def _edit(edit: Edit, most_chars: int, unfolded: bool, other: object) -> Markup:
    """`other` is what another run wrote here. The lines that it lacks are marked."""
    lines = list(edit_lines(edit))
    size = sum(len(line) + 1 for _, line in lines)
    known = set(other.split("\n")) if isinstance(other, str) else None
    if size > most_chars:
        head = _first(lines, most_chars // 2)
        tail = _first([(sign, line[::-1]) for sign, line in reversed(lines)], most_chars // 2)
        tail = [(sign, line[::-1]) for sign, line in reversed(tail)]
        gap = left_out(size - sum(len(line) + 1 for _, line in head + tail))
        shown = _listing(head, known) + gap + _listing(tail, known)
    else:
        shown = _listing(lines, known) if lines else Markup("<small>No text.</small>")
    return Markup('<figure class="edit"><figcaption>{}</figcaption>{}</figure>').format(
        edit_title(edit), folded(shown, size, "tall", unfolded)
    )


def _first(lines: list[Line], characters: int) -> list[Line]:
    taken = []
    for sign, line in lines:
        if characters <= 0:
            break
        taken.append((sign, line[:characters]))
        characters -= len(line) + 1
    return taken


def _listing(lines: list[Line], known: set[str] | None) -> Markup:
    """The style sheet draws the signs, so that copied lines are the file's own."""
    rows = []
    for (sign, line), shown in zip(lines, _with_changed_words(lines), strict=True):
        is_own = known is not None and sign in ("+", "") and line.strip() and line not in known
        classes = _CLASSES.get(sign, "written") + " differs" * bool(is_own)
        rows.append(f'<span class="{classes}">{shown}\n</span>')
    return Markup(f"<pre>{''.join(rows)}</pre>")


def _with_changed_words(lines: list[Line]) -> Iterator[str]:
    for _, stretch in groupby(lines, lambda line: line[0] in ("-", "+")):
        sides: dict[str, list[str]] = {}
        for sign, line in stretch:
            sides.setdefault(sign, []).append(line)
        texts = ["\n".join(side) for side in sides.values()]
        by_word = len(texts) == 2 and max(map(len, texts)) <= _MOST_CHARS_BY_WORD
        for text, other in zip(texts, reversed(texts), strict=True):
            pieces, done = [], 0
            for start, end in changed_words(text, other) if by_word else ():
                changed = escape(text[start:end]).replace("\n", "</b>\n<b>")
                pieces += [escape(text[done:start]), f"<b>{changed}</b>"]
                done = end
            yield from "".join([*pieces, escape(text[done:])]).split("\n")
