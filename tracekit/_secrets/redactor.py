"""Puts placeholders in the place of secrets, and leaves every other byte as it was."""

import hashlib
import json
import re
from collections.abc import Iterable, Iterator
from typing import Any

from tracekit._secrets.finding import (
    Finder,
    Span,
    as_shown,
    built_in_secrets,
    may_hold_secrets,
    spans_of,
)
from tracekit._secrets.named import what_it_holds
from tracekit.errors import TracekitError

_PLACEHOLDER = re.compile(r"(\[REDACTED:[0-9a-f]{10}\])")
# What ties events together, which users' patterns leave alone.
_STRUCTURE = {"event_id", "parent_event_id", "event_type", "timestamp", "run_id", "tool_call_id"}
_STRUCTURE |= {"trace_id", "span_id", "digest", "lasting_id", "format", "role", "messages_are"}
_STRUCTURE |= {"opening_id", "content_id"}
# Fields that only wrap what the name before them stands for.
_WRAPPERS = {"value", "values", "default", "stringvalue", "string_value", "arrayvalue"}
_NAME = re.compile(r"[\w.-]{3,100}")
_STRING = re.compile(r'("(?:[^"\\]++|\\.)*+(")?)(\s*:)?')
_DEEPEST_WRAPPING = 8


class Redactor:
    def __init__(self, patterns: Iterable[str] = ()) -> None:
        self.patterns = list(patterns)
        self.count = 0
        """How many times a secret was replaced."""
        self.patterns_that_matched: set[str] = set()
        self._own = [_compiled(pattern) for pattern in self.patterns]

    @classmethod
    def asked_for(
        cls, redact: bool | Iterable[str], patterns: Iterable[str] = ()
    ) -> "Redactor | None":
        """`redact` is a flag, or the user's own patterns, which apply beside the built-in ones."""
        own = [redact] if isinstance(redact, str) else [] if isinstance(redact, bool) else redact
        own = [*own, *patterns]
        return cls(own) if own or redact is not False else None

    @property
    def summary(self) -> str:
        return f"Secrets replaced: {self.count:,}."

    def json(self, text: str, wrapping: int = 0) -> str:
        """JSON, whole or cut off, with its strings redacted."""
        if not self._own and not may_hold_secrets(text):
            return text
        # The last key, and the last string that named a secret, as a key or as a value.
        key, name, end = "", "", 0

        def string(found: re.Match[str]) -> str:
            nonlocal key, name, end
            literal, closed, colon = found.groups("")
            if not closed:
                return self._replaced(found[0], own=True)
            value, between = _decoded(literal), text[end : found.start()]
            if "]" in between or "}" in between or (colon and value.lower() not in _WRAPPERS):
                name = ""
            if colon or (key in _STRUCTURE and not wrapping and not between.strip()):
                # Users' patterns are for what was said, not for ids and the names of fields.
                changed = self.identifier(value)
            elif name and not _is_json(value):
                changed = self._replaced(value, own=True, lead=name + (': "' if key else '", "'))
            else:
                changed = self.text(value, wrapping + 1)
            if changed == value and _NAME.fullmatch(value):
                if may_hold_secrets(value) and what_it_holds(value):
                    name = value
                elif value.startswith("-"):
                    name = ""
            elif name.startswith("-"):
                name = ""
            key, end = value if colon else "", found.end()
            return found[0] if changed == value else json.dumps(changed) + colon

        return _STRING.sub(string, text)

    def text(self, text: str, wrapping: int = 0) -> str:
        if wrapping < _DEEPEST_WRAPPING and _is_json(text):
            return self.json(text, max(wrapping, 1))
        return self._replaced(text, own=True)

    def identifier(self, text: str) -> str:
        """An id changes in the same way wherever it stands, so what it ties together stays tied."""
        return self._replaced(text, own=False)

    def raw(self, text: str) -> str:
        """Input that was refused, and may be anything."""
        return self._replaced(self.json(text), own=not _is_json(text))

    def _replaced(self, text: str, *, own: bool, lead: str = "") -> str:
        """`lead` is the name that the text follows in JSON, as it would be written before it."""

        def built_in(shown: str) -> Iterator[Span]:
            spans = built_in_secrets(lead + shown)
            return (
                (start - len(lead), end - len(lead)) for start, end in spans if start >= len(lead)
            )

        finders: list[Finder] = [built_in] if lead or may_hold_secrets(text) else []
        if own and self._own:
            finders.append(self._own_secrets)
        if not finders:
            return text
        parts = _PLACEHOLDER.split(text)
        for number in range(0, len(parts), 2):
            part, pieces, done = parts[number], [], 0
            for (start, end), secret in as_shown(part, finders):
                pieces += [part[done:start], self._placeholder(secret)]
                done = end
            parts[number] = "".join(pieces) + part[done:]
        return "".join(parts)

    def _own_secrets(self, text: str) -> Iterator[Span]:
        for pattern in self._own:
            for span in spans_of(pattern, text):
                self.patterns_that_matched.add(pattern.pattern)
                yield span

    def _placeholder(self, secret: str) -> str:
        self.count += 1
        return f"[REDACTED:{digest_of(secret)}]"


def digest_of(text: str) -> str:
    return hashlib.sha256(text.encode(errors="replace")).hexdigest()[:10]


def _compiled(pattern: str) -> re.Pattern[str]:
    try:
        return re.compile(pattern)
    except (re.error, RecursionError, OverflowError) as problem:
        raise TracekitError(
            f"The pattern {pattern!r} is no regular expression: {problem}."
        ) from None


def _decoded(literal: str) -> Any:
    if "\\" not in literal:
        return literal[1:-1]
    try:
        return json.loads(literal, strict=False)
    except ValueError:
        return literal[1:-1]


def _is_json(text: str) -> bool:
    if text.lstrip()[:1] not in ("{", "[", '"'):
        return False
    try:
        json.loads(text, strict=False)
    except (ValueError, RecursionError):
        return False
    return True
