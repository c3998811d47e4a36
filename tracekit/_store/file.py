"""Opens a store for one operation at a time, so that it is free for others in between."""

import os
import shutil
import threading
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager, nullcontext, suppress
from pathlib import Path

import duckdb

from tracekit._derive.resources import check_memory_limit
from tracekit._sql import Connection, cause_of, connect, is_ctrl_c, literal, sibling
from tracekit._store import cache, disk
from tracekit._store import format as store_format
from tracekit._store.lock import READING, STORAGE, WRITING, FileLock, busy
from tracekit._store.turns import Turns, is_ingest_paused
from tracekit.errors import TracekitError, require_utf8

DEFAULT_PATH = "tracekit.duckdb"
MEMORY = ":memory:"
WAIT_S = 10.0
# An ingest ends by itself, so another one or `forget` waits this many times as long for it.
_INGEST_WAITS = 60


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
        self.ingest_wait_s = _INGEST_WAITS * wait_s
        self._memory_lock = threading.RLock()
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
            with self._readable(self.path) as connection:
                if store_format.take_up(connection, self.name):
                    yield connection
                    return
            with self.write():
                pass
            with self._readable(self.path) as connection:
                store_format.take_up(connection, self.name)
                yield connection

    @contextmanager
    def write(self, *, after_ingest: bool = False) -> Iterator[Connection]:
        """With `after_ingest`, it takes no turn in the middle of an ingest."""
        with self._writable(self._new_lock(WRITING, after_ingest=after_ingest)) as connection:
            self._bring_up_to_date(connection)
            yield connection

    @contextmanager
    def write_in_turns(self) -> Iterator[Turns]:
        """For an ingest. A new store's views are made while it works."""

        def step_aside(wait: Callable[[], None]) -> None:
            assert lock
            await_views()
            lock.release_and_retake(wait)
            # Another release of tracekit may have had a turn.
            self._bring_up_to_date(connection)

        lock = self._new_lock(WRITING, after_ingest=True)
        with self._writable(lock) as connection:
            with transaction(connection):
                is_bare = store_format.lay_out(connection, self.name)
            if not is_bare:
                self._bring_up_to_date(connection)
            with (
                closing(Turns(connection, self.path, step_aside)) as turns,
                _adding_views(connection) if is_bare else nullcontext(lambda: None) as await_views,
            ):
                yield turns

    def _bring_up_to_date(self, connection: Connection) -> None:
        if not store_format.take_up(connection, self.name):
            with transaction(connection):
                store_format.bring_up_to_date(connection, self.name, self.memory_limit)
            store_format.take_up(connection, self.name)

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
        raise busy(self.name, "another process", self._wait_s)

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

    def _new_lock(self, options: str, *, after_ingest: bool) -> FileLock | None:
        if self.path is None:
            return None
        return FileLock(
            self.path,
            self.name,
            options,
            self._wait_s,
            self.ingest_wait_s if after_ingest else None,
        )

    @contextmanager
    def _writable(self, lock: FileLock | None) -> Iterator[Connection]:
        try:
            if lock is None:
                with self._memory_lock, interruptible():
                    self._in_memory = self._in_memory or connect()
                    yield self._in_memory
                return
            if lock.path.is_dir():
                raise TracekitError(
                    f"{self.name} is a folder, which can only be read. Name a file with --db."
                )
            with interruptible(), lock.held() as connection:
                # What a killed writer left. Nobody else can be using it while the lock is ours.
                disk.remove_replacement(lock.path)
                if not is_ingest_paused(lock.path):
                    disk.remove_spilled(lock.path)
                yield connection
        except (duckdb.IOException, duckdb.TransactionException, duckdb.FatalException) as problem:
            raise self._cannot_write(problem) from None

    @contextmanager
    def _readable(self, path: Path) -> Iterator[Connection]:
        with interruptible(), FileLock(path, self.name, READING, self._wait_s).held() as connection:
            yield connection


@contextmanager
def _adding_views(connection: Connection) -> Iterator[Callable[[], None]]:
    """Gives a function that waits until they are there."""

    def add() -> None:
        with transaction(cursor):
            cache.rebuild(cursor, None, since=None)

    with sibling(connection) as cursor, ThreadPoolExecutor(1, "views") as thread:
        added = thread.submit(add)
        yield added.result
        added.result()
