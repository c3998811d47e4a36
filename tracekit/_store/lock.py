"""Attaches a store's file, which locks it, once whoever holds it has let go."""

import os
import re
import threading
import time
from collections import defaultdict
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

import duckdb

from tracekit._sql import Connection, connect, literal
from tracekit._store import disk
from tracekit._store.turns import is_ingest_paused, knock
from tracekit.errors import StoreBusyError, TracekitError

# A store in the default format of DuckDB 2.0 does not open in the 1.4 client.
STORAGE = "storage_version 'v1.4.0'"
# Row groups are compressed in parallel, and each commit writes a table's last one again.
WRITING = "read_write, row_group_size 16384"
READING = "read_only"
# An ingest that has let others in outwaits even a long export.
RESUME_WAIT_S = 600.0
_TRY_EVERY_S = 0.05

# Windows words its part in the user's language, and DuckDB adds who holds the file in English.
_LOCKED = re.compile("Could not set lock|File is already open in|used by another process")

# The operating system's file locks do not keep one process's threads apart.
_THREAD_LOCKS: defaultdict[object, threading.RLock] = defaultdict(threading.RLock)


class FileLock:
    """For one operation.

    With `ingest_wait_s` it takes no turn in the middle of an ingest, and waits so long for its end.
    """

    def __init__(
        self, path: Path, name: str, options: str, wait_s: float, ingest_wait_s: float | None = None
    ) -> None:
        self.path = path
        self._name = name
        self._options = options
        self._wait_s = wait_s
        self._ingest_wait_s = ingest_wait_s
        self._after_ingest = ingest_wait_s is not None
        self._threads = _THREAD_LOCKS[path]
        self._has_threads = False
        self._is_resuming = False
        self._has_met_ingest = False

    @contextmanager
    def held(self) -> Iterator[Connection]:
        # What an ingest has spilled must outlast the turns of others.
        spill = f"{self.path}.tmp{'-ingest' * self._after_ingest}"
        try:
            with connect() as self._connection:
                self._connection.execute(f"set temp_directory = {literal(spill)}")
                self._take_or_give_up()
                yield self._connection
                # A paused ingest then waits a moment, in case this command has more to do.
                if not self._after_ingest:
                    knock(self.path)
        finally:
            self._let_threads_in()

    def release_and_retake(self, wait: Callable[[], None]) -> None:
        """Inside `held`. `wait` is called before each try. Temporary tables are kept."""
        self._connection.execute("use memory; detach store")
        self._let_threads_in()
        self._is_resuming = True
        if holder := self._take(RESUME_WAIT_S, wait):
            raise StoreBusyError(
                f"The ingest let {holder} use {self._name}, and did not get it back within "
                f"{RESUME_WAIT_S:g} s. What it had stored is intact. Close any DuckDB shell or "
                "notebook that has the store open, and ingest again."
            )

    def _take_or_give_up(self) -> None:
        began = time.monotonic()
        while holder := self._take(self._wait_s):
            if not (self._has_met_ingest and disk.door(self.path).exists()):
                raise busy(self._name, holder, self._wait_s)
            if time.monotonic() - began > (self._ingest_wait_s or 0):
                raise busy(self._name, "an ingest", max(self._wait_s, self._ingest_wait_s or 0))

    def _take(self, wait_s: float, before_try: Callable[[], None] = lambda: None) -> str | None:
        """Returns who holds the file, if someone still does after the wait."""
        deadline = time.monotonic() + wait_s
        while True:
            before_try()
            self._has_threads = self._threads.acquire(timeout=_TRY_EVERY_S)
            holder = self._attach() if self._has_threads else "another thread"
            if holder is None:
                return None
            # An ingest can be told from other holders only while it stands aside.
            if not (self._has_met_ingest or self._is_resuming):
                knock(self.path)
            if self._has_threads:
                self._let_threads_in()
                time.sleep(_TRY_EVERY_S)
            if time.monotonic() > deadline:
                return holder

    def _let_threads_in(self) -> None:
        if self._has_threads:
            self._has_threads = False
            self._threads.release()

    def _attach(self) -> str | None:
        connection, path, options = self._connection, self.path, self._options
        if options == WRITING and not disk.size(path):
            if self._is_resuming:
                raise TracekitError(f"{self._name} was removed during the ingest.")
            _create(connection, path)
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
                f"Cannot open {self._name} as a store: {message.splitlines()[0]}"
            ) from None
        if self._after_ingest and not self._is_resuming and is_ingest_paused(path):
            connection.execute("detach store")
            self._has_met_ingest = True
            return "an ingest"
        connection.execute("use store")
        return None


def busy(name: str, holder: str, wait_s: float) -> StoreBusyError:
    return StoreBusyError(
        f"{name} is in use by {holder}, and still was after {wait_s:g} s. Close any "
        "DuckDB shell or notebook that has it open, or let the other command finish, "
        "and try again. Nothing was changed."
    )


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
