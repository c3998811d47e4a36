"""The SQL that ships with tracekit."""

import re
from dataclasses import dataclass
from functools import cache
from pathlib import Path

# A wheel holds queries/ and schemas/ inside the package; a checkout holds them beside it.
_PACKAGE = Path(__file__).parent.parent
ROOT = _PACKAGE if (_PACKAGE / "queries").is_dir() else _PACKAGE.parent
_VIEW = re.compile(r"^create or replace view (\w+) as\n(.*?);$(.*)", re.DOTALL | re.MULTILINE)
_HEADER = re.compile(r"^-- (Kept|Needs|Then|Joins): (.+)$", re.MULTILINE)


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


def macros() -> str:
    return ";\n".join(map(text, names("macros")))


def model(path: str) -> View:
    found = _VIEW.search(text(path) + ";")
    if found is None:
        raise ValueError(f"queries/{path}.sql has no `create or replace view NAME as` line")
    return View(found[1], found[2], found[3], dict(_HEADER.findall(text(path)[: found.start()])))


@cache
def names(folder: str) -> list[str]:
    """The files in and below a folder of queries/, as `text` takes them."""
    root = ROOT / "queries"
    files = sorted((root / folder).rglob("*.sql"))
    return [path.relative_to(root).with_suffix("").as_posix() for path in files]
