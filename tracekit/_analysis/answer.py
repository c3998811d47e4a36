"""What every question returns, and all that a face gets to show."""

from collections.abc import Iterable, Mapping, Sequence
from contextlib import nullcontext
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING, Any, Generic, Self, TypeVar, cast

from tracekit._analysis.cautions import Check, cautions_for
from tracekit._analysis.run_ids import ShortIds, short_ids
from tracekit._analysis.selection import Runs, sql_errors
from tracekit._sql import Connection, Relation, Row, columns_of, dicts, relation_of

if TYPE_CHECKING:
    import polars as pl

# A table for people stops after this many rows, and says so.
MOST_ROWS = 1000

Details = TypeVar("Details")
_NONE: Any = None


@dataclass(frozen=True)
class Answer(Generic[Details]):
    """A face takes it out of the open store with `fetched` or `frame`."""

    # A query stays one until then, so that a large frame never passes through Python's objects.
    source: Relation | Iterable[Row]
    # Each column's name and DuckDB type, in order.
    columns: Mapping[str, str]
    cautions: Sequence[str] = ()
    # What a view for people shows beside the rows.
    details: Details = _NONE
    # The columns that hold runs' ids, which such a view shortens.
    id_columns: Sequence[str] = ()
    is_users_sql: bool = False
    short_ids: ShortIds = field(default_factory=ShortIds)

    @property
    def rows(self) -> list[Row]:
        assert isinstance(self.source, list), "fetch the answer while the store is open"
        return self.source

    def fetched(self, connection: Connection) -> Self:
        """The same answer as plain values, which need no connection."""
        if isinstance(self.source, Relation):
            with sql_errors("SQL") if self.is_users_sql else nullcontext():
                rows = dicts(self.source)
        else:
            rows = [{name: row.get(name) for name in self.columns} for row in self.source]
        ids = [row[name] for row in rows[:MOST_ROWS] for name in self.id_columns]
        return replace(self, source=rows, short_ids=short_ids(connection, ids))

    def frame(self, connection: Connection) -> "pl.DataFrame":
        rows = self.source
        if not isinstance(rows, Relation):
            rows = relation_of(connection, self.columns, rows)
        with sql_errors("SQL") if self.is_users_sql else nullcontext():
            return cast("pl.DataFrame", rows.pl())


def answer(
    about: Runs | Connection,
    rows: Relation | Iterable[Row],
    columns: Mapping[str, str] | None = None,
    *,
    checks: Iterable[Check] = (),
    details: Details = _NONE,
    ids: Sequence[str] = (),
) -> Answer[Details]:
    """An answer with the cautions about its runs or its store. A query has its own `columns`."""
    if isinstance(rows, Relation):
        columns = columns_of(rows)
    return Answer(rows, columns or {}, cautions_for(about, checks), details, ids)
