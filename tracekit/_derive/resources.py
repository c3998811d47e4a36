"""What deriving may use of the machine."""

from dataclasses import dataclass

import duckdb

from tracekit._sql import Connection, connect, literal, scalar
from tracekit.errors import TracekitError

_LIMIT = "parse_formatted_bytes(current_setting('memory_limit'))"
# On a small machine, half of what DuckDB would take, since the store has a connection too.
_DEFAULT_MEMORY = f"least(4e9, {_LIMIT} / 2)::bigint"
_UNHELPFUL_OPTIMIZERS = (
    # DuckDB takes Arrow data for a single row, and would copy payloads into its hash tables.
    # Without these two, joins run as they are written, and each holds only its right side.
    "join_order",
    "build_side_probe_side",
    # On tables of a batch's size these cost more to plan than they save.
    "compressed_materialization",
    "join_filter_pushdown",
)


@dataclass(frozen=True)
class Resources:
    memory_limit: str | None = None
    # Where tables go that do not fit under the limit.
    spill_folder: str | None = None
    threads: int | None = None
    # Models that are built side by side.
    lanes: int = 1
    # The events, which are held outside DuckDB, and count towards the limit all the same.
    held_bytes: int = 0


def check_memory_limit(limit: str | None) -> None:
    if limit is not None:
        connect_within(Resources(limit)).close()


def memory_bytes(limit: str | None) -> int:
    with connect_within(Resources(limit)) as connection:
        return int(scalar(connection, f"select {_LIMIT}"))


def connect_within(resources: Resources) -> Connection:
    connection = connect()
    limit = resources.memory_limit or f"{scalar(connection, f'select {_DEFAULT_MEMORY}')}B"
    try:
        # DuckDB would take "none" or -1 for no limit at all.
        connection.execute(f"set memory_limit = {literal(limit if limit[0].isdigit() else '?')}")
    except duckdb.Error as problem:
        connection.close()
        fault = "too small" if isinstance(problem, duckdb.OutOfMemoryException) else "not a size"
        raise TracekitError(
            f"The memory limit {limit!r} is {fault}. Write one such as 500MB or 2GB."
        ) from None
    connection.execute(f"set temp_directory = {literal(resources.spill_folder or '')}")
    connection.execute(f"set global disabled_optimizers = '{','.join(_UNHELPFUL_OPTIMIZERS)}'")
    # These joins take quadratic time, and are chosen by estimates that are far too low here.
    connection.execute(
        "set global asof_loop_join_threshold = 0; set global nested_loop_join_threshold = 0"
    )
    if resources.held_bytes:
        allowed = scalar(connection, f"select {_LIMIT}")
        if resources.held_bytes > allowed / 2:
            connection.close()
            raise MemoryError
        connection.execute(f"set memory_limit = '{allowed - resources.held_bytes}B'")
    if resources.threads:
        connection.execute(f"set threads = {resources.threads}")
    return connection
