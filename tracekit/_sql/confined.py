"""Runs a stranger's `select` with no file, network or setting, within limits of time and memory.

DuckDB checks its own limits only between chunks of rows, and one function can take gigabytes and
hours inside a chunk. So the query is parsed and run by `confined_process`, which can be killed.
"""

import json
import time
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import contextmanager, suppress
from dataclasses import asdict, dataclass
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from tracekit._processes import skip_to_replies, start_module
from tracekit._sql import Relation, connect, copy_table, literal

MAX_TEXT = 100_000
SCRATCH = "scratch.duckdb"
_LOOK_EVERY_S = 0.01
_START_S = 60.0


class QueryFault(Exception):
    """The query was refused, failed or passed a limit. The message continues "the query ..."."""


@dataclass(frozen=True)
class Query:
    sql: str
    # The tables and views that it may read.
    allowed: Sequence[str]
    seconds: float
    memory_bytes: int
    # Columns that it must give.
    columns: Sequence[str] = ()
    # The caller's own query over its rows, `_given`, such as one that keeps the first hundred.
    then: str = "from _given"
    # Refuses the clock and random numbers too.
    repeatable: bool = False


@contextmanager
def confined(query: Query, tables: Callable[[str], Relation] | Path) -> Iterator[Relation]:
    """The query's rows, or else `QueryFault`.

    `tables` gives the rows of each table that it reads, which are copied. Or it is a DuckDB file
    that nobody is writing, which is read in place.
    """
    if len(query.sql) > MAX_TEXT:
        raise QueryFault(f"is longer than the limit of {MAX_TEXT:,} characters")
    with TemporaryDirectory(prefix="tracekit-") as folder, connect() as connection:
        attach = f"attach {literal(str(Path(folder, SCRATCH)))} as scratch"
        with _process(query, folder) as ask:
            read = ask(asdict(query))
            if callable(tables):
                connection.execute(f"{attach}; set memory_limit = '{query.memory_bytes}B'")
                for name in read:
                    copy_table(connection, f"scratch.{name}", tables(name))
                connection.execute("detach scratch")
            ask(None if callable(tables) else str(tables.absolute()))
        yield connection.execute(f"{attach} (read_only)").sql("from scratch._result")


@contextmanager
def _process(query: Query, folder: str) -> Iterator[Callable[[object], Any]]:
    """Gives a function that sends the process a line of JSON, and waits for its answer."""
    import psutil

    # Ctrl-C is for the caller, who may want the answer first.
    process = start_module(f"{__package__}.confined_process", folder, own_session=True)
    requests, replies = process.stdin, process.stdout
    assert requests
    assert replies

    def held() -> int:
        with suppress(psutil.Error):
            return int(psutil.Process(process.pid).memory_info().rss)
        return 0

    def answer(read: Callable[[], bytes], seconds: float, most_bytes: float) -> bytes:
        line, deadline = reader.submit(read), time.monotonic() + seconds
        while not wait([line], _LOOK_EVERY_S).done:
            if time.monotonic() > deadline:
                raise QueryFault(f"took more than the limit of {seconds:g} s")
            if held() > most_bytes:
                raise too_much_memory(query)
        if not line.result():
            raise QueryFault(f"ended the process that ran it (exit status {process.wait()})")
        return line.result()

    def ask(message: object) -> Any:
        with suppress(OSError):  # `answer` finds that the process has ended.
            requests.write(json.dumps(message).encode() + b"\n")
            requests.flush()
        line = answer(replies.readline, query.seconds, idle_bytes + query.memory_bytes)
        fault, value = json.loads(line)
        if fault:
            raise QueryFault(fault)
        return value

    with process, ThreadPoolExecutor(1, "confined") as reader:
        try:
            answer(lambda: skip_to_replies(process), _START_S, float("inf"))
            idle_bytes = held()
            yield ask
        finally:
            process.kill()


def too_much_memory(query: Query) -> QueryFault:
    return QueryFault(f"needs more memory than the limit of {query.memory_bytes / 1e6:,.0f} MB")
