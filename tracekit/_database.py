"""What --db names: a store's file, a store in memory, or an export, which can only be read."""

import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from tracekit._export import EXPORT_MANIFEST
from tracekit._sql import Connection, connect
from tracekit._store.file import MEMORY, StoreFile, interruptible
from tracekit.errors import TracekitError


class Database(StoreFile):
    @contextmanager
    def read(self) -> Iterator[Connection]:
        if self.path and self.path.is_dir():
            from tracekit._export.reading import open_export

            with interruptible(), connect() as connection:
                open_export(connection, self.path, self.memory_limit)
                yield connection
        else:
            with super().read() as connection:
                yield connection


def store_or_traces(path: str | os.PathLike[str]) -> Database:
    """The store or export at `path`, or else the traces there, analysed in memory."""
    from tracekit._ingest.job import ingest
    from tracekit._ingest.options import IngestOptions

    place = Path(path).expanduser()
    if (place / EXPORT_MANIFEST).is_file():
        return Database(place)
    with suppress(OSError), place.open("rb") as file:
        if file.read(12).endswith(b"DUCK"):
            return Database(place)
    database = Database(MEMORY)
    if (result := ingest(database, [place], IngestOptions())).rejected:
        raise TracekitError(f"{path} cannot be read whole. {result.messages[0]}")
    return database
