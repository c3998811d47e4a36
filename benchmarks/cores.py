"""The same ingest, held to one core and to two."""

import os
from collections.abc import Iterator
from functools import partial
from pathlib import Path

from benchmarks.table import NOT_MEASURED, Row
from benchmarks.timing import Cost, first_ingest, medians
from benchmarks.workbench import LARGE_FILES, Workbench

_EVENTS = 250_000


def rows(bench: Workbench) -> Iterator[Row]:
    events = bench.scaled(_EVENTS)
    work = f"Ingest of {events:,} events"
    if not hasattr(os, "sched_setaffinity") or len(os.sched_getaffinity(0)) < 2:
        yield Row(f"{work} on one core and two", "needs Linux and two cores", verdict=NOT_MEASURED)
        return
    traces = bench.sweep.write(bench.scratch / "traces", events, LARGE_FILES)
    one, two = medians(bench.tries, partial(_ingest_on, 1, traces), partial(_ingest_on, 2, traces))
    yield Row(f"{work} on one core", _use(one))
    gain = f"{one.seconds / two.seconds:.2f}x as fast"
    yield Row(f"{work} on two cores", _use(two), f"one core: {one.seconds:.2f} s", gain)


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
