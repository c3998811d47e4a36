"""The Python face of the commands. Methods that answer in rows return Polars frames."""

import os
from collections.abc import Callable, Iterable, Mapping
from datetime import date
from typing import TYPE_CHECKING, Any, Literal, Self, cast

from tracekit._reports import comparison, gate, one_run, overview
from tracekit._reports.forgetting import runs_to_forget
from tracekit._reports.selection import DEFAULT_GROUPS, column_names, sql_errors
from tracekit._store import derive
from tracekit._store.database import Database, transaction
from tracekit._store.export import export
from tracekit._store.forget import forget
from tracekit._store.ingest import IngestResult, StrPath, ingest, store_or_traces
from tracekit._store.sql import Relation

if TYPE_CHECKING:
    import polars as pl

Paths = StrPath | Iterable[StrPath]


class Store:
    """A trace store. It holds the file only during a call, so it never locks others out."""

    def __init__(self, path: StrPath | None = None) -> None:
        self._database = Database(path)

    def __repr__(self) -> str:
        return f"tracekit.open({self._database.name!r})"

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def close(self) -> None:
        """Frees a store in memory. A store on disk has nothing to free."""
        self._database.close()

    def ingest(
        self,
        *paths: Paths,
        labels: Mapping[str, Any] | None = None,
        grades: Paths = (),
        tasks: Paths = (),
        prices: Paths = (),
        input_format: str | None = None,
    ) -> IngestResult:
        """Stores the traces in files and folders. Bad lines go to `rejects` and raise nothing."""
        return ingest(
            self._database,
            [path for each in paths for path in _listed(each)],
            labels=labels,
            grades=_listed(grades),
            tasks=_listed(tasks),
            prices=_listed(prices),
            input_format=input_format,
        )

    def rebuild(self) -> None:
        """Derives every view again from the log."""
        self._database.require()
        with self._database.write() as connection, transaction(connection):
            derive.rebuild(connection)

    def export(self, folder: StrPath, *, format: Literal["parquet", "jsonl"] = "parquet") -> None:
        """Writes the log and each view as Parquet, or the log as JSON Lines.

        The folder must be new, empty or an earlier export. It ingests back into an equal store.
        """
        export(self._database, folder, format)

    def forget(
        self,
        *runs: str | Iterable[str],
        where: str | None = None,
        before: str | date | None = None,
    ) -> list[str]:
        """Erases the runs that meet all that is given, without asking, and returns their ids."""
        names = [str(run) for each in runs for run in _listed(each)] if runs else None
        run_ids = runs_to_forget(self._database, names, where, before)
        forget(self._database, run_ids)
        return run_ids

    def sql(self, query: str, parameters: object = None) -> "pl.DataFrame":
        """Any query over the views. `parameters` fill its `?` or `$name` places."""
        with self._database.read() as connection, sql_errors("SQL"):
            return _as_frame(overview.sql(connection, query, parameters))

    def report(
        self,
        by: str | Iterable[str] = DEFAULT_GROUPS,
        *,
        where: str | None = None,
        pass_k: int | None = None,
        html: StrPath | None = None,
    ) -> "pl.DataFrame":
        """Pass rates and mean use, grouped by columns of `runs` or by labels.

        With `html`, it also writes the report to that file, as one page that works offline.
        """
        groups = column_names(by)
        with self._database.read() as connection:
            frame = _as_frame(overview.report(connection, groups, where, pass_k))
            if html is not None:
                from tracekit._rendering.html.file import write_report

                write_report(connection, html, groups, where, pass_k)
        return frame

    def runs(self, *, where: str | None = None) -> "pl.DataFrame":
        """One row a run."""
        return self._frame(overview.runs, where)

    def tree(self, run: str, *, events: bool = False) -> "pl.DataFrame":
        """A run's agents and calls, or all its events, depth first."""
        return self._frame(one_run.tree, run, events)

    def ledger(
        self,
        run: str | None = None,
        *,
        where: str | None = None,
        pool: int | None = None,
        entries: bool = False,
    ) -> "pl.DataFrame":
        """Tokens by agent; each spend with `entries`; where runs would stop with `pool`."""
        return self._frame(overview.ledger, run, where, pool, entries)

    def audit(self, *, where: str | None = None) -> "pl.DataFrame":
        """The supervision rules that were broken."""
        return self._frame(overview.audit, where)

    def failures(self, *, where: str | None = None, impact: bool = False) -> "pl.DataFrame":
        """Failures by class and cause, or with `impact` failure rates by finding."""
        return self._frame(overview.finding_impact if impact else overview.failures, where)

    def explain(self, run: str) -> "pl.DataFrame":
        """One row: verdict, cause, evidence, and where the run parts from a passing one."""
        return self._frame(one_run.explain, run)

    def diff(self, a: str, b: str) -> "pl.DataFrame":
        """Two runs' tool calls, side by side."""
        return self._frame(one_run.diff, a, b)

    def compare(
        self, a: str, b: str, *, on: str = "architecture", where: str | None = None
    ) -> "pl.DataFrame":
        """Whether A is better or worse than B, on each task and, in the last row, over all."""
        return self._frame(comparison.compare, a, b, on, where)

    def check(
        self,
        *,
        min_pass_rate: float | None = None,
        max_incomplete: float | None = None,
        max_mean_tokens: float | None = None,
        no_violations: bool = False,
        baseline: StrPath | None = None,
        by: str | Iterable[str] = (),
        where: str | None = None,
    ) -> "pl.DataFrame":
        """One row a group and check. The gate holds if `passed` is true in all of them."""
        import polars as pl

        earlier = None if baseline is None else store_or_traces(baseline)
        limits = gate.Gate(min_pass_rate, max_incomplete, max_mean_tokens, no_violations, earlier)
        return pl.DataFrame(gate.check(self._database, limits, column_names(by), where))

    def _frame(self, question: Callable[..., Relation], *arguments: object) -> "pl.DataFrame":
        with self._database.read() as connection:
            return _as_frame(question(connection, *arguments))


def open(path: StrPath | None = None) -> Store:
    """The store in a file, an exported folder or ":memory:". The first ingest creates it.

    Without a path it is the one that TRACEKIT_DB names, else `tracekit.duckdb`.
    """
    return Store(path)


def spark(
    *paths: Paths,
    out: StrPath,
    master: str | None = None,
    shards: int | None = None,
    labels: Mapping[str, Any] | None = None,
    grades: Paths = (),
    tasks: Paths = (),
    prices: Paths = (),
    input_format: str | None = None,
) -> IngestResult:
    """Derives every view from trace files on Spark, and writes them to `out` as `export` does.

    It runs in the active Spark session if there is one, else in its own on `master`, which is
    this machine by default. Bad lines go to `rejects` and raise nothing.
    """
    from tracekit._spark import run_on_spark

    return run_on_spark(
        [path for each in paths for path in _listed(each)],
        out=out,
        master=master,
        shards=shards,
        labels=labels,
        grades=_listed(grades),
        tasks=_listed(tasks),
        prices=_listed(prices),
        input_format=input_format,
    )


def _as_frame(relation: Relation) -> "pl.DataFrame":
    return cast("pl.DataFrame", relation.pl())


def _listed(paths: Paths) -> list[StrPath]:
    return [paths] if isinstance(paths, str | os.PathLike) else list(paths)
