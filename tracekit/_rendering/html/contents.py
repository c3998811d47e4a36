"""A turn's text, arguments or result as markup: values as fields and tables, long ones folded.

All of the text is escaped.
"""

import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from html import escape
from typing import Any

from markupsafe import Markup

from tracekit._analysis.show.values import ABSENT, Path, leaf_text, parse, paths_to
from tracekit._rendering.html.prose import code, prose
from tracekit._rendering.terminal.diff import changed_words
from tracekit._rendering.turns import readable

# A text is folded if it has half as many lines again as its fold shows; see transcript.css.
_FOLD_LINES = {"low": 4, "medium": 8, "tall": 24}
_LINE_CHARS = 110
_SHORT_VALUE = 60
_MOST_COLUMNS = 8
_FIELDS_A_LINE = 4
_MARKED = re.compile(r'<mark>|<\w+ class="(?:fact|differs|wrong)')


@dataclass(frozen=True)
class Emphasis:
    """What to mark in a value."""

    # The parts that differ from another run's, each with that run's value.
    differing: Mapping[Path, Any] = field(default_factory=dict)
    # The names of fields that a finding is about.
    fields: Iterable[str] = ()
    # The values within them that it calls wrong.
    wrong: Sequence[Path] = ()


PLAIN = Emphasis()


def content(
    text: str,
    *,
    most_chars: int,
    fold: str | None,
    spoken: bool = False,
    unfolded: bool = False,
    emphasis: Emphasis = PLAIN,
    value: Any = ABSENT,
) -> Markup:
    """`spoken` text is Markdown. Past `most_chars`, its middle is left out, and it says so.

    `unfolded` opens the fold of what was spoken, or has something marked in it. `value` is
    what the text spells, if the caller has parsed it.
    """
    if (excess := len(text) - most_chars) > 0:
        half = most_chars // 2
        shown = code(readable(text[:half])) + left_out(excess) + code(readable(text[-half:]))
    elif isinstance(value := parse(text) if value is ABSENT else value, dict | list):
        found = {path for name in emphasis.fields for path in paths_to(name, value)}
        shown = Markup(_Value(emphasis.differing, found, emphasis.wrong).markup(value, ()))
    elif emphasis.differing or (emphasis.fields and not spoken):
        marked = _marked(value.strip("\n"), emphasis.differing.get(()), emphasis.fields)
        shown = Markup(f'<p class="plain">{marked}</p>' if spoken else f"<pre>{marked}</pre>")
    else:
        shown = (prose if spoken else code)(readable(value).strip("\n").rstrip())
    unfolded = unfolded and (spoken or _MARKED.search(shown) is not None)
    return folded(shown, len(text), fold, unfolded) if fold else shown


def left_out(characters: int) -> Markup:
    return Markup(
        '<p class="notice">{:,} characters are left out here. '
        "<code>tracekit show RUN --full</code> prints them.</p>"
    ).format(characters)


def folded(shown: Markup, characters: int, fold: str, unfolded: bool) -> Markup:
    lines = max(shown.count("\n") + 1, min(characters, len(shown)) // _LINE_CHARS)
    if lines <= 1.5 * _FOLD_LINES[fold]:
        return shown
    return Markup(
        '<div class="fold {}"><div>{}</div><details{}><summary><span>Show all</span> '
        "<small>{:,} characters</small></summary></details></div>"
    ).format(fold, shown, " open" * unfolded, characters)


@dataclass(frozen=True)
class _Value:
    """Each line that a value takes on the page ends in a line break, so that it can be counted."""

    differing: Mapping[Path, Any]
    found: set[Path]
    wrong: Sequence[Path]

    def markup(self, value: Any, path: Path) -> str:
        if not value or not isinstance(value, dict | list):
            return self._leaf(value, path)
        if isinstance(value, dict):
            shown = self._fields(value, path)
        elif _is_table(value):
            shown = self._table(value, path)
        elif all(map(_is_short, value)):
            shown = ", ".join(self._leaf(each, (*path, n)) for n, each in enumerate(value))
        else:
            items = (f"<li>{self.markup(each, (*path, n))}</li>\n" for n, each in enumerate(value))
            shown = f'<ol class="items">{"".join(items)}</ol>'
        stands_out = path in self.differing or path in self.wrong
        return f'<div class="differs">{shown}</div>' if stands_out else shown

    def _fields(self, value: dict[str, Any], path: Path) -> str:
        """Short fields share their lines."""
        fields = []
        for place, (key, each) in enumerate(value.items(), start=1):
            shape = "short" if _is_short(each) else "block" if _is_block(each) else "wide"
            classes = "fact " * ((*path, key) in self.found) + shape
            gap = "\n" if shape == "block" else " "
            end = "\n" if shape != "short" or place % _FIELDS_A_LINE == 0 else " "
            shown = self.markup(each, (*path, key))
            fields.append(
                f'<div class="{classes}"><dt>{_text(key)}</dt>{gap}<dd>{shown}</dd></div>{end}'
            )
        return f'<dl class="fields">{"".join(fields).rstrip()}</dl>'

    def _table(self, rows: list[dict[str, Any]], path: Path) -> str:
        lines = ["<tr>" + "".join(f"<th>{_text(key)}</th>" for key in rows[0])]
        for place, row in enumerate(rows):
            cells = (
                ('<td class="fact">' if (*path, place, key) in self.found else "<td>")
                + self._leaf(row[key], (*path, place, key))
                for key in rows[0]
            )
            stands_out = (*path, place) in self.differing or (*path, place) in self.wrong
            lines.append(('<tr class="differs">' if stands_out else "<tr>") + "".join(cells))
        return '<div class="grid"><table>{}</table></div>'.format("\n".join(lines))

    def _leaf(self, value: Any, path: Path) -> str:
        text = leaf_text(value, self.differing.get(path, ABSENT))
        if path in self.wrong and path not in self.differing:
            return f'<mark class="wrong">{_text(text)}</mark>'
        if path not in self.differing:
            return str(code(readable(text))) if "\n" in text else _text(text)
        other = self.differing[path]
        by_words = isinstance(other, str) and " " in text and _marked(text, other, ())
        opening = '<mark class="wrong">' if path in self.wrong else "<mark>"
        shown = by_words if by_words else f"{opening}{_text(text)}</mark>"
        return f"<pre>{shown}</pre>" if "\n" in text else shown


def _marked(text: str, other: Any, fields: Iterable[str]) -> str:
    """Marks the words that `other` lacks and, more strongly, those that name one of `fields`."""
    text = readable(text)
    changed = changed_words(text, readable(other)) if isinstance(other, str) else []
    patterns = [_naming(name, text) for name in fields if name]
    named = re.compile(rf"(?i)(?<!\w)(?:{'|'.join(patterns)})" if patterns else r"(?!)")

    def part(start: int, end: int | None) -> str:
        pieces, done = [], 0
        for found in named.finditer(stretch := text[start:end]):
            pieces += [
                escape(stretch[done : found.start()]),
                f'<b class="fact">{escape(found[0])}</b>',
            ]
            done = found.end()
        return "".join([*pieces, escape(stretch[done:])])

    parts, done = [], 0
    for start, end in changed:
        parts += [part(done, start), f"<mark>{part(start, end)}</mark>"]
        done = end
    return "".join([*parts, part(done, None)])


def _naming(field_name: str, text: str) -> str:
    """A pattern for `late_fee` as "late fee" or, failing that, as "a fee for being late"."""
    words = [re.escape(word) for word in field_name.lower().split("_") if word] or ["_"]
    phrase, lowered = r"[\W_]?".join(words), text.lower()
    scattered = not re.search(phrase, lowered) and all(
        re.search(rf"\b{word}\b", lowered) for word in words
    )
    return rf"(?:{'|'.join(words)})\b" if scattered else phrase


def _text(text: str) -> str:
    return escape(readable(text))


def _is_short(value: Any) -> bool:
    if isinstance(value, str):
        return len(value) <= _SHORT_VALUE and "\n" not in value
    return not (value and isinstance(value, dict | list))


def _is_block(value: Any) -> bool:
    if isinstance(value, list):
        return not all(map(_is_short, value))
    return "\n" in value if isinstance(value, str) else not _is_short(value)


def _is_table(rows: list[Any]) -> bool:
    first = rows[0]
    return (
        len(rows) > 1
        and isinstance(first, dict)
        and 0 < len(first) <= _MOST_COLUMNS
        and all(isinstance(row, dict) and row.keys() == first.keys() for row in rows)
        and not any(_is_block(cell) for row in rows for cell in row.values())
    )
