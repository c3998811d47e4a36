"""Peak memory on one heavy run, at a tenth of each size and at all of it. Each is measured once."""

from collections.abc import Iterator

from benchmarks import heavy_runs
from benchmarks.table import Row, memory_row
from benchmarks.timing import confirm, first_ingest, tracekit
from benchmarks.workbench import Workbench

# The work, its writer, its sizes, and the target in megabytes.
_SHAPES = (
    ("a tool result of {:,} KB", heavy_runs.one_result, (36, 90, 360, 900), 400),
    ("{:,} workers with 3 KB each", heavy_runs.many_workers, (500, 5_000), 800),
    ("{:,} turns that repeat their history", heavy_runs.repeated_history, (40, 400), 1_000),
    ("{:,} such turns as spans", heavy_runs.repeated_history_in_spans, (40, 400), 1_500),
)


def rows(bench: Workbench) -> Iterator[Row]:
    trace, store = bench.scratch / "heavy.jsonl", bench.scratch / "store.duckdb"
    for name, write, sizes, limit in _SHAPES:
        for size in map(bench.scaled, sizes):
            trace.unlink(missing_ok=True)
            write(trace, size)
            work, cost = name.format(size), first_ingest(trace, store)
            confirm(store, "select count(*) from runs where tool_calls > 0", 1)
            aside = f"{trace.stat().st_size / 1e6:,.2f} MB in {cost.seconds:.1f} s"
            yield memory_row(work, cost, limit, aside)
            if write is heavy_runs.repeated_history_in_spans:
                cost = tracekit(store, "report", "--html", bench.scratch / "report.html")
                yield memory_row(f"`report --html` of {work}", cost, limit, f"{cost.seconds:.1f} s")
