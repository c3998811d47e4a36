"""The table in queries/structure/spans/conventions.toml, by the key or name that a span has."""

import re
import tomllib
from functools import lru_cache
from typing import Any, Literal, NamedTuple

from tracekit._sql import queries
from tracekit._usage.names import is_usage_like, usage_part

Kind = Literal[
    "llm", "embedding", "tool", "tool_part", "handoff", "agent", "loop", "judge", "other"
]

_FILE = queries.ROOT / "queries" / "structure" / "spans" / "conventions.toml"
CONVENTIONS: list[dict[str, Any]] = list(tomllib.loads(_FILE.read_text("utf-8")).values())


class Use(NamedTuple):
    """What a key is read for. `meaning` is the rest of its entry, where it has one."""

    column: str
    rank: int
    meaning: Any = None


@lru_cache(maxsize=1 << 16)
def uses_of(key: str) -> list[Use]:
    """A field of a flattened list has the column "numbered", and its place as its rank."""
    if key in _USES:
        return _USES[key]
    if numbered := _NUMBERED.fullmatch(key):
        prefix, place, path = numbered.groups()
        return [Use("numbered", int(place), (prefix, path))]
    for prefix in _USAGE_PREFIXES:
        if key.startswith(prefix) and (part := usage_part(prefix, key[len(prefix) :])):
            return [Use("usage_under", 0, part)]
    first, _, rest = key.partition(".")
    if varied := _USES.get(f"{first}.*.{rest.partition('.')[2]}"):
        return varied
    is_suspect = is_usage_like(key) and not key.startswith(_NOT_USAGE)
    return [Use("usage_like", 0)] if is_suspect else []


def uses_of_list(prefix: str) -> list[Use]:
    return [use for use in _USES.get(prefix, ()) if use.column in ("sent", "replied")]


@lru_cache(maxsize=4096)
def named_kind(span_name: str) -> tuple[Kind | None, str | None]:
    """What a span's name says that it is, and the name of the tool or agent if it holds one."""
    for pattern, kind in _NAMES:
        if found := pattern.fullmatch(span_name):
            return kind, found[1].strip("'") if pattern.groups else None
    return None, None


def _entries(column: str) -> list[tuple[str, Any]]:
    """A column of all conventions, best first: each key and what the table says of it."""
    cells = (row[column] for row in CONVENTIONS if column in row)
    return [(key, cell[key] if type(cell) is dict else None) for cell in cells for key in cell]


def _uses_by_key() -> dict[str, list[Use]]:
    kinds: dict[str, dict[str, Kind]] = {}
    for key, stated in _entries("kinds"):
        for kind, values in stated.items():
            kinds.setdefault(key, {}).update(dict.fromkeys(values.lower().split(), kind))
    uses = {key: [Use("kinds", rank, kinds[key])] for rank, key in enumerate(kinds)}
    columns = {column for row in CONVENTIONS for column in row}
    for column in columns - {"kinds", "names", "usage_under", "not_usage"}:
        for rank, (key, meaning) in enumerate(_entries(column)):
            uses.setdefault(key, []).append(Use(column, rank, meaning))
    return uses


_USES = _uses_by_key()
_NUMBERED = re.compile(r"(.+?)\.(\d{1,6})\.(.+)")
_USAGE_PREFIXES = sorted(dict(_entries("usage_under")), key=len, reverse=True)
_NOT_USAGE = tuple(dict(_entries("not_usage")))
_NAMES = [(re.compile(name), kind) for name, kind in _entries("names")]
