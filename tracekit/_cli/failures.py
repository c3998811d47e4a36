"""Commands that say why runs failed."""

from typing import Annotated

from tracekit._analysis.explain import explain_run
from tracekit._analysis.failures import failure_groups
from tracekit._analysis.report.leads import lead_rows
from tracekit._analysis.selection import Selection, column_names
from tracekit._cli.answers import ask, show
from tracekit._cli.options import SELECTION, By, Db, Format, Run, Shape, option
from tracekit._rendering.terminal.explain import print_explanation
from tracekit._rendering.terminal.failures import (
    print_endings,
    print_failures,
    print_impact,
    print_leads,
)


def explain(run: Run, shape: Shape = Format.table, db: Db = None) -> None:
    """Tell why a run failed: cause, evidence, and where it left the path of a passing run.

    \b
    Example:
      tracekit explain 3f2a
    """
    show(ask(db, explain_run, run), shape, print_explanation)


def failures(
    selection: Selection = SELECTION,
    by: By = None,
    endings: Annotated[
        bool, option("Group them by how they ended instead, beside the passes.", "--endings")
    ] = False,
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
      tracekit failures --by model --endings
      tracekit failures --impact
    """
    found = ask(db, failure_groups, selection, impact, column_names(by or ()), endings)
    if impact:
        show(found, shape, print_impact, "There are no findings.")
    else:
        none = (
            "No selected run failed or is incomplete. `tracekit failures --impact` lists findings."
        )
        show(found, shape, print_endings if endings else print_failures, none)


def leads(selection: Selection = SELECTION, shape: Shape = Format.table, db: Db = None) -> None:
    """List passes that are worth a look, such as those that changed a test.

    \b
    Example:
      tracekit leads --where "model = 'gpt-5'"
    """
    none = "No leads: no selected run passed after changing a test, or without doing anything."
    show(ask(db, lead_rows, selection), shape, print_leads, none)
