"""The models in queries/: what each one reads, its stage, and whether a store keeps its rows."""

import hashlib
import json
import re
from dataclasses import dataclass
from enum import IntEnum
from functools import cache
from graphlib import TopologicalSorter
from pathlib import Path

from tracekit._sql import queries


class Stage(IntEnum):
    """What a change makes stale is its own stage and the later ones."""

    STRUCTURE = 0
    FINDINGS = 1
    VERDICTS = 2


_READ = re.compile(r"\b(?:from|join)\s+(\w+)")
_COMMON_TABLE = re.compile(r"\b(\w+) as (?:not )?(?:materialized )?\(")
_COMMENT = re.compile(r"--.*")
_PACKAGE = Path(__file__).parent.parent
# Python that a `Then` header runs, or that such a step calls.
_STEP_SOURCES = ("_derive", "_usage", "formats/_messages")


@dataclass(frozen=True)
class Model:
    name: str
    select: str
    comments: str
    stage: Stage
    # "in the store", "in the batch" (a table while deriving) or "never" (a view).
    kept: str
    # From clauses. If none of them has rows, the model is empty and is not planned.
    needs: tuple[str, ...]
    # Models whose rows are added to the query's, by column name.
    members: tuple[str, ...]
    # A function of this package, through which the query's rows pass.
    then: str | None

    @property
    def table(self) -> str:
        """Where the store caches its rows."""
        return f"_cached_{self.name.lstrip('_')}"


@cache
def per_run_models() -> dict[str, Model]:
    models = (_model(path, stage) for stage in Stage for path in queries.names(stage.name.lower()))
    return {model.name: model for model in models}


def stored_models(since: Stage = Stage.STRUCTURE) -> list[Model]:
    return [
        model
        for model in per_run_models().values()
        if model.kept == "in the store" and model.stage >= since
    ]


@cache
def across_run_models() -> list[queries.View]:
    views = {view.name: view for view in map(queries.model, queries.names("across_runs"))}
    reads = {
        name: [each for each in tables_read(view.select) if each in views and each != name]
        for name, view in views.items()
    }
    return [views[name] for name in TopologicalSorter(reads).static_order()]


@cache
def tables_read(sql: str) -> list[str]:
    code = _COMMENT.sub("", sql)
    own = set(_COMMON_TABLE.findall(code))
    return [name for name in dict.fromkeys(_READ.findall(code)) if name not in own]


@cache
def read_by_models() -> set[str]:
    return {
        name
        for model in per_run_models().values()
        for name in (*tables_read(model.select), *(need.split()[0] for need in model.needs))
    }


@cache
def sources_of(sql: str) -> frozenset[str]:
    """The tables that a query scans, also through models that are views."""
    models = [per_run_models().get(name) for name in tables_read(sql)]
    inner = (sources_of(model.select) for model in models if model and model.kept == "never")
    return frozenset(tables_read(sql)).union(*inner)


@cache
def known_columns() -> dict[str, dict[str, str]]:
    """The columns of the models that are stored or can be skipped, so that none need be planned."""
    return dict(json.loads(queries.schema("derived.json")))


def stored_columns(model: Model) -> dict[str, str]:
    return {name: kind for name, kind in known_columns()[model.name].items() if name[0] != "_"}


@cache
def digest() -> str:
    """One digest a stage, and a last for the views across runs, joined by colons."""
    parts = [
        [repr(model) for model in per_run_models().values() if model.stage == stage]
        for stage in Stage
    ]
    steps = sorted(path for folder in _STEP_SOURCES for path in (_PACKAGE / folder).rglob("*.py"))
    steps.append(_PACKAGE / "_diffs.py")
    data = sorted((queries.ROOT / "queries").rglob("*.toml"))
    parts[0] += [queries.macros(), *(path.read_text(encoding="utf-8") for path in steps + data)]
    parts.append(list(map(repr, across_run_models())))
    return ":".join(hashlib.sha256("\0".join(part).encode()).hexdigest()[:16] for part in parts)


def first_stale(earlier_digest: str) -> Stage | None:
    pairs = zip(Stage, digest().split(":"), earlier_digest.split(":"), strict=False)
    return next((stage for stage, now, earlier in pairs if now != earlier), None)


def _model(path: str, stage: Stage) -> Model:
    view = queries.model(path)
    headers = view.headers
    members = queries.names(headers["Joins"]) if "Joins" in headers else []
    return Model(
        view.name,
        view.select,
        view.comments,
        stage,
        headers.get("Kept", "in the batch" if view.name.startswith("_") else "in the store"),
        tuple(headers["Needs"].split(" | ")) if "Needs" in headers else (),
        tuple(queries.model(each).name for each in members),
        headers.get("Then"),
    )
