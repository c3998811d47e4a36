"""A store as it is about to be written to a file for others."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager, nullcontext
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

from tracekit._ingest.log import LogWriter
from tracekit._ingest.redacting import holds_secrets
from tracekit._secrets import Redactor
from tracekit._sql import Connection
from tracekit._store.file import StoreFile, transaction


class Shared(NamedTuple):
    database: StoreFile
    # How many secrets were replaced or, if nobody asked for that, a warning.
    message: str | None
    is_warning: bool = False


@contextmanager
def shared(
    database: StoreFile, redactor: Redactor | None, run_ids: Sequence[str] | None = None
) -> Iterator[Shared]:
    """With a redactor, a copy that is derived again, since evidence can quote half a secret.
    With `run_ids`, a copy of those runs alone."""
    needs_copy = run_ids is not None or (redactor and (redactor.patterns or _is_suspect(database)))
    with _copy(database, redactor, run_ids) if needs_copy else nullcontext(database) as source:
        if redactor:
            yield Shared(source, redactor.summary)
        elif _is_suspect(source):
            warning = (
                "These traces seem to hold secrets, such as API keys, and so may what was written. "
                "Use --redact to replace them."
            )
            yield Shared(source, warning, is_warning=True)
        else:
            yield Shared(source, None)


def _is_suspect(database: StoreFile) -> bool:
    with database.read() as connection:
        return holds_secrets(connection)


@contextmanager
def _copy(
    database: StoreFile, redactor: Redactor | None, run_ids: Sequence[str] | None
) -> Iterator[StoreFile]:
    with TemporaryDirectory(prefix="tracekit-") as folder:
        copy = StoreFile(Path(folder, "shared.duckdb"), memory_limit=database.memory_limit)
        with database.read() as reading:
            fill_copy(copy, reading, redactor, run_ids)
        yield copy


def fill_copy(
    copy: StoreFile,
    reading: Connection,
    redactor: Redactor | None,
    run_ids: Sequence[str] | None = None,
) -> None:
    from tracekit._ingest.exports import load_tables

    with copy.write() as connection, transaction(connection):
        writer = LogWriter(connection, copy.memory_limit, redactor)
        load_tables(writer, reading, {}, run_ids=run_ids)
        writer.derive()
