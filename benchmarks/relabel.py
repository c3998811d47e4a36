"""A new label, and a new grades file, for every run of the large store."""

import random
import shutil
from collections.abc import Iterator
from pathlib import Path

from benchmarks.table import Row, time_row
from benchmarks.timing import Cost, confirm, medians, rows_of, tracekit
from benchmarks.workbench import Workbench


def rows(bench: Workbench) -> Iterator[Row]:
    large, store = bench.large, bench.scratch / "copy.duckdb"

    def on_a_copy(*arguments: object) -> Cost:
        shutil.copyfile(large.store, store)
        return tracekit(store, "ingest", *arguments)

    (labelling,) = medians(bench.tries, lambda: on_a_copy(large.traces, "--label", "batch=new"))
    confirm(store, "select count(*) from runs where (labels ->> 'batch') = 'new'", large.runs)
    yield time_row(f"A new label for {large.runs:,} runs", labelling, "ingest", large.ours, 0.2)

    grades = bench.scratch / "regraded.csv"
    passes = _write_grades(large.store, grades)
    (grading,) = medians(bench.tries, lambda: on_a_copy("--grades", grades))
    confirm(store, "select count(*) from runs where outcome = 'pass'", passes)
    yield time_row(f"A new grades file for {large.runs:,} runs", grading, "ingest", large.ours, 0.2)


def _write_grades(store: Path, file: Path) -> int:
    """By the toss of a coin, so that half of the verdicts change. Gives the number of passes."""
    chance = random.Random(0)
    runs = rows_of(store, "select run_id from runs order by run_id")
    passed = {run: chance.random() < 0.5 for (run,) in runs}
    file.write_text("run_id,passed\n" + "".join(f"{run},{ok}\n" for run, ok in passed.items()))
    return sum(passed.values())
