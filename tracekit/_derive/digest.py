"""Which code a store was derived with. Every command works this out, so nothing is compiled."""

import hashlib
import re
from functools import cache
from pathlib import Path

from tracekit._derive.models import Stage, across_run_models, per_run_models, tables_read
from tracekit._sql import queries

_ROOT = Path(__file__).parent.parent.parent
# What runs beside the models' own steps.
_MODULES = {
    Stage.STRUCTURE: ["tracekit._derive.derivation"],
    Stage.VERDICTS: ["tracekit._sql.confined_process"],
}
# A comment, a text in triple quotes, or all that lies between those.
_PYTHON_PIECE = re.compile(
    r'''\#.* | """[^"\\]*+(?:(?:\\.|\\\n|"(?!""))[^"\\]*+)*+"""
    | (?:[^"'\#]++ | "(?!"")(?:[^"\\\n]++|\\.)*+" | '(?:[^'\\\n]++|\\.)*+')++ | .''',
    re.VERBOSE,
)
_IMPORT = re.compile(r"from (tracekit[\w.]*) import (\([^)]*|.*)")


@cache
def digest() -> str:
    """One digest a stage, and a last for the store's views, joined by colons."""
    parts: list[dict[str, str]] = [{} for _ in Stage]
    for stage, part in zip(Stage, parts, strict=True):
        pending = [name for name, model in per_run_models().items() if model.stage == stage]
        pending += _MODULES.get(stage, ())
        while pending:
            name = pending.pop()
            if not any(name in earlier for earlier in parts):
                part[name], needed = _module(name) if "." in name else _model(name)
                pending += needed
    for stage, paths in (
        (Stage.STRUCTURE, [*queries.names("macros"), "load/notes_of_runs"]),
        (Stage.VERDICTS, queries.names("own_detectors") + queries.names("confined")),
    ):
        parts[stage] |= {path: queries.code_of(queries.text(path)) for path in paths}
    for stage, part in zip(Stage, parts, strict=True):
        for path in queries.names(stage.name.lower(), ".toml"):
            lines = (queries.ROOT / "queries" / f"{path}.toml").read_text("utf-8").split("\n")
            part[path] = "\n".join(line for line in lines if line.lstrip()[:1] not in ("", "#"))
    # The views hold the text of COMMENT ON.
    views = {each.name: queries.code_of(each.comments) for each in per_run_models().values()}
    views |= {
        each.name: queries.code_of(each.select + each.comments) for each in across_run_models()
    }
    texts = ("\0".join(f"{key}\0{part[key]}" for key in sorted(part)) for part in (*parts, views))
    return ":".join(hashlib.sha256(text.encode()).hexdigest()[:16] for text in texts)


def first_stale(earlier_digest: str) -> Stage | None:
    pairs = zip(Stage, digest().split(":"), earlier_digest.split(":"), strict=False)
    return next((stage for stage, now, earlier in pairs if now != earlier), None)


def python_code(source: str) -> str:
    """Less comments, docstrings and blank lines."""
    kept, before = [], "\n"
    for piece in _PYTHON_PIECE.findall(source):
        # A docstring starts a line that continues no other.
        is_docstring = piece.startswith('"""') and before.rstrip(" ").endswith("\n")
        if piece[0] != "#" and not (is_docstring and not before.rstrip().endswith((*"([{,",))):
            kept.append(piece)
            before = piece if piece.strip() else before[-200:] + piece
    return queries.without_blank_lines("".join(kept))


def _model(name: str) -> tuple[str, list[str]]:
    """Its code, and the models and modules that it needs."""
    if (model := per_run_models().get(name)) is None:
        return "", []
    needed = [*model.members, *(table for sql in model.queries for table in tables_read(sql))]
    if model.then:
        needed.append(f"tracekit._derive.{model.then.rpartition('.')[0]}")
    headers = (model.stage, model.kept, model.needs, model.members, model.then)
    return f"{headers}{queries.code_of(model.select)}", needed


def _module(name: str) -> tuple[str, list[str]]:
    """Its code, and the modules that define what it imports."""
    return _code(name) or "", [_home(origin, each) for origin, each in _imported(name)]


def _home(module: str, name: str) -> str:
    """A name that a module only passes on does not depend on the rest of that module."""
    origin = next((origin for origin, each in _imported(module) if each == name), None)
    if origin and origin != module:
        return _home(origin, name)
    is_submodule = name.islower() and _is_package(module) and _code(f"{module}.{name}")
    return f"{module}.{name}" if is_submodule else module


@cache
def _imported(module: str) -> list[tuple[str, str]]:
    """Each name, after the module that it is taken from."""
    found = _IMPORT.findall(_code(module) or "")
    return [(origin, name) for origin, names in found for name in re.findall(r"\w+", names)]


@cache
def _is_package(module: str) -> bool:
    return _ROOT.joinpath(*module.split(".")).is_dir()


@cache
def _code(module: str) -> str | None:
    path = module.replace(".", "/") + ("/__init__.py" if _is_package(module) else ".py")
    try:
        return python_code((_ROOT / path).read_text(encoding="utf-8"))
    except FileNotFoundError:
        return None
