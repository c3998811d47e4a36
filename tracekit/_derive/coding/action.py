"""The values that the parsers of calls give, and the tables that they go by."""

import tomllib
from dataclasses import dataclass, field
from functools import cache
from typing import Any

from tracekit._sql import queries

# Of one command or script. What lies beyond is reported as an `unknown` action.
MAX_CHARACTERS = 200_000


@dataclass(slots=True)
class Edit:
    path: str
    form: str
    old_text: str | None
    new_text: str | None
    added: int | None = None
    removed: int | None = None


@dataclass(slots=True)
class Action:
    kind: str
    paths: list[str] = field(default_factory=list)
    edits: list[Edit] = field(default_factory=list)
    program: str | None = None
    command: str | None = None
    failed: bool | None = None
    not_found: bool = False
    tests_ran: bool | None = None
    failed_tests: list[str] | None = None


@cache
def table(name: str) -> dict[str, Any]:
    path = queries.ROOT / "queries" / "structure" / "coding" / f"{name}.toml"
    return tomllib.loads(path.read_text(encoding="utf-8"))
