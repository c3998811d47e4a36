"""One span's attributes, looked up by what they mean in the table of conventions."""

import re
from collections import defaultdict
from dataclasses import fields
from functools import lru_cache
from operator import itemgetter
from typing import Any, NamedTuple

from tracekit._derive.spans.conventions import CONVENTIONS, Convention, Kind
from tracekit._derive.spans.values import Record, is_withheld, word
from tracekit._usage.names import is_usage_like, usage_part

_NUMBERED = re.compile(r"(.+?)\.(\d{1,6})\.(.+)")
_PREFIXES = sorted((p for row in CONVENTIONS for p in row.usage_under), key=len, reverse=True)
_NOT_USAGE = tuple(prefix for row in CONVENTIONS for prefix in row.not_usage)
_NAMES = [(re.compile(name), kind) for row in CONVENTIONS for name, kind in row.names.items()]
_KINDS = {
    (key, value): kind
    for row in CONVENTIONS
    for key, kinds in row.kinds.items()
    for kind, values in kinds.items()
    for value in values.lower().split()
}
# Spans with more keys than this are long histories, whose layouts do not come again.
_MOST_KEYS_REMEMBERED = 200


class Numbered(NamedTuple):
    """A flattened list: `llm.input_messages.0.message.role` is a field of its first item."""

    raw: Record
    layout: dict[int, list[tuple[str, str]]]

    def items(self) -> list[Record]:
        raw = self.raw
        return [
            {path: raw[key] for path, key in paths if not is_withheld(raw[key])}
            for _, paths in sorted(self.layout.items())
        ]


class _Use(NamedTuple):
    """What a key is read for. `meaning` is the rest of its entry, where it has one."""

    column: str
    rank: int
    meaning: Any = None


class _Layout(NamedTuple):
    """Where a span has what. It depends on the keys alone, which most spans share with others."""

    keys: dict[str, list[tuple[str, Any]]]
    numbered: dict[str, dict[int, list[tuple[str, str]]]]
    is_gen_ai: bool
    has_evaluations: bool


class Attributes:
    __slots__ = ("_keys", "_numbered", "has_evaluations", "is_gen_ai", "raw")

    def __init__(self, raw: Record) -> None:
        self.raw = raw
        find = _remembered_layout if len(raw) <= _MOST_KEYS_REMEMBERED else _layout
        self._keys, self._numbered, self.is_gen_ai, self.has_evaluations = find(tuple(raw))

    def has(self, column: str) -> bool:
        return column in self._keys

    def keys(self, column: str) -> list[tuple[str, Any]]:
        """The span's keys for a column of the table, best first, each with its meaning."""
        return self._keys.get(column, [])

    def values(self, *columns: str) -> list[Any]:
        found = []
        for column in columns:
            for key, meaning in self._keys.get(column, ()):
                if meaning is Numbered:
                    found.append(Numbered(self.raw, self._numbered[key]))
                elif not is_withheld(value := self.raw[key]):
                    found.append(value)
        return found

    def numbered(self, prefix: str) -> list[Record]:
        layout = self._numbered.get(prefix)
        return Numbered(self.raw, layout).items() if layout else []

    def word(self, column: str) -> str | None:
        for key, _ in self._keys.get(column, ()):
            if found := word(self.raw[key]):
                return found
        return None

    def stated_kinds(self) -> list[Kind]:
        """Best first. A generic kind, such as a chain, gives way to any more telling one."""
        kinds = []
        for key, _ in self._keys.get("kinds", ()):
            if kind := _KINDS.get((key, (word(self.raw[key]) or "").lower())):
                kinds.append(kind)
        if len(kinds) > 1 and "langsmith.span.kind" not in self.raw:
            kinds.sort(key=lambda kind: (kind != "embedding", kind == "other"))
        return kinds

    def reports_failure(self) -> bool:
        return self.has("failed") and any(
            str(self.raw[key]).strip('"').lower() == failing for key, failing in self.keys("failed")
        )


@lru_cache(maxsize=4096)
def named_kind(span_name: str) -> tuple[Kind | None, str | None]:
    """What a span's name says that it is, and the name of the tool or agent if it holds one."""
    for pattern, kind in _NAMES:
        if found := pattern.fullmatch(span_name):
            return kind, found[1].strip("'") if pattern.groups else None
    return None, None


def _layout(keys: tuple[str, ...]) -> _Layout:
    uses = []
    numbered: dict[str, dict[int, list[tuple[str, str]]]] = {}
    for key in keys:
        for column, rank, meaning in _uses(key):
            if column == "numbered":
                numbered.setdefault(meaning[0], {}).setdefault(rank, []).append((meaning[1], key))
            else:
                uses.append((rank, column, key, meaning))
    for prefix in numbered:
        for column, rank, _ in _TABLE.get(prefix, ()):
            if column in ("sent", "replied"):
                uses.append((rank, column, prefix, Numbered))
    by_column: dict[str, list[tuple[str, Any]]] = {}
    for _, column, key, meaning in sorted(uses, key=itemgetter(0)):
        by_column.setdefault(column, []).append((key, meaning))
    is_gen_ai = any(key.startswith(("gen_ai.", "llm.")) for key in keys)
    return _Layout(by_column, numbered, is_gen_ai, any("evaluation" in key for key in keys))


_remembered_layout = lru_cache(maxsize=1024)(_layout)


@lru_cache(maxsize=1 << 16)
def _uses(key: str) -> list[_Use]:
    if key in _TABLE:
        return _TABLE[key]
    if numbered := _NUMBERED.fullmatch(key):
        prefix, place, path = numbered.groups()
        return [_Use("numbered", int(place), (prefix, path))]
    for prefix in _PREFIXES:
        if key.startswith(prefix) and (part := usage_part(prefix, key[len(prefix) :])):
            return [_Use("usage_under", 0, part)]
    first, _, rest = key.partition(".")
    if varied := _TABLE.get(f"{first}.*.{rest.partition('.')[2]}"):
        return varied
    is_suspect = is_usage_like(key) and not key.startswith(_NOT_USAGE)
    return [_Use("usage_like", 0)] if is_suspect else []


def _table_by_key() -> dict[str, list[_Use]]:
    uses = defaultdict(list)
    columns = [each.name for each in fields(Convention)]
    rank = 0
    for row in CONVENTIONS:
        for column in columns:
            if column in ("name", "names", "usage_under", "not_usage"):
                continue
            keys = getattr(row, column)
            for key in keys:
                rank += 1
                if column != "kinds" or key not in uses:
                    meaning = keys[key] if column in ("marks", "failed") else None
                    uses[key].append(_Use(column, rank, meaning))
    return dict(uses)


_TABLE = _table_by_key()
