"""Commands that say why runs failed."""

from typing import Annotated

from tracekit._analysis.explain import explain_run
from tracekit._analysis.failures import failure_groups
from tracekit._analysis.selection import Selection
from tracekit._cli.answers import ask, show
from tracekit._cli.options import (
    SELECTION,
    Db,
    Format,
    Run,
    Shape,
    option,
)
from tracekit._rendering.terminal.explain import print_explanation
from tracekit._rendering.terminal.failures import print_failures, print_impact


def explain(run: Run, shape: Shape = Format.table, db: Db = None) -> None:
    """Tell why a run failed: cause, evidence, and where it left the path of a passing run.

    \b
    Example:
      tracekit explain 3f2a
    """
    show(ask(db, explain_run, run), shape, print_explanation)


def failures(
    selection: Selection = SELECTION,
    impact: Annotated[
        bool, option("Test which findings go with failure instead.", "--impact")
    ] = False,
    shape: Shape = Format.table,
    db: Db = None,
) -> None:
    """Group failed and incomplete runs by root cause, the largest group first.

    \b
    Examples:
      tracekit failures --where "architecture = 'peer_to_peer'"
      tracekit failures --impact
    """
    found = ask(db, failure_groups, selection, impact)
    if impact:
        show(found, shape, print_impact, "There are no findings.")
    else:
        none = (
            "No selected run failed or is incomplete. `tracekit failures --impact` lists findings."
        )
        show(found, shape, print_failures, none)
