"""The SQL that ships with tracekit."""

import os
import re
from dataclasses import dataclass
from functools import cache
from pathlib import Path

# A wheel holds queries/ and schemas/ inside the package; a checkout holds them beside it.
_PACKAGE = Path(__file__).parent.parent
ROOT = _PACKAGE if (_PACKAGE / "queries").is_dir() else _PACKAGE.parent
_VIEW = re.compile(r"^create or replace view (\w+) as\n((?:[^;]++|;(?!$))*);(.*)", re.S | re.M)
_HEADER = re.compile(r"^-- (Kept|Needs|Then|Joins): (.+)$", re.MULTILINE)
# A comment, or all that lies between two.
_SQL_PIECE = re.compile(
    r"""--.*|/\*(?s:.*?)\*/|((?:[^'"/-]++|'[^']*+'|"[^"]*+"|-(?!-)|/(?!\*))++|.)"""
)


@dataclass(frozen=True)
class View:
    """One file of queries/: a view's name, its query, its COMMENT ON statements and headers."""

    name: str
    select: str
    comments: str
    headers: dict[str, str]


def schema(name: str) -> str:
    return (ROOT / "schemas" / name).read_text(encoding="utf-8")


@cache
def text(name: str) -> str:
    """One file by its path under queries/, less `.sql` and the last semicolon."""
    return (ROOT / "queries" / f"{name}.sql").read_text(encoding="utf-8").rstrip().rstrip(";")


@cache
def code_of(sql: str) -> str:
    """Less comments and blank lines."""
    return without_blank_lines("".join(_SQL_PIECE.findall(sql)))


def without_blank_lines(code: str) -> str:
    return "\n".join(filter(None, map(str.rstrip, code.split("\n"))))


def macros() -> str:
    return ";\n".join(map(text, names("macros")))


@cache
def model(path: str) -> View:
    found = _VIEW.search(text(path) + ";")
    if found is None:
        raise ValueError(f"queries/{path}.sql has no `create or replace view NAME as` line")
    return View(found[1], found[2], found[3], dict(_HEADER.findall(text(path)[: found.start()])))


@cache
def names(folder: str, suffix: str = ".sql") -> list[str]:
    """The files in and below a folder of queries/, as `text` takes them."""
    root = str(ROOT / "queries")
    return sorted(  # pathlib takes five times as long, and every command lists the models.
        f"{place[len(root) + 1 :]}/{file.removesuffix(suffix)}".replace(os.sep, "/")
        for place, _, files in os.walk(f"{root}/{folder}")
        for file in files
        if file.endswith(suffix)
    )
