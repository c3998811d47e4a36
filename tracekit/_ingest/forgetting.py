"""What the receiver has acknowledged must be forgotten too."""

from collections.abc import Collection
from pathlib import Path

from tracekit._ingest.spool import Spool
from tracekit._sql import queries
from tracekit._store import forget as erasing
from tracekit._store.file import StoreFile
from tracekit.errors import TracekitError


def forget(database: StoreFile, run_ids: Collection[str]) -> None:
    if run_ids:
        store_spooled(database)
        erasing.forget(database, run_ids)


def files_that_hold(database: StoreFile, run_ids: Collection[str]) -> dict[str, list[str]]:
    """The files, still there, from which an ingest would store these runs again, with the runs."""
    with database.read() as connection:
        found = connection.execute(queries.text("forget/sources"), [list(run_ids)]).fetchall()
    return {source: runs for source, runs in found if Path(source).exists()}


def store_spooled(database: StoreFile) -> None:
    """Empties the spool into the store, so that there is one place to choose and erase from."""
    if database.path is None:
        return
    if database.path.is_dir():
        raise TracekitError(
            f"{database.name} is a folder, which can only be read. To take runs out of an export, "
            "forget them in a store and export that over it."
        )
    spool = Spool(database)
    spool.remove_drafts()
    for _ in spool.drain():
        pass
