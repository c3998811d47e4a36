"""One span's attributes, looked up by what they mean in the table of conventions."""

from functools import lru_cache
from operator import itemgetter
from typing import Any, NamedTuple

from tracekit._derive.spans.conventions import Kind, uses_of, uses_of_list
from tracekit._derive.spans.values import Record, is_withheld, word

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

    def has(self, *columns: str) -> bool:
        """Whether the span has a key for any of these columns."""
        return not self._keys.keys().isdisjoint(columns)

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
        for key, by_value in self._keys.get("kinds", ()):
            if kind := by_value.get((word(self.raw[key]) or "").lower()):
                kinds.append(kind)
        if len(kinds) > 1 and "langsmith.span.kind" not in self.raw:
            kinds.sort(key=lambda kind: (kind != "embedding", kind == "other"))
        return kinds

    def reports_failure(self) -> bool:
        return "failed" in self._keys and any(
            str(self.raw[key]).strip('"').lower() == failing for key, failing in self.keys("failed")
        )


def _layout(keys: tuple[str, ...]) -> _Layout:
    uses = []
    numbered: dict[str, dict[int, list[tuple[str, str]]]] = {}
    for key in keys:
        for column, rank, meaning in uses_of(key):
            if column == "numbered":
                numbered.setdefault(meaning[0], {}).setdefault(rank, []).append((meaning[1], key))
            else:
                uses.append((rank, column, key, meaning))
    for prefix in numbered:
        uses += [(rank, column, prefix, Numbered) for column, rank, _ in uses_of_list(prefix)]
    by_column: dict[str, list[tuple[str, Any]]] = {}
    for _, column, key, meaning in sorted(uses, key=itemgetter(0)):
        by_column.setdefault(column, []).append((key, meaning))
    is_gen_ai = any(key.startswith(("gen_ai.", "llm.")) for key in keys)
    return _Layout(by_column, numbered, is_gen_ai, any("evaluation" in key for key in keys))


_remembered_layout = lru_cache(maxsize=1024)(_layout)
