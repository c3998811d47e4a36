"""The command for all other questions."""

from typing import Annotated

import typer

from tracekit._analysis import groups as overview
from tracekit._analysis.selection import sql_errors
from tracekit._cli.options import (
    Db,
    Format,
    Shape,
    reading,
    show,
)
from tracekit._database import Database
from tracekit._rendering.figures import plain
from tracekit._rendering.formats import Rows
from tracekit._rendering.terminal import print_table
from tracekit._store.cache import prefer_users_objects


def sql(
    query: Annotated[str, typer.Argument(help="DuckDB SQL over the views.", metavar="QUERY")],
    shape: Shape = Format.table,
    db: Db = None,
) -> None:
    """Run a query on the store, read-only.

    \b
    Examples:
      tracekit sql "select tool_name, count(*) from tool_calls where failed group by all"
      tracekit sql "describe runs"
    """
    with reading(Database(db)) as connection, sql_errors("SQL"):
        prefer_users_objects(connection)
        table = Rows.of(overview.sql(connection, query))

    def print_rows() -> None:
        cells = [{name: plain(value) for name, value in row.items()} for row in table.rows]
        print_table(cells, keys=1)

    show(table, shape, print_rows, "No rows.", lambda _, value: plain(value))
