"""Whole processes, timed from outside."""

import json
import os
import subprocess
import sys
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import duckdb

_BARE = """
import sys, duckdb
duckdb.connect(sys.argv[2]).execute('''
    create table events as from read_json(?, format = 'newline_delimited', columns = {
        event_id: 'varchar', parent_event_id: 'varchar', timestamp: 'varchar',
        event_type: 'varchar', payload: 'json', metadata: 'json'})''', [sys.argv[1] + '/*.jsonl']
).close()
"""
_STOPWATCH = Path(__file__).with_name("stopwatch.py")
# An installed package has its bytecode cached.
_ENVIRONMENT = os.environ | {"PYTHONDONTWRITEBYTECODE": ""}


@dataclass(frozen=True, order=True)
class Cost:
    seconds: float
    cpu_seconds: float
    peak_bytes: int

    def then(self, other: "Cost") -> "Cost":
        peak = max(self.peak_bytes, other.peak_bytes)
        return Cost(self.seconds + other.seconds, self.cpu_seconds + other.cpu_seconds, peak)


def process(*arguments: object, **environment: str) -> Cost:
    command = [*map(str, arguments)]
    ended = subprocess.run(
        [sys.executable, "-I", "-S", _STOPWATCH, *command],
        stdin=subprocess.DEVNULL,
        capture_output=True,
        text=True,
        env=_ENVIRONMENT | environment,
    )
    if ended.returncode:
        raise RuntimeError(f"{command} ended with status {ended.returncode}:\n{ended.stderr}")
    return Cost(*json.loads(ended.stdout))


def import_duckdb() -> Cost:
    return process(sys.executable, "-c", "import duckdb")


def tracekit(store: Path, *arguments: object) -> Cost:
    return process(sys.executable, "-m", "tracekit", *arguments, "--db", store)


def first_ingest(traces: Path, store: Path, *options: object) -> Cost:
    store.unlink(missing_ok=True)
    return tracekit(store, "ingest", traces, *options)


def bare_load(traces: Path, store: Path) -> Cost:
    store.unlink(missing_ok=True)
    return process(sys.executable, "-c", _BARE, traces, store)


def medians(tries: int, *works: Callable[[], Cost]) -> list[Cost]:
    """The works take turns, so that a change in the machine's load hits them alike."""
    rounds = [[work() for work in works] for _ in range(tries)]
    return [sorted(costs)[tries // 2] for costs in zip(*rounds, strict=True)]


def rows_of(store: Path, query: str) -> list[tuple[Any, ...]]:
    with duckdb.connect(store, read_only=True) as connection:
        return connection.sql(query).fetchall()


def confirm(store: Path, query: str, *expected: object) -> None:
    """A time counts only if the work was done."""
    if (found := rows_of(store, query)) != [expected]:
        raise RuntimeError(f"`{query}` gave {found}, and not {expected}")
