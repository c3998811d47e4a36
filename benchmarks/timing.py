"""Whole processes, timed from outside."""

import os
import subprocess
import sys
import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

_BARE = """
import sys, duckdb
duckdb.connect(sys.argv[2]).execute('''
    create table events as from read_json(?, format = 'newline_delimited', columns = {
        event_id: 'varchar', parent_event_id: 'varchar', timestamp: 'varchar',
        event_type: 'varchar', payload: 'json', metadata: 'json'})''', [sys.argv[1] + '/*.jsonl']
).close()
"""
# An installed package has its bytecode cached.
_ENVIRONMENT = os.environ | {"PYTHONDONTWRITEBYTECODE": ""}


@dataclass(frozen=True, order=True)
class Cost:
    seconds: float
    peak_bytes: int


def python(*arguments: object) -> Cost:
    command = [sys.executable, *map(str, arguments)]
    started = time.perf_counter()
    with subprocess.Popen(command, stdout=subprocess.DEVNULL, env=_ENVIRONMENT) as process:
        _, status, usage = os.wait4(process.pid, 0)
    if status:
        raise RuntimeError(f"{command} failed")
    unit = 1 if sys.platform == "darwin" else 1024
    return Cost(time.perf_counter() - started, usage.ru_maxrss * unit)


def tracekit(store: Path, *arguments: object) -> Cost:
    return python("-m", "tracekit", *arguments, "--db", store)


def first_ingest(traces: Path, store: Path) -> Cost:
    store.unlink(missing_ok=True)
    return tracekit(store, "ingest", traces)


def bare_load(traces: Path, store: Path) -> Cost:
    store.unlink(missing_ok=True)
    return python("-c", _BARE, traces, store)


def medians(tries: int, *works: Callable[[], Cost]) -> list[Cost]:
    """The works take turns, so that a change in the machine's load hits them alike."""
    rounds = [[work() for work in works] for _ in range(tries)]
    return [sorted(costs)[tries // 2] for costs in zip(*rounds, strict=True)]
