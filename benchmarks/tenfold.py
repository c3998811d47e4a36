"""Ten times the large input, ingested once."""

from collections.abc import Iterator

from benchmarks.table import Row, memory_row, time_row
from benchmarks.timing import first_ingest
from benchmarks.workbench import LARGE_FILES, Workbench


def rows(bench: Workbench) -> Iterator[Row]:
    once, events = bench.large.ours, bench.events * 10
    traces = bench.sweep.write(bench.scratch / "traces", events, LARGE_FILES)
    tenfold = first_ingest(traces, bench.scratch / "store.duckdb")
    yield time_row(f"Ingest of {events:,} events", tenfold, f"{bench.events:,}", once, 12)
    yield memory_row(f"{events:,} events", tenfold, 2000)
