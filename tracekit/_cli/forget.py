"""The one command that takes something out of the store."""

import sys
from typing import Annotated

import typer

from tracekit._cli.options import Db, Where, option
from tracekit._database import Database
from tracekit._rendering.figures import plural
from tracekit._rendering.formats import one_line
from tracekit._rendering.terminal import say, warn

_MOST_SHOWN = 10


def forget(
    runs: Annotated[
        list[str] | None,
        typer.Argument(
            help="Run ids, unique prefixes of them, or trace files.", metavar="[RUN]..."
        ),
    ] = None,
    where: Where = None,
    before: Annotated[
        str | None,
        option("Runs that started before this ISO 8601 date or time (UTC).", metavar="TIME"),
    ] = None,
    yes: Annotated[bool, option("Do not ask first.", "--yes", "-y")] = False,
    db: Db = None,
) -> None:
    """Erase runs from the store for good, and return their space.

    A run goes if it meets all that is given. Its grades, labels and rejected lines go with it.
    Trace files are not touched. It names those from which an ingest would bring the runs back.

    \b
    Examples:
      tracekit forget 3f2a91
      tracekit forget --where "architecture = 'draft'"
      tracekit forget --before 2026-01-01 --yes
    """
    from tracekit._changes.forgetting import runs_to_forget
    from tracekit._ingest.forgetting import files_that_hold
    from tracekit._ingest.forgetting import forget as erase

    database = Database(db)
    run_ids, cautions = runs_to_forget(database, runs or None, where, before)
    for caution in cautions:
        warn(caution, "yellow")
    if not run_ids:
        say("No run is selected. Nothing was forgotten.")
        return
    if not yes and not _confirmed(run_ids, database.name):
        say("Nothing was forgotten. Answer y, or pass --yes.", stderr=True)
        raise typer.Exit(2)
    files = files_that_hold(database, run_ids)
    erase(database, run_ids)
    say(f"Forgot {plural(len(run_ids), 'run')}.")
    if files:
        runs_left = plural(len(set().union(*files.values())), "run")
        say(
            f"The next ingest of these files would bring {runs_left} back. To prevent that, "
            "delete or move the files, or leave them out:",
            stderr=True,
        )
        _list(list(files))


def _list(names: list[str]) -> None:
    for name in names[:_MOST_SHOWN]:
        warn(f"  {one_line(name)}")
    if names[_MOST_SHOWN:]:
        say(f"  and {len(names) - _MOST_SHOWN:,} more", stderr=True)


def _confirmed(run_ids: list[str], store: str) -> bool:
    """The store is free meanwhile, and only the runs that were shown are erased."""
    _list(run_ids)
    question = f"Erase {plural(len(run_ids), 'run')} from {one_line(store)} for good? [y/N] "
    print(question, end="", file=sys.stderr, flush=True)
    return sys.stdin.readline().strip().lower() in ("y", "yes")
