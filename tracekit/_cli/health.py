"""The command for runs with no grades."""

from typing import Annotated

from tracekit._analysis.health import summary
from tracekit._analysis.health.change import health_against
from tracekit._analysis.selection import Selection, column_names
from tracekit._cli.answers import ask, show
from tracekit._cli.options import SELECTION, By, Db, Format, Shape, option
from tracekit._rendering.terminal.health import print_changes, print_health


def health(
    by: By = None,
    selection: Selection = SELECTION,
    against: Annotated[
        str | None,
        option("Say what has changed from the runs that meet this condition.", metavar="SQL"),
    ] = None,
    everything: Annotated[bool, option("List every row, not one screen.", "--all")] = False,
    shape: Shape = Format.table,
    db: Db = None,
) -> None:
    """Say what goes wrong, what is slow and what wastes money. It needs no grades.

    \b
    Examples:
      tracekit health --since 7d
      tracekit health --by project
      tracekit health --where "version = 'v2'" --against "version = 'v1'"
      tracekit health --since 7d --against true
    """
    names = column_names(by or ())
    if against is None:
        found = ask(db, summary.health, selection, names)
        show(found, shape, lambda found: print_health(found, everything))
    else:
        changes = ask(db, health_against, selection, against, names)
        show(changes, shape, lambda changes: print_changes(changes, everything))
