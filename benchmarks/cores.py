"""The same ingest, held to one core and to two."""

import os
from collections.abc import Iterator
from functools import partial
from pathlib import Path

from benchmarks.claude_logs import claude_home
from benchmarks.coding import write_sweeps
from benchmarks.table import NOT_MEASURED, Row, lead_row
from benchmarks.timing import Cost, first_ingest, medians
from benchmarks.workbench import LARGE_FILES, Workbench

_EVENTS = 250_000
_GAIN = 1.7


def rows(bench: Workbench) -> Iterator[Row]:
    if not hasattr(os, "sched_setaffinity") or len(os.sched_getaffinity(0)) < 2:
        yield Row("An ingest on one core and two", "needs Linux, two cores", verdict=NOT_MEASURED)
        return
    events = bench.scaled(_EVENTS)
    traces = bench.sweep.write(bench.scratch / "traces", events, LARGE_FILES)
    yield _second_core(bench, f"{events:,} events", traces, None)

    home, logs = claude_home(bench)
    yield _second_core(bench, logs, home, _GAIN)
    runs, _ = write_sweeps(bench, sweeps := bench.scratch / "sweeps")
    yield _second_core(bench, f"{runs:,} simulated coding-agent runs", sweeps, _GAIN)


def _second_core(bench: Workbench, what: str, traces: Path, least: float | None) -> Row:
    one, two = medians(bench.tries, partial(_ingest_on, 1, traces), partial(_ingest_on, 2, traces))
    figures = f"Ingest of {what} on two cores", _use(two), f"one core: {one.seconds:.2f} s"
    gain = one.seconds / two.seconds
    return lead_row(*figures, gain, least) if least else Row(*figures, f"{gain:.1f}x")


def _ingest_on(cores: int, traces: Path) -> Cost:
    allowed = os.sched_getaffinity(0)
    os.sched_setaffinity(0, sorted(allowed)[:cores])
    try:
        return first_ingest(traces, traces.with_suffix(".duckdb"))
    finally:
        os.sched_setaffinity(0, allowed)


def _use(cost: Cost) -> str:
    busy = cost.cpu_seconds / cost.seconds
    return f"{cost.seconds:.2f} s ({cost.cpu_seconds:.1f} CPU seconds, {busy:.2f} cores busy)"
