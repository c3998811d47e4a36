"""Methods about tokens and limits."""

from typing import TYPE_CHECKING

from tracekit._analysis.spending import audit_rows, ledger_rows
from tracekit._api.base import StoreBase

if TYPE_CHECKING:
    import polars as pl


class Spending(StoreBase):
    def ledger(
        self,
        run: str | None = None,
        *,
        where: str | None = None,
        pool: int | None = None,
        entries: bool = False,
    ) -> "pl.DataFrame":
        """Tokens by agent; each spend with `entries`; where runs would stop with `pool`."""
        return self._frame(ledger_rows, run, where, pool, entries)

    def audit(self, *, where: str | None = None) -> "pl.DataFrame":
        """The supervision rules that were broken."""
        return self._frame(audit_rows, where)
