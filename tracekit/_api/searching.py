"""The method that finds runs by what was said in them."""

from typing import TYPE_CHECKING

from tracekit._analysis.search import Search, search_rows
from tracekit._api.base import StoreBase

if TYPE_CHECKING:
    import polars as pl


class Searching(StoreBase):
    def search(
        self,
        text: str,
        role: str | None = None,
        where: str | None = None,
        *,
        regex: bool = False,
        limit: int | None = None,
    ) -> "pl.DataFrame":
        """One row for each message, reasoning or tool call that holds `text`, in any letter case.

        `role` is system, user, assistant, tool, reasoning or arguments. `limit` counts runs.
        """
        return self._frame(search_rows, Search(text, role, regex), where, limit)
