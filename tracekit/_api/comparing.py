"""Methods that say which side wins."""

import warnings
from collections.abc import Iterable
from contextlib import nullcontext
from typing import TYPE_CHECKING

from tracekit._analysis import cautions, comparison, gate, overview, reporting
from tracekit._analysis.selection import column_names
from tracekit._api.base import StoreBase, as_frame
from tracekit._database import store_or_traces
from tracekit._ingest.job import StrPath
from tracekit._secrets import Redactor

if TYPE_CHECKING:
    import polars as pl


class Comparing(StoreBase):
    def report(
        self,
        by: str | Iterable[str] | None = None,
        *,
        where: str | None = None,
        pass_k: int | None = None,
        html: StrPath | None = None,
        totals: bool = False,
        redact: bool | Iterable[str] = False,
    ) -> "pl.DataFrame":
        """Pass rates and mean use, by architecture and task, or by other columns or labels.

        With `totals`, the rows say what each group spent in all. With `html`, it also writes the
        report to that file, as one page that works offline. `redact` replaces secrets in both.
        """
        asked = reporting.Request(None if by is None else column_names(by), where, pass_k, totals)
        redactor = Redactor.asked_for(redact)
        source = self._shared(redactor) if html or redactor else nullcontext(self._database)
        with source as database, database.read() as connection:
            said = reporting.cautions_for_rows(connection, asked)
            frame = as_frame(reporting.rows(connection, asked))
            if html is not None:
                from tracekit._rendering.html.file import write_report

                write_report(connection, html, asked.page_groups(connection), where, pass_k)
        _warn(said)
        return frame

    def runs(self, *, where: str | None = None) -> "pl.DataFrame":
        """One row a run."""
        with self._database.read() as connection:
            _warn(cautions.about_names(connection, (), where))
            return as_frame(overview.runs(connection, where))

    def compare(
        self,
        a: str | None = None,
        b: str | None = None,
        *others: str,
        on: str | None = None,
        where: str | None = None,
        flips: bool = False,
    ) -> "pl.DataFrame":
        """Whether A is better or worse than B, on each task and, in the last row, over all.

        With more sides, or none for all, there is one row for each pair. With `flips`, the rows
        are the tasks whose usual outcome differs between A and B.
        """
        sides = [str(side) for side in (a, b, *others) if side is not None]
        with self._database.read() as connection:
            found = comparison.answer(connection, sides, on, where, flips)
            frame = as_frame(found.rows)
        _warn(found.cautions)
        return frame

    def check(
        self,
        *,
        min_pass_rate: float | None = None,
        max_incomplete: float | None = None,
        max_mean_tokens: float | None = None,
        max_mean_cost: float | None = None,
        max_total_cost: float | None = None,
        no_violations: bool = False,
        baseline: StrPath | None = None,
        baseline_where: str | None = None,
        by: str | Iterable[str] = (),
        where: str | None = None,
        raises: bool = False,
    ) -> "pl.DataFrame":
        """One row a group and check. The gate holds if `passed` is true in all of them.

        With `raises`, a gate that does not hold raises an AssertionError that says why.
        """
        import polars as pl

        # Pytest then points at the caller's line.
        __tracebackhide__ = True
        limits = gate.Gate(
            min_pass_rate=min_pass_rate,
            max_incomplete=max_incomplete,
            max_mean_tokens=max_mean_tokens,
            max_mean_cost=max_mean_cost,
            max_total_cost=max_total_cost,
            no_violations=no_violations,
            baseline=None if baseline is None else store_or_traces(baseline),
            baseline_where=baseline_where,
        )
        outcome = gate.check(self._database, limits, column_names(by), where)
        _warn(outcome.cautions)
        if raises and outcome.failed:
            from tracekit._rendering.checks import failure_message

            raise AssertionError(failure_message(outcome))
        return pl.DataFrame(outcome.rows)


def _warn(remarks: Iterable[str]) -> None:
    for remark in remarks:
        warnings.warn(remark, stacklevel=3)
