"""Derives some runs' tables. It knows nothing of where their events are or where the rows go."""

from collections.abc import Callable, Generator
from contextlib import ExitStack, closing
from typing import Any

import duckdb

from tracekit._derive import detectors
from tracekit._derive.building import Builder, Inputs
from tracekit._derive.models import Model, Stage, per_run_models, stored_models
from tracekit._derive.resources import Resources, connect_within
from tracekit._sql import (
    Connection,
    Relation,
    cause_of,
    column_list,
    columns_of,
    connect,
    copied_from,
    is_ctrl_c,
    queries,
)
from tracekit._sql.confined import QueryFault

# Mistakes in the models or faults of the machine, which no run is to blame for.
_NO_RUNS_FAULT = (
    duckdb.BinderException,
    duckdb.CatalogException,
    duckdb.ParserException,
    duckdb.IOException,
    duckdb.InterruptException,
    ImportError,
)
# The longest chains of models end in these. The others fill the time beside them.
_STARTED_FIRST = ("messages", "_found")
_FROM_SAVED_DETECTORS = ("findings", "_detector_faults")


class Underivable(Exception):
    """One of the runs cannot be derived. The message continues "the run ..."."""


def derive(
    inputs: Inputs, since: Stage, resources: Resources, loaded: Callable[[], None]
) -> Generator[tuple[Model, Any]]:
    """The stored tables of a stage and the later ones, for Arrow, less those without rows.

    `loaded` is called once the events are in memory. Each table comes as soon as it is ready, so
    some may have come before `Underivable` is raised.

    The verdicts read the earlier stages' tables from `inputs`. The findings rest on working
    tables that no store keeps, so for them the structure is worked out again, but not returned.
    """
    models = {model.name: model for model in stored_models(since)}
    with ExitStack() as stack:
        try:
            connection = stack.enter_context(connect_within(resources))
            builder = stack.enter_context(closing(Builder(connection, inputs, since)))
            if since < Stage.VERDICTS:
                builder.has_rows("_batch")
                loaded()
            saved = _saved_detectors(connection, builder)
            waiting = _FROM_SAVED_DETECTORS if saved else ()
            names = [name for name in models if name not in waiting]
            names.sort(key=lambda name: name not in _STARTED_FIRST)
            finished = stack.enter_context(closing(builder.finished(names, resources.lanes)))
            for name, rows in finished:
                yield models[name], rows
            if saved:
                _run_detectors(saved, connection, builder, inputs, resources.memory_limit)
            for name in waiting:
                yield models[name], builder.stored_rows(name)
        except (duckdb.OutOfMemoryException, MemoryError):
            limit = resources.memory_limit or "the default"
            raise Underivable(f"needs more memory than the limit ({limit})") from None
        except Exception as problem:
            if isinstance(problem, _NO_RUNS_FAULT) or is_ctrl_c(problem):
                raise
            cause = cause_of(problem)[:200] or type(problem).__name__
            raise Underivable(f"failed in {builder.failed_in}: {cause}") from problem


def describe() -> dict[str, dict[str, str]]:
    """What schemas/derived.json must hold, from planning every model."""
    with (
        connect() as empty,
        connect_within(Resources()) as connection,
        closing(Builder(connection, empty.table, Stage.STRUCTURE, skip=False)) as builder,
    ):
        empty.execute(queries.schema("store.sql"))
        for name in per_run_models():
            builder.has_rows(name)
        return {
            name: columns_of(builder.query(f"from {name}"))
            for name, model in sorted(per_run_models().items())
            if model.needs or model.kept == "in the store"
        }


def _saved_detectors(connection: Connection, builder: Builder) -> list[tuple[str, str]]:
    query = queries.text("own_detectors/saved")
    return connection.execute(query).fetchall() if builder.has_rows("_notes") else []


def _run_detectors(
    saved: list[tuple[str, str]],
    connection: Connection,
    builder: Builder,
    inputs: Inputs,
    memory_limit: str | None,
) -> None:
    """A faulty detector is noted, and holds up nothing."""
    execute = connection.execute

    def public_view(name: str) -> Relation:
        if name == "events":
            return inputs("_log").project("* exclude (seq)")
        return builder.stored_rows(name)

    as_findings = queries.text("own_detectors/as_findings")
    builder.prepare("from _detector_faults")
    builder.prepare(as_findings)
    columns = dict.fromkeys(("kind", *detectors.COLUMNS), "varchar")
    execute(f"create table _hits ({column_list(columns)})")
    for name, text in saved:
        try:
            with (
                detectors.detect(text, public_view, detectors.run_views(), memory_limit) as rows,
                copied_from(connection, rows) as source,
            ):
                execute(f"insert into _hits select ?, * from {source}", [name])
        except QueryFault as problem:
            execute(
                "insert into _detector_faults select run_id, ?, ? from runs", [name, str(problem)]
            )
    execute(f"insert into findings by name {as_findings}")
