"""Looks a model's quote up in the run. Stricter than a search: letter case and signs count."""

import re

from tracekit._asking.material import Material, Passage

# Line breaks as JSON writes them, and what opens a line in Markdown or a diff.
_LAYOUT = re.compile(r"\\+[nrt]|^[ \t]*(?:[>+-]+(?!\d)[ \t]*)+", re.MULTILINE)
# Words, and all signs but those of emphasis, quoting and escaping.
_PIECES = re.compile(r"[^\W_]+|[^\w\s*`~#|\\\"'\u2018\u2019\u201c\u201d\u201e]")
# Anything shorter is in nearly every run, so it counts only if it is a whole message.
_LEAST_CHARS = 4


def find_quote(run: Material, quote: str, turn: object) -> Passage | None:
    """The turn that the model names, if that holds the quote, and else the first that does."""
    wanted = set(_spellings(quote)) - {""}
    for passage in sorted([*run.passages, *run.report], key=lambda each: each.number != turn):
        texts = (f"{passage.text}\n{passage.result or ''}", passage.result or "")
        for text in (spelling for each in texts for spelling in _spellings(each)):
            if any(each in text if len(each) >= _LEAST_CHARS else each == text for each in wanted):
                return passage
    return None


def _spellings(text: str) -> list[str]:
    """With and without the layout, since a backslash or a dash may also be meant as it stands."""
    return [" ".join(_PIECES.findall(each)) for each in {text, _LAYOUT.sub(" ", text)}]
