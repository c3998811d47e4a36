"""The command that finds runs by what was said in them."""

from typing import Annotated

import typer

from tracekit._analysis.search import ROLES, Search, count_hits, runs_found, search_rows, snippets
from tracekit._analysis.selection import short_ids
from tracekit._cli import options
from tracekit._cli.options import Db, Format, Shape, Where, option, reading
from tracekit._database import Database
from tracekit._rendering.formats import Rows
from tracekit._rendering.terminal import say
from tracekit._rendering.terminal.search import print_hits, print_total
from tracekit._sql import dicts

_RUNS_IN_TABLE = 20
_HITS_A_RUN = 3


def search(
    text: Annotated[str, typer.Argument(help="A word or a phrase.", metavar="TEXT")],
    role: Annotated[
        str | None, option(f"Look only in one of: {', '.join(ROLES)}.", "--role", metavar="ROLE")
    ] = None,
    where: Where = None,
    regex: Annotated[bool, option("TEXT is a regular expression.", "--regex", "-E")] = False,
    limit: Annotated[
        int | None,
        typer.Option(
            help=f"At most so many runs. Default: {_RUNS_IN_TABLE} in a table, else all.",
            metavar="N",
            min=1,
        ),
    ] = None,
    shape: Shape = Format.table,
    db: Db = None,
) -> None:
    """Find runs by what was said in them or passed to a tool, in any letter case.

    \b
    Examples:
      tracekit search "credit hold"
      tracekit search refund --role user --where "outcome = 'fail'"
      tracekit search --regex "order #?\\d+" --format csv
      tracekit search -- --force
    """
    wanted = Search(text, role, regex)
    with reading(Database(db)) as connection:
        if shape is not Format.table:
            table = Rows.of(search_rows(connection, wanted, where, limit))
        else:
            run_ids = runs_found(connection, wanted, where)
            shown = run_ids[: limit or _RUNS_IN_TABLE]
            hits = dicts(snippets(connection, shown, _HITS_A_RUN))
            short, total = short_ids(connection, shown), count_hits(connection)
    if shape is not Format.table:
        options.show(table, shape, print_table=lambda: None)
    elif hits:
        print_hits(hits, short)
        print_total(total, len(run_ids), len(shown), len(hits))
    else:
        narrowed = " selected" * bool(where)
        say(f"No{narrowed} run has this text{f' under the role {role}' * bool(role)}.")
