"""Opens a store for one operation at a time, so that it is free for others in between."""

import os
import re
import threading
import time
from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import duckdb

from tracekit._store import format as store_format
from tracekit._store.sql import Connection, literal
from tracekit.errors import StoreBusyError, TracekitError

DEFAULT_PATH = "tracekit.duckdb"
MEMORY = ":memory:"
WAIT_S = 10.0
# A store in the default format of DuckDB 2.0 does not open in the 1.4 client.
STORAGE = "storage_version 'v1.4.0'"

# The operating system's file locks do not keep one process's threads apart.
_THREAD_LOCKS: defaultdict[object, threading.RLock] = defaultdict(threading.RLock)


def connect() -> Connection:
    """An empty database that downloads nothing and reads times without an offset as UTC."""
    connection = duckdb.connect(config={"autoinstall_known_extensions": False})
    connection.execute(
        "set TimeZone = 'UTC'; set enable_progress_bar = false; "
        "set python_enable_replacements = false"
    )
    return connection


@contextmanager
def transaction(connection: Connection) -> Iterator[None]:
    connection.begin()
    try:
        yield
    except BaseException:
        with suppress(duckdb.Error):
            connection.rollback()
        raise
    connection.commit()


class Database:
    """A store file, a store in memory, or an exported folder (read-only)."""

    def __init__(self, path: str | os.PathLike[str] | None = None, wait_s: float = WAIT_S) -> None:
        self.name = os.fspath(path or os.environ.get("TRACEKIT_DB") or DEFAULT_PATH)
        self.path = None if self.name == MEMORY else Path(self.name).expanduser().resolve()
        self._wait_s = wait_s
        self._lock = _THREAD_LOCKS[self.path] if self.path else threading.RLock()
        self._in_memory: Connection | None = None

    @property
    def spool(self) -> Path | None:
        """Where the receiver keeps what it has accepted and not yet stored."""
        return self.path and self.path.with_name(self.path.name + ".spool")

    @contextmanager
    def read(self) -> Iterator[Connection]:
        if self.path is None:
            with self.write() as connection:
                yield connection
        elif self.path.is_dir():
            from tracekit._store.export_layout import open_export

            with connect() as connection:
                open_export(connection, self.path)
                yield connection
        else:
            self.require()
            with self._attached(self.path, "read_only") as connection:
                if store_format.is_current(connection, self.name):
                    yield connection
                    return
            with self.write():
                pass
            with self._attached(self.path, "read_only") as connection:
                yield connection

    @contextmanager
    def write(self) -> Iterator[Connection]:
        try:
            with self._writable() as connection:
                if not store_format.is_current(connection, self.name):
                    with transaction(connection):
                        store_format.bring_up_to_date(connection, self.name)
                yield connection
        except (duckdb.IOException, duckdb.TransactionException, duckdb.FatalException) as problem:
            raise TracekitError(
                f"Cannot write {self.name}: {str(problem).splitlines()[0]}\n"
                "What was committed before is intact. Free some disk space or mend the cause, "
                "and run the command again."
            ) from None

    def require(self) -> None:
        if self.path and not self.path.exists():
            raise TracekitError(
                f"There is no store at {self.name}. Make one with `tracekit ingest PATH`, "
                "or name another with --db."
            )

    def close(self) -> None:
        if self._in_memory:
            self._in_memory.close()
            self._in_memory = None

    @contextmanager
    def _writable(self) -> Iterator[Connection]:
        if self.path is None:
            with self._lock:
                self._in_memory = self._in_memory or connect()
                yield self._in_memory
            return
        if self.path.is_dir():
            raise TracekitError(
                f"{self.name} is a folder, which can only be read. Name a file with --db."
            )
        if not self.path.exists() or self.path.stat().st_size == 0:
            _create(self.path)
        with self._attached(self.path, STORAGE) as connection:
            yield connection

    @contextmanager
    def _attached(self, path: Path, options: str) -> Iterator[Connection]:
        deadline = time.monotonic() + self._wait_s
        if not self._lock.acquire(timeout=self._wait_s):
            raise self._busy("another thread")
        try:
            with connect() as connection:
                connection.execute(f"set temp_directory = {literal(f'{path}.tmp')}")
                while holder := self._attach(connection, path, options):
                    if time.monotonic() > deadline:
                        raise self._busy(holder)
                    time.sleep(0.05)
                yield connection
        finally:
            self._lock.release()

    def _attach(self, connection: Connection, path: Path, options: str) -> str | None:
        """Returns who holds the file, if someone does."""
        try:
            before = path.stat().st_ino
            connection.execute(f"attach {literal(str(path))} as store (type duckdb, {options})")
            # `forget` swaps the file, and a lock on the old one guards nothing.
            if path.stat().st_ino != before:
                connection.execute("detach store")
                return "another process"
        except (duckdb.Error, OSError) as problem:
            message = str(problem)
            if "Could not set lock" in message or "used by another process" in message:
                process = re.search(r"\(PID (\d+)\)", message)
                return f"process {process[1]}" if process else "another process"
            if "file handle conflict" in message:
                return "another connection of this process"
            raise TracekitError(
                f"Cannot open {self.name} as a store: {message.splitlines()[0]}"
            ) from None
        connection.execute("use store")
        return None

    def _busy(self, holder: str) -> StoreBusyError:
        return StoreBusyError(
            f"{self.name} is in use by {holder}, and still was after {self._wait_s:g} s. Close any "
            "DuckDB shell or notebook that has it open, or let the other command finish, "
            "and try again. Nothing was changed."
        )


def _create(path: Path) -> None:
    """Makes the file elsewhere first: a crash must not leave half a header under this name."""
    draft = path.with_name(f".{path.name}.{os.getpid()}.{threading.get_ident()}")
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        with connect() as connection:
            connection.execute(f"attach {literal(str(draft))} as draft ({STORAGE})")
        if path.exists() and path.stat().st_size == 0:
            path.unlink(missing_ok=True)
        # Unlike a rename, a link cannot replace a store that another process has just made.
        try:
            os.link(draft, path)
        except OSError:
            if not path.exists():
                draft.rename(path)
    except OSError as problem:
        raise TracekitError(f"Cannot create {path}: {problem.strerror}.") from None
    finally:
        with suppress(OSError):
            draft.unlink()
