"""A store as it is now, without its secrets, for a reader that comes back many times."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Self

from tracekit._ingest.redacting import holds_secrets, text_checksums
from tracekit._ingest.sharing import fill_copy
from tracekit._secrets import Redactor
from tracekit._sql import Connection, is_among
from tracekit._store import disk
from tracekit._store.file import StoreFile


class RedactedStore(StoreFile):
    """Reads the store itself while that has no secrets, and otherwise a redacted copy.

    Redacting answers would come too late: evidence, a snippet or SQL can cut a secret in half.
    """

    def __init__(self, store: StoreFile, redactor: Redactor) -> None:
        self._folder = TemporaryDirectory(prefix="tracekit-")
        self._file = Path(self._folder.name, "redacted.duckdb")
        super().__init__(self._file, memory_limit=store.memory_limit)
        self._store, self._redactor = store, redactor
        self._stamp: str | None = None
        self._clean: set[tuple[str, int]] = set()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self._folder.cleanup()

    @contextmanager
    def read(self) -> Iterator[Connection]:
        # While it is held, nobody can add a secret between the check and the answer.
        with self._store.read() as connection:
            if (stamp := disk.stamp(self._store.path)) != self._stamp:
                self._file.unlink(missing_ok=True)
                if self._redactor.patterns or self._holds_secrets(connection):
                    fill_copy(self, connection, self._redactor)
                self._stamp = stamp
            if not self._file.exists():
                yield connection
                return
        with super().read() as connection:
            yield connection

    def _holds_secrets(self, connection: Connection) -> bool:
        """Searches only the runs that have changed since the store was last found to hold none."""
        checksums = text_checksums(connection)
        changed = [run_id for run_id, _ in checksums - self._clean]
        if holds_secrets(connection, is_among("coalesce(run_id, '')", changed)):
            return True
        self._clean = checksums
        return False
