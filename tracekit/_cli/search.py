"""The command that finds runs by what was said in them."""

from typing import Annotated

import typer

from tracekit._analysis.search import ROLES, Search, first_hits, search_rows
from tracekit._analysis.selection import Selection
from tracekit._cli.answers import ask, show
from tracekit._cli.options import SELECTION, Db, Format, Shape, option
from tracekit._rendering.terminal.search import print_hits

_RUNS_IN_TABLE = 20
_HITS_A_RUN = 3


def search(
    text: Annotated[str, typer.Argument(help="A word or a phrase.", metavar="TEXT")],
    role: Annotated[
        str | None, option(f"Look only in one of: {', '.join(ROLES)}.", "--role", metavar="ROLE")
    ] = None,
    selection: Selection = SELECTION,
    regex: Annotated[bool, option("TEXT is a regular expression.", "--regex", "-E")] = False,
    limit: Annotated[
        int | None,
        typer.Option(
            help=f"At most so many runs. Default: {_RUNS_IN_TABLE} in a table, else all.",
            metavar="N",
            min=1,
        ),
    ] = None,
    events: Annotated[bool, option("Name each hit's event in the table.", "--events")] = False,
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
    asked = selection, Search(text, role, regex)
    if shape is Format.table:
        found = ask(db, first_hits, *asked, limit or _RUNS_IN_TABLE, _HITS_A_RUN)
        run = "selected run" if selection.described else "run"
        under = f" under the role {role}" if role else ""
        show(found, shape, lambda _: print_hits(found, events), f"No {run} has this text{under}.")
    else:
        show(ask(db, search_rows, *asked, limit), shape, lambda _: None)
