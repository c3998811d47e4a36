"""Getting Python values into SQL and out of it."""

import json
import os
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from queue import Empty, SimpleQueue
from threading import Thread
from typing import Any

import duckdb
import orjson
from arro3.core import Table

Connection = duckdb.DuckDBPyConnection
Relation = duckdb.DuckDBPyRelation
Row = dict[str, Any]

_SETTINGS: dict[str, Any] = {
    "autoinstall_known_extensions": False,
    # Several databases are open at once, and what one has freed is of no use to the others.
    "allocator_bulk_deallocation_flush_threshold": "64MB",
}


_spares: SimpleQueue[Connection] = SimpleQueue()


def connect() -> Connection:
    """An empty database that downloads nothing and reads times without an offset as UTC."""
    try:
        return _spares.get_nowait()
    except Empty:
        return _start_database()


def connect_ahead() -> None:
    """Starts a database for a later `connect`. That takes DuckDB 20 ms, and no interpreter lock.

    Only for the command line: a database that nobody took would not survive a program's fork.
    """
    Thread(target=lambda: _spares.put(_start_database()), name="connect").start()


def _start_database() -> Connection:
    connection = duckdb.connect(config=_SETTINGS)
    connection.execute("set global TimeZone = 'UTC'; set global python_enable_replacements = false")
    # In a notebook without ipywidgets the bar is off, and DuckDB refuses to touch the setting.
    with suppress(duckdb.InvalidInputException):
        connection.execute("set enable_progress_bar = false")
    return connection


def sibling(connection: Connection) -> Connection:
    """For another thread. It has transactions of its own, and sees what was committed."""
    return connection.cursor().execute(f"use {scalar(connection, 'select current_database()')}")


@contextmanager
def copied_from(connection: Connection, rows: Any) -> Iterator[str]:
    """A name under which one query can read an Arrow table, or another database's relation."""
    connection.register("_copied", rows.__arrow_c_stream__())
    try:
        yield "_copied"
    finally:
        with suppress(duckdb.Error):
            connection.unregister("_copied")


def as_arrow(rows: Relation) -> Table:
    """Not pyarrow's, which takes longer to import than a small ingest takes to derive."""
    return Table.from_arrow_pycapsule(rows.__arrow_c_stream__())


def copy_table(connection: Connection, name: str, rows: Relation) -> int:
    """Makes a table of another database's rows, with their types, which Arrow would not keep."""
    columns = column_list(columns_of(rows))
    kind = "temp table" if name.startswith("temp.") else "table"
    connection.execute(f"create or replace {kind} {name} ({columns})")
    with copied_from(connection, rows) as source:
        return int(scalar(connection, f"insert into {name} from {source}"))


def is_ctrl_c(problem: BaseException) -> bool:
    """DuckDB turns it into an ordinary error, also when it comes while Arrow data is read."""
    return isinstance(problem, RuntimeError | duckdb.Error) and bool(
        re.search(r"^Query interrupted$|(: |^)KeyboardInterrupt:?\s*$", cause_of(problem))
    )


def cause_of(problem: object) -> str:
    """An error's first line. DuckDB passes some on as JSON."""
    text = str(problem)
    if wrapped := re.search(r'"exception_message":("(?:[^"\\]|\\.)*")', text):
        text = json.loads(wrapped[1])
    return text.partition("\n")[0]


def columns_of(rows: Relation) -> dict[str, str]:
    return dict(zip(rows.columns, map(str, rows.types), strict=True))


def column_list(columns: Mapping[str, str]) -> str:
    return ", ".join(f"{identifier(name)} {kind}" for name, kind in columns.items())


def identifier(name: str) -> str:
    return '"' + name.replace('"', '""') + '"'


def literal(text: str) -> str:
    """For the few places where DuckDB takes no parameter."""
    return "'" + text.replace("'", "''") + "'"


def source_name(path: str | os.PathLike[str]) -> str:
    """A path as the store records it. File names need not be valid Unicode, but its text must."""
    name = os.fspath(path)
    if name.isascii():
        return name
    return name.encode(errors="surrogateescape").decode(errors="backslashreplace")


def scalar(connection: Connection, query: str, parameters: object = None) -> Any:
    rows = connection.execute(query, parameters).fetchall()
    return rows[0][0] if rows else None


def dicts(result: Relation | Connection) -> list[Row]:
    columns = [name for name, *_ in result.description]
    return [dict(zip(columns, row, strict=True)) for row in result.fetchall()]


def rows_query(columns: Mapping[str, str]) -> str:
    """A query over the parameter `$rows`, from `as_rows`. Far quicker than binding each value."""
    shape = literal(json.dumps([dict(columns)]))
    return f"select unnest(from_json($rows, {shape}), max_depth := 2)"


def as_text_list(texts: Sequence[str | None]) -> str:
    """For `from_json`. A long list is slow to bind as it is."""
    return orjson.dumps(texts).decode()


def is_among(value: str, texts: Sequence[str]) -> str:
    """A condition, for the places that take no parameters."""
    listed = f"""from_json({literal(as_text_list(texts))}, '["varchar"]')"""
    return f"{value} in (select unnest({listed}))"


def as_rows(rows: Iterable[Mapping[str, Any]]) -> dict[str, str]:
    text = json.dumps(list(rows), ensure_ascii=False, default=str)
    return {"rows": text.encode(errors="replace").decode()}


def relation_of(
    connection: Connection, columns: Mapping[str, str], rows: Iterable[Mapping[str, Any]]
) -> Relation:
    return connection.sql(rows_query(columns), params=as_rows(rows))
