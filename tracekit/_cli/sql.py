"""The command for all other questions."""

from typing import Annotated

import typer

from tracekit._analysis.answer import Answer
from tracekit._analysis.sql import run_sql
from tracekit._cli.answers import ask, show
from tracekit._cli.options import Db, Format, Shape, option
from tracekit._rendering.figures import plain
from tracekit._rendering.terminal import print_table


def sql(
    query: Annotated[str, typer.Argument(help="DuckDB SQL over the views.", metavar="QUERY")],
    limit: Annotated[
        int | None, option("At most so many rows, with a warning if there are more.", metavar="N")
    ] = None,
    shape: Shape = Format.table,
    db: Db = None,
) -> None:
    """Run a query on the store, read-only.

    \b
    Examples:
      tracekit sql "select tool_name, count(*) from tool_calls where failed group by all"
      tracekit sql "describe runs"
      tracekit sql "from messages" --limit 20
    """
    found = ask(db, run_sql, query, None, limit)
    show(found, shape, _print_rows, "No rows.", lambda _, value: plain(value))


def _print_rows(answer: Answer[None]) -> None:
    print_table([{name: plain(value) for name, value in row.items()} for row in answer.rows])
