"""What `report` is asked for, and its rows for scripts."""

from collections.abc import Sequence
from dataclasses import dataclass

from tracekit._analysis import cautions
from tracekit._analysis import groups as overview
from tracekit._analysis.default_sides import find_sides
from tracekit._analysis.report import totals
from tracekit._analysis.selection import DEFAULT_GROUPS, select
from tracekit._sql import Connection, Relation
from tracekit.errors import TracekitError


@dataclass(frozen=True)
class Request:
    # None leaves the grouping to tracekit.
    by: Sequence[str] | None
    where: str | None
    pass_k: int | None
    totals: bool

    def __post_init__(self) -> None:
        if self.pass_k is not None and self.pass_k < 1:
            raise TracekitError("--pass-k must be 1 or more.")
        if self.totals and self.pass_k:
            raise TracekitError("--totals is about spending, so --pass-k does not go with it.")

    @property
    def row_groups(self) -> Sequence[str]:
        """Scripts rely on the columns of the default rows, whatever the store holds."""
        if self.by is not None:
            return self.by
        return ("model",) if self.totals else DEFAULT_GROUPS

    def page_groups(self, connection: Connection) -> Sequence[str]:
        return [*find_sides(connection, self.where).names, "task"] if self.by is None else self.by


def rows(connection: Connection, asked: Request) -> Relation:
    if asked.totals:
        return totals.totals(connection, asked.row_groups, asked.where)
    return overview.report(connection, asked.row_groups, asked.where, asked.pass_k)


def cautions_for_rows(connection: Connection, asked: Request) -> list[str]:
    by = asked.row_groups
    select(connection, asked.where, by)
    said = list(cautions.about_names(connection, by, asked.where))
    if asked.totals:
        return said
    said += cautions.about_tasks(connection)
    if asked.by is None and (pooled := cautions.pooled_models(connection, by)):
        said.append(
            f"Some rows pool several models ({pooled}). "
            "--by architecture,model,task keeps them apart."
        )
    return [*said, *cautions.about_spanning(connection, by)]
