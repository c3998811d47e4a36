"""The models in queries/: what each one reads, its stage, and whether a store keeps its rows."""

import hashlib
import json
import re
from dataclasses import dataclass
from enum import IntEnum
from functools import cache
from graphlib import TopologicalSorter

from tracekit._sql import connect, queries, syntax


class Stage(IntEnum):
    """What a change makes stale is its own stage and the later ones."""

    STRUCTURE = 0
    FINDINGS = 1
    VERDICTS = 2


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
    def queries(self) -> list[str]:
        return [self.select, *(f"from {need}" for need in self.needs)]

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
    if alone := re.fullmatch(r"from (\w+)", sql):
        return [alone[1]]
    known = _tables_by_checksum()
    return (known if _checksum(sql) in known else _parsed([sql]))[_checksum(sql)]


def tables_listing() -> str:
    """What schemas/tables_read.txt holds. Parsing every model would take a tenth of a second."""
    return "".join(f"{' '.join([key, *read])}\n" for key, read in _parsed(_all_queries()).items())


@cache
def _tables_by_checksum() -> dict[str, list[str]]:
    """A query that has changed since the listing was written is parsed now."""
    lines = map(str.split, queries.schema("tables_read.txt").splitlines())
    listed = {key: read for key, *read in lines}
    changed = [sql for sql in _all_queries() if _checksum(sql) not in listed]
    return listed | _parsed(changed) if changed else listed


def _all_queries() -> list[str]:
    across = [queries.model(path).select for path in queries.names("across_runs")]
    return across + [sql for model in per_run_models().values() for sql in model.queries]


def _parsed(texts: list[str]) -> dict[str, list[str]]:
    with connect() as connection:
        return {_checksum(sql): syntax.tables(syntax.parse(connection, sql)) for sql in texts}


@cache
def _checksum(sql: str) -> str:
    return hashlib.sha256(queries.code_of(sql).encode()).hexdigest()[:12]


@cache
def read_by_models() -> set[str]:
    models = per_run_models().values()
    return {name for model in models for sql in model.queries for name in tables_read(sql)}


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
