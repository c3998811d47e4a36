"""The process in which `confined` runs a query. Each answer is a line of JSON: [fault, value]."""

import json
import os
import re
import sys
from collections.abc import Container
from queue import SimpleQueue
from threading import Thread
from typing import Any

import duckdb

from tracekit._processes import open_replies
from tracekit._sql import Connection, cause_of, connect, literal, queries, scalar, syntax
from tracekit._sql.confined import SCRATCH, Query, QueryFault, too_much_memory

_TABLE_FUNCTIONS = {"unnest", "range", "generate_series", "json_each", "json_tree"}
_WRITES = ("SHOW_REF", "INSERT", "UPDATE", "DELETE", "MERGE", "COPY")
_CATALOG = re.compile(
    r"duckdb_|pg_|pragma_|sqlite_|current_(?!date|local)|json_(de)?serialize|get(env|variable)"
)
# These parse as names of columns.
_CLOCKS = {"current_date", "current_time", "current_timestamp", "localtime", "localtimestamp"}
# The rest is for what DuckDB does not count.
_COUNTED_SHARE = 0.75
# The caller has to hold the rows too.
_RESULT_SHARE = 0.1


def _tables_read(connection: Connection, query: Query) -> list[str]:
    tree = syntax.parse(connection, query.sql)
    if tree.get("error_type") == "parser":
        raise QueryFault(f"cannot be parsed: {cause_of(tree['error_message'])}")
    nodes = [node for node, _ in syntax.nodes(tree)]
    if len(tree.get("statements", ())) != 1 or any(
        str(node.get("type")).startswith(_WRITES) for node in nodes
    ):
        raise QueryFault("must be a single `select`")
    read = syntax.tables(tree)
    if other := next((name for name in read if name not in query.allowed), None):
        raise QueryFault(f"reads {other}, and may read only {', '.join(query.allowed)}")
    varying = (
        scalar(connection, queries.text("confined/varying_functions")) if query.repeatable else ()
    )
    for node in nodes:
        name = node.get("function", node).get("function_name", "").lower()
        is_table = node.get("type") == "TABLE_FUNCTION"
        if (is_table and name not in _TABLE_FUNCTIONS) or _CATALOG.match(name):
            raise QueryFault(f"calls {name}, and may read only the public views")
        if query.repeatable and (name := _varying_call(node, varying)):
            raise QueryFault(f"calls {name}, whose result does not come from the trace")
    return read


def _varying_call(node: syntax.Node, varying: Container[str]) -> str | None:
    if node.get("type") == "COLUMN_REF":
        return name if (name := str(node["column_names"][-1]).lower()) in _CLOCKS else None
    name = str(node.get("function_name", "")).lower()
    # With one time, `age` counts from today.
    return (
        name if name in varying or (name == "age" and len(node.get("arguments", ())) < 2) else None
    )


def _run(connection: Connection, query: Query, store: str | None) -> None:
    connection.execute(f"attach '{SCRATCH}' as scratch; use scratch")
    if store:
        connection.execute(f"attach {literal(store)} as store (type duckdb, read_only); use store")
    connection.execute(f"""
        set memory_limit = '{int(query.memory_bytes * _COUNTED_SHARE)}B'; set temp_directory = '';
        set enable_external_access = false; set autoload_known_extensions = false;
        set lock_configuration = true""")
    connection.execute(f"create temp view _given as\n{query.sql}")
    given = list(map(str.lower, connection.table("_given").columns))
    if missing := [name for name in query.columns if name not in given]:
        raise QueryFault(f"gives no column {missing[0]}. It must give {', '.join(query.columns)}")
    connection.execute(f"create temp table _rows as {query.then}")
    size = scalar(connection, "select sum(strlen(_rows::varchar)) from _rows") or 0
    if size > (most := query.memory_bytes * _RESULT_SHARE):
        raise QueryFault(
            f"gives more than {most / 1e6:,.0f} MB of rows, a tenth of the memory limit"
        )
    connection.execute("create table scratch._result as from _rows; use memory; detach scratch")


def _listen(messages: SimpleQueue[Any]) -> None:
    for line in sys.stdin:
        messages.put(json.loads(line))
    # The caller was killed, and can no longer hold this process to its limits.
    os._exit(1)


def main() -> None:
    def answer(fault: object = None, value: object = None) -> None:
        replies.write(json.dumps([fault and str(fault), value]).encode() + b"\n")
        replies.flush()

    messages: SimpleQueue[Any] = SimpleQueue()
    Thread(target=_listen, args=[messages]).start()
    connection, replies = connect(), open_replies()
    query = Query(**messages.get())
    try:
        answer(value=_tables_read(connection, query))
        _run(connection, query, messages.get())
        answer()
    except QueryFault as fault:
        answer(fault)
    except (duckdb.OutOfMemoryException, MemoryError):
        answer(too_much_memory(query))
    except Exception as problem:
        answer(f"failed: {cause_of(problem)[:1000]}")
