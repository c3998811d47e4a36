"""Keeps the derived rows in the store, in the caller's transaction."""

import json
import os
from contextlib import closing, suppress
from dataclasses import replace

import duckdb

from tracekit._derive import models
from tracekit._derive.derivation import Underivable, derive
from tracekit._derive.digest import digest
from tracekit._derive.models import Stage, stored_models
from tracekit._derive.resources import Resources
from tracekit._sql import (
    Connection,
    Relation,
    column_list,
    copied_from,
    identifier,
    queries,
    scalar,
)

# Runs are derived about this much at a time, which bounds memory.
_EVENTS_AT_ONCE = 300_000
_BYTES_AT_ONCE = 128 * 2**20
# One of them is often waiting for another.
_LANES = 3
_DERIVED_RUNS = (
    "select run_id from _cached_run_facts union all select run_id from _cached_underived_runs"
)


def refresh(connection: Connection, stale: str, memory_limit: str | None) -> None:
    """Derives runs again. `stale` is a query of (run_id, stage): the first stage that is stale."""
    connection.execute(f"""
        create or replace temp table _stale as
        select
            run_id,
            if(run_id in (select run_id from _cached_underived_runs), 0, min(stage)) as stage
        from ({stale})
        group by run_id
    """)
    spill_folder, threads = connection.execute(
        "select current_setting('temp_directory'), current_setting('threads')"
    ).fetchall()[0]
    resources = Resources(
        memory_limit, f"{spill_folder}-derive-{os.getpid()}", threads, _LANES if threads > 1 else 1
    )
    for (stage,) in connection.execute("select distinct stage from _stale").fetchall():
        runs = f"select run_id from _stale where stage = {stage}"
        if scalar(connection, f"select exists (from ({_DERIVED_RUNS}) where run_id in ({runs}))"):
            _delete(connection, runs, Stage(stage))
        for first, last in _parts(connection, runs, Stage(stage)):
            _derive_or_halve(connection, first, last, Stage(stage), resources)


def rebuild(
    connection: Connection, memory_limit: str | None, since: Stage | None = Stage.STRUCTURE
) -> None:
    """Drops the views, and what is derived from a stage on, and builds them again from the log."""
    tables = {model.table for model in stored_models()}
    # Only what tracekit made is dropped: users may keep tables and views of their own here.
    owned = scalar(connection, "select value from _meta where key = 'derived_objects'")
    statements = [
        f"drop {'view' if kind == 'view' else 'table'} if exists {identifier(name)}"
        for name, kind in json.loads(owned or "{}").items()
        if name not in tables
    ]
    connection.execute(";".join(statements))
    if since is not None:
        create_tables(connection, since)
    views = create_views(connection)
    if since is not None and scalar(connection, "select exists (from _log)"):
        refresh(connection, f"select distinct run_id, {since:d} as stage from _log", memory_limit)

    objects = dict.fromkeys(views, "view")
    objects |= dict.fromkeys(sorted(tables), "table")
    connection.execute("delete from _meta where key in ('derived_from', 'derived_objects')")
    connection.execute(
        "insert into _meta values ('derived_from', ?), ('derived_objects', ?)",
        [digest(), json.dumps(objects)],
    )


def create_tables(connection: Connection, since: Stage = Stage.STRUCTURE) -> None:
    for model in stored_models(since):
        columns = column_list(models.stored_columns(model))
        connection.execute(f"create or replace table {model.table} ({columns})")


def create_views(connection: Connection) -> list[str]:
    """The views over the log and the cached rows. Returns the names of those that it made.

    A user's own table or view may have a name that tracekit has taken since. It stays, and
    `lend_views` stands in for ours and for those that read it.
    """
    taken = {
        name.lower()
        for (name,) in connection.execute(
            "select table_name from information_schema.tables "
            "where table_catalog = current_database() and table_schema = 'main'"
        ).fetchall()
    }
    made: list[str] = []
    lent: set[str] = set()
    for name, query, comments in _views():
        if name in taken or lent.intersection(models.tables_read(query)):
            lent.add(name)
        else:
            connection.execute(f"create view {name} as {query};{comments}")
            made.append(name)
    return made


def lend_views(connection: Connection, owned: str) -> None:
    """Makes, for this connection, the views that the store could not hold."""
    made = json.loads(owned)
    for name, query, _ in _views():
        if name not in made:
            connection.execute(f"create or replace temp view {name} as {query}")


def prefer_users_objects(connection: Connection) -> None:
    """In a user's own SQL, a name means the user's object, as it did before tracekit took it."""
    shadowed = """select view_name from duckdb_views() where temporary and view_name in (
        select lower(table_name) from information_schema.tables
        where table_catalog = current_database())"""
    for (name,) in connection.execute(shadowed).fetchall():
        connection.execute(f"drop view temp.{identifier(name)}")


def release_memory(connection: Connection) -> None:
    """Lowering the limit evicts the blocks just written, which would pile up with the store."""
    if scalar(connection, "select current_database()") == "store":
        # On a cursor of its own, since a refusal would end the caller's transaction.
        with connection.cursor() as cursor:
            with suppress(duckdb.OutOfMemoryException):
                cursor.execute("set memory_limit = '64MB'")
            cursor.execute("reset memory_limit")


def _views() -> list[tuple[str, str, str]]:
    views = [(each.name, f"from {each.table}", each.comments) for each in stored_models()]
    return views + [(each.name, each.select, each.comments) for each in models.across_run_models()]


def _delete(connection: Connection, runs: str, since: Stage) -> None:
    for model in stored_models(since):
        connection.execute(f"delete from {model.table} where run_id in ({runs})")


def _parts(connection: Connection, runs: str, stage: Stage) -> list[tuple[int, int]]:
    """Numbers the runs in `_queue`, and gives the first and last number of each part."""
    # The bound keeps DuckDB from reading the payloads of all earlier runs.
    first_row = scalar(connection, f"select min(rowid) from _log where run_id in ({runs})") or 0
    # The verdicts read a few rows a run, and no payload.
    events, size = ("1", "0") if stage == Stage.VERDICTS else ("count(*)", "sum(strlen(payload))")
    connection.execute(f"""
        create or replace temp table _queue as
        select
            run_id,
            min(rowid) as first_row,
            row_number() over earlier as number,
            {size} as size,
            greatest({events} / {_EVENTS_AT_ONCE}, size / {_BYTES_AT_ONCE}) as weight,
            floor(sum(weight) over earlier - weight) as part
        from _log
        where rowid >= {first_row} and run_id in ({runs})
        group by run_id
        window earlier as (order by min(rowid))
    """)
    query = "select min(number), max(number) from _queue group by part order by part"
    return connection.execute(query).fetchall()


def _derive_or_halve(
    connection: Connection, first: int, last: int, stage: Stage, resources: Resources
) -> None:
    """Halves a part that fails until the run at fault is alone, and sets that run aside."""
    queued = f"from _queue where number between {first} and {last}"
    runs = f"select run_id {queued}"
    ((first_row, size),) = connection.execute(
        f"select min(first_row), sum(size) {queued}"
    ).fetchall()
    # A run that is larger than a whole part leaves no room for copies, in lanes or in the store.
    is_heavy = size > 2 * _BYTES_AT_ONCE

    def inputs(table: str) -> Relation:
        if table == "_notes":
            return connection.sql(f"with _runs as ({runs}) {queries.text('load/notes_of_runs')}")
        bound = f"rowid >= {first_row} and" if table == "_log" else ""
        return connection.sql(f"from {table} where {bound} run_id in ({runs})")

    def loaded() -> None:
        if is_heavy:
            release_memory(connection)

    own = replace(resources, held_bytes=size, lanes=1 if is_heavy else resources.lanes)
    try:
        with closing(derive(inputs, stage, own, loaded)) as tables:
            for model, rows in tables:
                with copied_from(connection, rows) as source:
                    connection.execute(f"insert into {model.table} from {source}")
        return
    except Underivable as problem:
        reason = str(problem)
    _delete(connection, runs, stage if first < last else Stage.STRUCTURE)
    if first < last:
        middle = (first + last) // 2
        _derive_or_halve(connection, first, middle, stage, resources)
        _derive_or_halve(connection, middle + 1, last, stage, resources)
        return
    connection.execute(
        f"""insert into _cached_underived_runs
        select run_id, arg_min(source, rowid), count(*), ? from _log
        where run_id in ({runs}) group by run_id""",
        [reason],
    )
