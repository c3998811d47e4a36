"""A Claude Code folder: its first ingest, keeping up with it, and reading during an ingest."""

import http.client
import json
import sys
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from functools import partial
from math import inf
from pathlib import Path
from urllib.parse import urlsplit
from uuid import uuid4

from benchmarks.claude_logs import CALLS_A_CONVERSATION, claude_home
from benchmarks.pages import serving
from benchmarks.table import NOT_MEASURED, Row, limit_row, time_row
from benchmarks.timing import Cost, confirm, first_ingest, medians, process, rows_of, tracekit
from benchmarks.workbench import Workbench

_BARE = """
import sys, duckdb
duckdb.connect(sys.argv[2]).execute(
    'create table lines as from read_ndjson_objects(?)', [sys.argv[1] + '/**/*.jsonl']
).close()
"""
_BETWEEN_READS_S = 1


def rows(bench: Workbench) -> Iterator[Row]:
    (home, logs), store = claude_home(bench), bench.scratch / "s.duckdb"
    ours, bare = medians(
        bench.tries,
        partial(first_ingest, home, store),
        partial(_bare_load, home, bench.scratch / "bare.duckdb"),
    )
    confirm(store, "select count(*) > 0, (select count(*) from underived_runs) from runs", True, 0)
    if not bench.claude:
        confirm(
            store, "select min(llm_calls), max(llm_calls) from runs", *[CALLS_A_CONVERSATION] * 2
        )
    yield time_row(f"Ingest of {logs}", ours, "bare", bare, 3)
    yield Row(f"Peak memory, {logs}", f"{ours.peak_bytes / 1e6:,.0f} MB")
    yield _keeping_up(bench, home, store)
    yield from _reading_meanwhile(bench, home)


def _bare_load(home: Path, store: Path) -> Cost:
    store.unlink(missing_ok=True)
    return process(sys.executable, "-c", _BARE, home, store)


def _keeping_up(bench: Workbench, home: Path, store: Path) -> Row:
    growing = max(home.glob("projects/*/*.jsonl"), key=lambda path: path.stat().st_size)
    count = "select sum(llm_calls) from runs"
    ((calls,),) = rows_of(store, count)

    def ours() -> Cost:
        _add_reply(growing)
        return tracekit(store, "ingest", home).then(tracekit(store, "report", "--by", "day"))

    work, works = "The same after one grew, with `report --by day`", [ours]
    if bench.ccusage:
        command = (bench.ccusage, "claude", "daily", "--offline")
        works.append(lambda: process(*command, CLAUDE_CONFIG_DIR=str(home)))
    cost, *theirs = medians(bench.tries, *works)
    confirm(store, count, calls + bench.tries)
    if theirs:
        return time_row(work, cost, "ccusage", theirs[0], 1)
    return Row(work, f"{cost.seconds:.2f} s", "needs --ccusage", "", "at most 1x", NOT_MEASURED)


def _add_reply(log: Path) -> None:
    lines = map(json.loads, reversed(log.read_bytes().splitlines()))
    reply = next(line for line in lines if line.get("type") == "assistant")
    reply["uuid"], reply["message"]["id"] = str(uuid4()), f"msg_{uuid4().hex}"
    with log.open("a") as file:
        print(json.dumps(reply), file=file)


def _reading_meanwhile(bench: Workbench, home: Path) -> Iterator[Row]:
    store = bench.scratch / "busy.duckdb"
    first_ingest(bench.sweep.write(bench.scratch / "one run", 1), store)
    with serving(store) as url, ThreadPoolExecutor(1) as pool:
        reads: dict[str, Callable[[], object]] = {
            "page": partial(_get_overview, url),
            "`report`": partial(tracekit, store, "report"),
        }
        _get_overview(url)
        waits: dict[str, list[float]] = {name: [] for name in reads}
        ingest = pool.submit(tracekit, store, "ingest", home)
        while not ingest.done():
            time.sleep(_BETWEEN_READS_S)
            for name, read in reads.items():
                waits[name].append(_seconds_for(read))
        ingest.result()
    for name, seconds in waits.items():
        aside = f"of {len(seconds)}; {seconds.count(inf)} failed"
        yield limit_row(f"The slowest {name} during such an ingest", max(seconds), 3, "s", 2, aside)


def _seconds_for(read: Callable[[], object]) -> float:
    started = time.perf_counter()
    try:
        read()
    except RuntimeError:
        return inf
    return time.perf_counter() - started


def _get_overview(url: str) -> None:
    with closing(http.client.HTTPConnection(urlsplit(url).netloc)) as client:
        client.request("GET", "/")
        response = client.getresponse()
        response.read()
        if response.status != 200:
            raise RuntimeError(f"The overview answered {response.status}")
