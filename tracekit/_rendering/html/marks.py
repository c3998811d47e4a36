"""Trace text with parts of it marked. All of the text is escaped."""

import difflib
import json
import re
from collections.abc import Iterable
from contextlib import suppress

from markupsafe import Markup

from tracekit._rendering.formats import printable

_VALUE = r"""\\"[^"]*\\"|"(?:[^"\\]|\\.)*"|'[^']*'|[^\s,{}\[\]]+"""
_TOKENS = re.compile(r"\w+|\W")
_MOST_TOKENS_TO_ALIGN = 400


def field(text: str, key: str | None) -> Markup:
    """A tool's result, indented if it is whole JSON, with a key and its value marked."""
    with suppress(ValueError, RecursionError):
        value = json.loads(text)
        text = value if isinstance(value, str) else json.dumps(value, indent=2, ensure_ascii=False)
    if not key:
        return _marked(text, [])
    quote = r"""(?:\\?["'])?"""
    name = rf"{quote}(?<!\w){re.escape(key)}(?!\w){quote}"
    found = list(re.finditer(rf"{name}[ \t]*[:=][ \t]*(?:{_VALUE})?", text))
    return _marked(text, (each.span() for each in found or re.finditer(name, text)))


def differences(a: str, b: str) -> tuple[Markup, Markup]:
    """Each text with the words marked that the other lacks."""
    tokens_a, tokens_b = _TOKENS.findall(a), _TOKENS.findall(b)
    if max(len(tokens_a), len(tokens_b)) > _MOST_TOKENS_TO_ALIGN:
        return _marked(a, []), _marked(b, [])
    blocks = difflib.SequenceMatcher(None, tokens_a, tokens_b, autojunk=False).get_opcodes()
    changed = [block for block in blocks if block[0] != "equal"]
    return (
        _marked(a, _spans(tokens_a, (block[1:3] for block in changed))),
        _marked(b, _spans(tokens_b, (block[3:5] for block in changed))),
    )


def _spans(tokens: list[str], ranges: Iterable[tuple[int, int]]) -> list[tuple[int, int]]:
    """Ranges of tokens as ranges of characters. A lone space or stop does not split a mark."""
    spans: list[tuple[int, int]] = []
    for first, last in ranges:
        start, end = (len("".join(tokens[:place])) for place in (first, last))
        if start < end:
            spans.append((spans.pop()[0] if spans and start - spans[-1][1] <= 2 else start, end))
    return spans


def _marked(text: str, spans: Iterable[tuple[int, int]]) -> Markup:
    parts, done = [], 0
    for start, end in spans:
        mark = Markup("<mark>{}</mark>").format(printable(text[start:end]))
        parts += [printable(text[done:start]), mark]
        done = end
    return Markup().join([*parts, printable(text[done:])])
