"""Commands that say why runs failed."""

from typing import Annotated

from tracekit._analysis.explain import explanation_rows
from tracekit._analysis.failures import failure_groups, finding_impact
from tracekit._analysis.selection import (
    short_ids,
)
from tracekit._cli.options import (
    Db,
    Format,
    Run,
    Shape,
    Where,
    option,
    reading,
    show,
)
from tracekit._database import Database
from tracekit._rendering.formats import Rows
from tracekit._rendering.terminal import explain as explanations
from tracekit._rendering.terminal.failures import print_failures, print_impact
from tracekit._rendering.terminal.tree import print_heading


def explain(run: Run, shape: Shape = Format.table, db: Db = None) -> None:
    """Tell why a run failed: cause, evidence, and where it left the path of a passing run.

    \b
    Example:
      tracekit explain 3f2a
    """
    with reading(Database(db)) as connection:
        table = Rows.of(explanation_rows(connection, run))
        (explanation,) = table.rows
        short = short_ids(connection, (explanation["run_id"], explanation["nearest_run_id"]))
    if shape is Format.table:
        print_heading(explanation)
    show(table, shape, lambda: explanations.print_explanation(explanation, short))


def failures(
    where: Where = None,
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
    with reading(Database(db)) as connection:
        if impact:
            table = Rows.of(finding_impact(connection, where))
            show(table, shape, lambda: print_impact(table.rows), "There are no findings.")
            return
        table = Rows.of(failure_groups(connection, where))
        short = short_ids(connection, (row["example_run"] for row in table.rows))
    nothing = (
        "No selected run failed or is incomplete. `tracekit failures --impact` lists findings."
    )
    show(table, shape, lambda: print_failures(table.rows, short), nothing)
