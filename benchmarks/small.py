"""One small run, into a new store and into a large one."""

import shutil
from collections.abc import Iterator
from pathlib import Path

from benchmarks.table import Row, time_row
from benchmarks.timing import confirm, first_ingest, import_duckdb, medians, tracekit
from benchmarks.workbench import Workbench


def rows(bench: Workbench) -> Iterator[Row]:
    tries, empty = bench.short_tries, bench.scratch / "empty.duckdb"
    runs = [bench.sweep.write(bench.scratch / f"run{number}", 1) for number in range(tries)]
    full = Path(shutil.copy(bench.large.store, bench.scratch))
    for_full, for_empty = iter(runs), iter(runs)
    first, start, more = medians(
        tries,
        lambda: first_ingest(next(for_empty), empty),
        import_duckdb,
        lambda: tracekit(full, "ingest", next(for_full)),
    )
    confirm(empty, "select count(*) from runs", 1)
    confirm(full, "select count(*) from runs", bench.large.runs + tries)
    yield time_row("A first ingest of one small run", first, "import", start, 6)
    yield time_row("One more run", more, "into an empty store", first, 1.5)
