"""Stores with nothing in them, without making a hundred tables and views for each test.

A test of how a store comes to be, or of the threads that work on one, uses `tracekit.open`.
"""

import tempfile
from contextlib import contextmanager
from functools import cache
from pathlib import Path

import duckdb

import tracekit
from tracekit._sql import connect

_CONTENTS = """
    select 'table', table_name, sql from duckdb_tables()
    union all select 'view', view_name, view_oid::varchar from duckdb_views() where not internal
    union all select 'meta', key, value from _meta
    order by all"""
_unused = []


@contextmanager
def empty_store():
    """A store in memory. Its tables may have served before, but its connection is new."""
    database, contents = _unused.pop() if _unused else _new_database()
    with _store_in(database) as store:
        yield store
    if database.execute(_CONTENTS).fetchall() == contents:
        tables = [name for kind, name, _ in contents if kind == "table" and name != "_meta"]
        database.execute(f"begin; {''.join(f'delete from {name};' for name in tables)} commit")
        _unused.append((database, contents))


def empty_file(path):
    """A store in a new file."""
    Path(path).write_bytes(_empty_file())
    return tracekit.open(path)


def alter(path, statements):
    """Changes a store's file as DuckDB's own client would."""
    with duckdb.connect(path) as connection:
        connection.execute(statements)


def _store_in(database):
    store = tracekit.open(":memory:")
    store._database._in_memory = database.cursor()
    return store


def _new_database():
    # The tests' own processes already fill the cores, and a few runs gain nothing from threads.
    database = connect().execute("set threads = 1")
    with _store_in(database) as store:
        store.sql("from runs")
    return database, database.execute(_CONTENTS).fetchall()


@cache
def _empty_file():
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "empty.duckdb")
        with tracekit.open(path)._database.write():
            pass
        return path.read_bytes()
