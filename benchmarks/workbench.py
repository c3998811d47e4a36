"""What the groups share: the options, scratch space, and one large store."""

from dataclasses import dataclass
from functools import cached_property, partial
from pathlib import Path

from benchmarks.inputs import Sweep
from benchmarks.timing import (
    Cost,
    bare_load,
    confirm,
    first_ingest,
    import_duckdb,
    medians,
    rows_of,
    tracekit,
)

LARGE_FILES = 16
_EVENTS = 1_000_000


@dataclass(frozen=True)
class Load:
    traces: Path
    store: Path
    runs: int
    ours: Cost
    bare: Cost


@dataclass
class Workbench:
    # Lasts until the end.
    shared: Path
    # Emptied after each group.
    scratch: Path
    scale: float
    tries: int
    mlflow: Path | None
    inspect: Path | None
    ccusage: Path | None
    # It holds `projects`, as ~/.claude does.
    claude: Path | None

    def scaled(self, size: int) -> int:
        return max(1, round(size * self.scale))

    @property
    def events(self) -> int:
        return self.scaled(_EVENTS)

    @property
    def short_tries(self) -> int:
        """For work of a second or so, which is cheap to repeat and varies more."""
        return 2 * self.tries + 1

    @cached_property
    def sweep(self) -> Sweep:
        return Sweep(self.shared)

    @cached_property
    def large_files(self) -> Path:
        return self.sweep.write(self.shared / "large", self.events, LARGE_FILES)

    @cached_property
    def large(self) -> Load:
        """A group that would change this store works on a copy."""
        return self.load(self.large_files)

    def load(self, traces: Path) -> Load:
        store, bare_store = traces.with_suffix(".duckdb"), self.scratch / "bare.duckdb"
        ours, bare = medians(
            self.tries,
            partial(first_ingest, traces, store),
            partial(bare_load, traces, bare_store),
        )
        (lines,) = rows_of(bare_store, "select count(*) from events")
        confirm(store, "select sum(events) from runs", *lines)
        ((runs,),) = rows_of(store, "select count(*) from runs")
        return Load(traces, store, runs, ours, bare)

    def beside_import(self, store: Path, *command: object) -> tuple[Cost, str, Cost]:
        ours, start = medians(self.short_tries, partial(tracekit, store, *command), import_duckdb)
        return ours, "import", start
