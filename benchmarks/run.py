"""Prints each figure beside its baseline from the same run, and its target, as Markdown."""

import argparse
import os
import shutil
import tempfile
from functools import partial
from pathlib import Path

import duckdb
import receiver
import recording
import shapes
from inputs import Sweep
from timing import Cost, bare_load, first_ingest, medians, python, tracekit

_LARGE_FILES = 16
_SLOW_TRIES, _QUICK_TRIES = 3, 7
_import_duckdb = partial(python, "-c", "import duckdb")


def _row(work: str, measured: str, baseline: str, ratio: str, target: str, met: bool) -> None:
    cells = (work, measured, baseline, ratio, target, "met" if met else "**missed**")
    print(f"| {' | '.join(cells)} |", flush=True)


def _ratio_row(work: str, ours: float, name: str, theirs: float, limit: float, unit: str) -> None:
    figures = f"{ours:,.2f} {unit}", f"{name}: {theirs:,.2f} {unit}", f"{ours / theirs:.2f}x"
    _row(work, *figures, f"at most {limit:g}x", ours / theirs <= limit)


def _time_row(work: str, ours: Cost, name: str, theirs: Cost, limit: float) -> None:
    _ratio_row(work, ours.seconds, name, theirs.seconds, limit, "s")


def _memory_row(work: str, cost: Cost, limit: float) -> None:
    used = cost.peak_bytes / 1e9
    _row(work, f"{used:.2f} GB", "", "", f"at most {limit:g} GB", used <= limit)


def _load(work: str, traces: Path, store: Path, limit: float) -> Cost:
    ours, bare = medians(
        _SLOW_TRIES,
        partial(first_ingest, traces, store),
        partial(bare_load, traces, store.with_name("bare.duckdb")),
    )
    _time_row(f"Ingest, {work}", ours, "bare", bare, limit)
    _memory_row(f"Peak memory, {work}", ours, 1.5)
    again, start = medians(_QUICK_TRIES, partial(tracekit, store, "ingest", traces), _import_duckdb)
    _time_row(f"The same again, {work}", again, "import", start, 6)
    return ours


def _one_more_run(sweep: Sweep, store: Path) -> None:
    runs = [sweep.write(store.with_name(f"more{number}"), 1) for number in range(_QUICK_TRIES)]
    for_full, for_empty = iter(runs), iter(runs)
    full, empty = medians(
        _QUICK_TRIES,
        lambda: tracekit(store, "ingest", next(for_full)),
        lambda: first_ingest(next(for_empty), store.with_name("empty.duckdb")),
    )
    _time_row("One more run", full, "into an empty store", empty, 1.5)


def _commands(store: Path) -> None:
    with duckdb.connect(store, read_only=True) as connection:
        ((run,),) = connection.sql("select min(run_id) from runs where outcome = 'fail'").fetchall()
    for command in (["report"], ["failures"], ["tree", run], ["explain", run]):
        ours, start = medians(_QUICK_TRIES, partial(tracekit, store, *command), _import_duckdb)
        _time_row(f"`{command[0]}`", ours, "import", start, 4)


def _receiver(mlflow_python: Path | None) -> None:
    rates = receiver.measure(mlflow_python)
    work, ours = f"{receiver.SPANS:,} spans until queryable", f"{rates['tracekit']:,.0f} a second"
    if theirs := rates.get("mlflow"):
        ratio = rates["tracekit"] / theirs
        baseline = f"MLflow: {theirs:,.0f} a second"
        _row(work, ours, baseline, f"{ratio:.1f}x", "at least 10x", ratio >= 10)
    else:
        print(f"| {work} | {ours} | needs --mlflow | | at least 10x | not measured |")


def _table(options: argparse.Namespace, scratch: Path) -> None:
    sweep, store, events = Sweep(scratch), scratch / "store.duckdb", options.events
    print(f"{events:,} events from {sweep.name}; {os.cpu_count()} cores, ", end="")
    print(f"DuckDB {duckdb.__version__}\n")
    print("| Work | Measured | Baseline | Ratio | Target | |\n|---|---|---|---|---|---|")

    traces = sweep.write(scratch / "small", events)
    _load("one file a run", traces, store, 1)
    shutil.rmtree(traces)

    traces = sweep.write(scratch / "large", events, _LARGE_FILES)
    once = _load(f"{_LARGE_FILES} large files", traces, store, 4)
    size = sum(path.stat().st_size for path in traces.iterdir())
    _ratio_row("Store on disk", store.stat().st_size / 1e6, "input", size / 1e6, 0.5, "MB")
    shutil.rmtree(traces)
    _commands(store)
    _one_more_run(sweep, store)

    if not options.quick:
        traces = sweep.write(scratch / "tenfold", events * 10, _LARGE_FILES)
        tenfold = first_ingest(traces, store)
        _time_row(f"Ingest, {events * 10:,} events", tenfold, f"{events:,}", once, 12)
        _memory_row(f"Peak memory, {events * 10:,} events", tenfold, 2)
        shutil.rmtree(traces)

    _receiver(options.mlflow)
    ours, plain = recording.measure(scratch)
    _ratio_row("Recording an event", ours * 1e6, "dump and flush", plain * 1e6, 3, "µs")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--events", type=int, default=1_000_000)
    parser.add_argument("--quick", action="store_true", help="no tenfold input or awkward shapes")
    parser.add_argument("--mlflow", type=Path, help="the Python of an environment with MLflow")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        _table(options, Path(scratch))
    if not options.quick:
        print()
        shapes.main()


if __name__ == "__main__":
    main()
