"""The command for users' own detectors."""

from typing import Annotated

import typer

from tracekit._analysis.selection import short_ids
from tracekit._cli.options import Db, Format, Shape, option, reading, show
from tracekit._database import Database
from tracekit._rendering.figures import percent, plural
from tracekit._rendering.formats import Row, Rows, one_line
from tracekit._rendering.terminal import MOST_ROWS, say
from tracekit._rendering.terminal.tables import print_columns
from tracekit._sql import dicts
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
        with reading(database) as connection:
            table = Rows.of(detecting.saved(connection))
        columns = ("name", "runs", "problem")
        show(table, shape, lambda: print_columns(table.rows, *columns), "No detector is saved.")
    else:
        _try(database, file, save, shape)


def _try(database: Database, file: str, save: bool, shape: Format) -> None:
    from tracekit._analysis import detect as detecting
    from tracekit._changes import detectors

    detector, limit = detecting.Detector.read(file), database.memory_limit
    with reading(database) as connection:
        table = Rows.of(detecting.hits(connection, detector, limit, to_save=save))
        (counts,) = dicts(detecting.contrast(connection))
        short = short_ids(connection, (row["run_id"] for row in table.rows[:MOST_ROWS]))
        across = save and detecting.looks_across_runs(connection, detector, limit)
    columns = ("run_id", "outcome", "subject", "evidence")
    show(table, shape, lambda: print_columns(table.rows, *columns, short=short), "No hits.")
    aside = shape is not Format.table
    if table.rows:
        runs = len({row["run_id"] for row in table.rows})
        say(f"\nIt hits {plural(runs, 'run')}. {_failure_rates(counts)}", stderr=aside)
    if across:
        say(
            "Its rows for one run depend on other runs. A saved detector sees only the runs of "
            "one batch at a time, so its findings will vary with how they were ingested.",
            "yellow",
            stderr=True,
        )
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
