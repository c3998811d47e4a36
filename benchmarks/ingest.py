"""A million events in a few large files, and in one file a run."""

from collections.abc import Iterator

from benchmarks.table import Row, memory_row, ratio_row, time_row
from benchmarks.workbench import LARGE_FILES, Load, Workbench


def rows(bench: Workbench) -> Iterator[Row]:
    large = bench.large
    yield from _loading(bench, f"{LARGE_FILES} large files", large, 6)
    size = sum(path.stat().st_size for path in large.traces.iterdir())
    yield ratio_row(
        "Store on disk", large.store.stat().st_size / 1e6, "input", size / 1e6, 0.5, "MB"
    )

    small = bench.load(bench.sweep.write(bench.scratch / "small", bench.events))
    yield from _loading(bench, "one file a run", small, 1.6)


def _loading(bench: Workbench, work: str, load: Load, limit: float) -> Iterator[Row]:
    yield time_row(f"Ingest of {load.runs:,} runs, {work}", load.ours, "bare", load.bare, limit)
    yield memory_row(work, load.ours, 1500)
    again = bench.beside_import(load.store, "ingest", load.traces)
    yield time_row(f"The same again, {work}", *again, 5)
