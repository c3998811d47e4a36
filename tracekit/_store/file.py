"""Opens a store for one operation at a time, so that it is free for others in between."""

import os
import re
import shutil
import threading
import time
from collections import defaultdict
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, nullcontext, suppress
from pathlib import Path

import duckdb

from tracekit._derive.resources import check_memory_limit
from tracekit._sql import Connection, cause_of, connect, is_ctrl_c, literal, sibling
from tracekit._store import cache, disk
from tracekit._store import format as store_format
from tracekit.errors import StoreBusyError, TracekitError, require_utf8

DEFAULT_PATH = "tracekit.duckdb"
MEMORY = ":memory:"
WAIT_S = 10.0
# A store in the default format of DuckDB 2.0 does not open in the 1.4 client.
STORAGE = "storage_version 'v1.4.0'"
# Row groups are compressed in parallel, and each commit writes a table's last one again.
_WRITING = "read_write, row_group_size 16384"

# Windows words its part in the user's language, and DuckDB adds who holds the file in English.
_LOCKED = re.compile("Could not set lock|File is already open in|used by another process")

# The operating system's file locks do not keep one process's threads apart.
_THREAD_LOCKS: defaultdict[object, threading.RLock] = defaultdict(threading.RLock)


@contextmanager
def transaction(connection: Connection) -> Iterator[None]:
    connection.begin()
    try:
        yield
        connection.commit()
    except BaseException:
        with suppress(duckdb.Error):
            connection.rollback()
        raise


@contextmanager
def interruptible() -> Iterator[None]:
    """DuckDB turns Ctrl-C into an ordinary error, which callers would take for a failure."""
    try:
        yield
    except Exception as problem:
        if is_ctrl_c(problem):
            raise KeyboardInterrupt from None
        raise


class StoreFile:
    """A store in a file, or in memory."""

    def __init__(
        self,
        path: str | os.PathLike[str] | None = None,
        wait_s: float = WAIT_S,
        *,
        memory_limit: str | None = None,
    ) -> None:
        self.name = os.fspath(path or os.environ.get("TRACEKIT_DB") or DEFAULT_PATH)
        self.path = None if self.name == MEMORY else Path(self.name).expanduser().resolve()
        require_utf8(str(self.path))
        self.memory_limit = memory_limit or os.environ.get("TRACEKIT_MEMORY_LIMIT") or None
        check_memory_limit(self.memory_limit)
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
        else:
            self.require()
            with self._attached(self.path, "read_only") as connection:
                if store_format.take_up(connection, self.name):
                    yield connection
                    return
            with self.write():
                pass
            with self._attached(self.path, "read_only") as connection:
                store_format.take_up(connection, self.name)
                yield connection

    @contextmanager
    def write(self, *, needs_views: bool = True) -> Iterator[Connection]:
        """Without `needs_views`, a new store's views are made while the caller works."""
        try:
            with self._writable() as connection:
                with transaction(connection):
                    is_bare = not needs_views and store_format.lay_out(connection, self.name)
                if not (is_bare or store_format.take_up(connection, self.name)):
                    with transaction(connection):
                        store_format.bring_up_to_date(connection, self.name, self.memory_limit)
                    store_format.take_up(connection, self.name)
                with _adding_views(connection) if is_bare else nullcontext():
                    yield connection
        except (duckdb.IOException, duckdb.TransactionException, duckdb.FatalException) as problem:
            raise self._cannot_write(problem) from None

    @contextmanager
    def replacement(self, connection: Connection) -> Iterator[None]:
        """Attaches an empty file as `replacement`, and afterwards puts it in the store's place.

        `connection` is from `write`, and has no store any more when this returns.
        """
        assert self.path
        draft = disk.replacement(self.path)
        try:
            # One of these can be a second name for the old file, and would keep it alive.
            disk.remove_drafts(self.path)
            connection.execute(f"attach {literal(str(draft))} as replacement ({STORAGE})")
            shutil.copymode(self.path, draft)
            with suppress(PermissionError, AttributeError):
                os.chown(draft, self.path.stat().st_uid, self.path.stat().st_gid)
            yield
            # Neither file may have a write-ahead log when the names change. Both stay locked, so
            # nobody starts one for the new file before the old one is closed.
            connection.execute("checkpoint replacement; checkpoint store")
            try:
                draft.replace(self.path)
                connection.execute("use memory; detach store")
            except PermissionError:
                self._replace_closed(connection, draft, self.path)
            disk.sync_folder(self.path.parent)
        except BaseException as problem:
            disk.remove_replacement(self.path)
            if isinstance(problem, OSError):
                raise self._cannot_write(problem) from None
            raise

    def _replace_closed(self, connection: Connection, draft: Path, path: Path) -> None:
        """Windows replaces no open file. Nobody may have written to the store since it closed."""
        connection.execute("use memory; detach replacement; detach store")
        closed, deadline = path.stat().st_mtime_ns, time.monotonic() + self._wait_s
        while path.stat().st_mtime_ns == closed and time.monotonic() < deadline:
            with suppress(PermissionError):
                draft.replace(path)
                return
            time.sleep(0.05)
        raise self._busy("another process")

    def _cannot_write(self, problem: Exception) -> TracekitError:
        return TracekitError(
            f"Cannot write {self.name}: {cause_of(problem)}\n"
            "What was committed before is intact. Free some disk space or mend the cause, "
            "and run the command again."
        )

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
            with self._lock, interruptible():
                self._in_memory = self._in_memory or connect()
                yield self._in_memory
            return
        if self.path.is_dir():
            raise TracekitError(
                f"{self.name} is a folder, which can only be read. Name a file with --db."
            )
        with self._attached(self.path, _WRITING) as connection:
            # What a killed writer left. Nobody else can be using it while the lock is ours.
            disk.remove_replacement(self.path)
            disk.remove_spilled(self.path)
            yield connection

    @contextmanager
    def _attached(self, path: Path, options: str) -> Iterator[Connection]:
        deadline = time.monotonic() + self._wait_s
        if not self._lock.acquire(timeout=self._wait_s):
            raise self._busy("another thread")
        try:
            with interruptible(), connect() as connection:
                connection.execute(f"set temp_directory = {literal(f'{path}.tmp')}")
                if options == _WRITING and not disk.size(path):
                    _create(connection, path)
                while holder := self._attach(connection, path, options):
                    if time.monotonic() > deadline:
                        raise self._busy(holder)
                    time.sleep(0.05)
                yield connection
        finally:
            self._lock.release()

    def _attach(self, connection: Connection, path: Path, options: str) -> str | None:
        """Returns who holds the file, if someone does."""
        before = disk.identity(path)
        try:
            connection.execute(f"attach {literal(str(path))} as store (type duckdb, {options})")
            # `forget` swaps the file, and a lock on the old one guards nothing.
            if disk.identity(path) != before:
                connection.execute("detach store")
                return "another process"
        except duckdb.Error as problem:
            message = str(problem)
            if disk.identity(path) != before:
                return "another process"
            if _LOCKED.search(message):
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


@contextmanager
def _adding_views(connection: Connection) -> Iterator[None]:
    def add() -> None:
        with transaction(cursor):
            cache.rebuild(cursor, None, since=None)

    with sibling(connection) as cursor, ThreadPoolExecutor(1, "views") as thread:
        added = thread.submit(add)
        yield
        added.result()


def _create(connection: Connection, path: Path) -> None:
    """Makes the file elsewhere first: a crash must not leave half a header under this name."""
    draft = disk.draft(path)
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        connection.execute(f"attach {literal(str(draft))} as draft ({STORAGE}); detach draft")
        if disk.size(path) == 0:
            path.unlink(missing_ok=True)
        # Unlike a rename, a link cannot replace a store that another process has just made.
        try:
            os.link(draft, path)
        except OSError:
            if not path.exists():
                draft.rename(path)
        disk.remove_drafts(path)
        disk.sync_folder(path.parent)
    except OSError as problem:
        raise TracekitError(f"Cannot create {path}: {problem.strerror}.") from None
    finally:
        disk.remove([draft])
