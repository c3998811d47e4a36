"""The command for users' own detectors."""

from typing import Annotated

import typer

from tracekit._cli.answers import ask, show
from tracekit._cli.options import Db, Format, Shape, option
from tracekit._database import Database
from tracekit._rendering.figures import percent, plural
from tracekit._rendering.formats import one_line
from tracekit._rendering.terminal import say
from tracekit._rendering.terminal.tables import print_columns
from tracekit._sql import Row
from tracekit.errors import TracekitError


def detect(
    file: Annotated[
        str | None,
        typer.Argument(
            help="One select that gives run_id, event_id, subject and evidence.",
            metavar="[FILE.sql]",
        ),
    ] = None,
    save: Annotated[
        bool, option("Keep it in the store; its rows join `findings`.", "--save")
    ] = False,
    listing: Annotated[bool, option("List the saved detectors.", "--list")] = False,
    remove: Annotated[
        str | None, option("Remove a saved detector.", "--remove", metavar="NAME")
    ] = None,
    shape: Shape = Format.table,
    db: Db = None,
) -> None:
    """Try a rule of your own on the runs, see how it goes with failure, and keep it.

    \b
    Examples:
      tracekit detect refund_before_lookup.sql
      tracekit detect refund_before_lookup.sql --save
      tracekit detect --list
    """
    from tracekit._analysis import detect as detecting
    from tracekit._changes import detectors

    if (file is not None) + listing + (remove is not None) != 1 or (save and file is None):
        raise TracekitError(
            "Give one of: FILE.sql (with or without --save), --list, --remove NAME."
        )
    database = Database(db)
    if remove is not None:
        detectors.remove(database, remove)
        say(one_line(f"Removed the detector {remove} and its findings."))
    elif file is None:
        saved, columns = ask(database, detecting.saved), ("name", "runs", "problem")
        show(saved, shape, lambda _: print_columns(saved.rows, *columns), "No detector is saved.")
    else:
        detector, aside = detecting.Detector.read(file), shape is not Format.table
        hits = ask(database, detecting.try_detector, detector, database.memory_limit, save)
        shown = ("run_id", "outcome", "subject", "evidence")
        show(
            hits,
            shape,
            lambda _: print_columns(hits.rows, *shown, short=hits.short_ids),
            "No hits.",
        )
        if runs := len({row["run_id"] for row in hits.rows}):
            say(f"\nIt hits {plural(runs, 'run')}. {_failure_rates(hits.details)}", stderr=aside)
        if save:
            detectors.save(database, detector)
            say(one_line(f"Saved as {detector.name}. Its rows are in `findings`."), stderr=aside)


def _failure_rates(counts: Row) -> str:
    def side(name: str) -> str:
        failed, runs = counts[f"failed_{name}"], counts[f"runs_{name}"]
        return f"{failed:,} of {runs:,}" + (f" ({percent(failed / runs)})" if runs else "")

    if not counts["runs_with"]:
        return "None of them is graded."
    return (
        f"Of the graded runs with a hit, {side('with')} failed; of the others, {side('without')}."
    )
