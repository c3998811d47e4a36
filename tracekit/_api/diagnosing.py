"""Methods that say why runs failed."""

from typing import TYPE_CHECKING

from tracekit._analysis.failures import failure_groups, finding_impact
from tracekit._analysis.story import story_rows
from tracekit._api.base import StoreBase

if TYPE_CHECKING:
    import polars as pl


class Diagnosing(StoreBase):
    def failures(self, *, where: str | None = None, impact: bool = False) -> "pl.DataFrame":
        """Groups of failures, largest first; with `impact`, failure rates and tests by finding."""
        return self._frame(finding_impact if impact else failure_groups, where)

    def explain(self, run: str) -> "pl.DataFrame":
        """One row: verdict, cause, evidence, and where the run parts from a passing one."""
        return self._frame(story_rows, run)
