"""Looks a model's quote up in the run. Stricter than a search: letter case and signs count."""

import re

from tracekit._asking.material import Material, Passage

# Line breaks as JSON writes them, and what opens a line in Markdown or a diff.
_LAYOUT = re.compile(r"\\+[nrt]|^[ \t]*(?:[>+-]+(?!\d)[ \t]*)+", re.MULTILINE)
# Words, and all signs but those of emphasis, quoting and escaping.
_PIECES = re.compile(r"[^\W_]+|[^\w\s*`~#|\\\"'\u2018\u2019\u201c\u201d\u201e]")
# The headings that we put between a run's texts.
_OUR_MARKS = re.compile(r"\[\w{8} (?:turn \d+|after the run)\].*\n|\[\w{8} result\]")
# Anything shorter is in nearly every run, so it counts only if it is a whole line.
_LEAST_CHARS = 4


def find_quote(run: Material, quote: str, turn: object) -> Passage | None:
    """The turn that the model names, if that holds the quote, and else the first that does."""
    wanted = set(_spellings(_OUR_MARKS.sub(" ", quote))) - {""}
    for passage in sorted([*run.passages, *run.report], key=lambda each: each.number != turn):
        text = f"{passage.text}\n{passage.result or ''}"
        if any(len(each) < _LEAST_CHARS for each in wanted):
            if any(wanted.intersection(_spellings(line)) for line in text.splitlines()):
                return passage
        elif any(each in spelling for spelling in _spellings(text) for each in wanted):
            return passage
    return None


def _spellings(text: str) -> list[str]:
    """With and without the layout, since a backslash or a dash may also be meant as it stands."""
    return [" ".join(_PIECES.findall(each)) for each in {text, _LAYOUT.sub(" ", text)}]
