"""How a long ingest learns that someone waits for the store, and keeps its place meanwhile.

The ingest keeps an empty file beside the store. Whoever waits knocks, by setting that file's time.
While the ingest stands aside it locks the file, which keeps out other ingests and `forget`: they
would outdate what it knows of the stored files and of the calls that runs have claimed.
"""

import os
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager, suppress
from pathlib import Path

from tracekit._sql import Connection
from tracekit._store import disk

# The ingest keeps the store at least this long, so that it gets on however many are waiting.
LEAST_TURN_S = 0.5
# It comes back once nobody has knocked for so long, since a command may open the store twice.
_QUIET_S = 0.2
_LONGEST_PAUSE_S = 2.0
# A time in the past that every file system can hold.
_NO_KNOCKS = 1_000_000_000


def knock(store: Path) -> None:
    with suppress(OSError):
        os.utime(disk.door(store))


def is_ingest_paused(store: Path) -> bool:
    """Only for the holder of the store's lock, since no pause can begin or end meanwhile."""
    if not disk.door(store).exists():
        return False
    import sqlite3

    try:
        with _locked(disk.door(store)):
            return False
    except sqlite3.Error as problem:
        return "locked" in str(problem)


@contextmanager
def _locked(file: Path) -> Iterator[None]:
    """SQLite has the standard library's only file lock for every system. Nothing is written."""
    import sqlite3

    with closing(sqlite3.connect(file, timeout=0)) as lock:
        lock.executescript("pragma journal_mode = off; begin exclusive")
        yield


class Turns:
    """An ingest's hold on a store. `step_aside` lets go of it, calls its argument, and takes it."""

    def __init__(
        self,
        connection: Connection,
        store: Path | None,
        step_aside: Callable[[Callable[[], None]], None],
    ) -> None:
        self.connection = connection
        self._door = store and disk.door(store)
        self._step_aside = step_aside
        self._attached = threading.Lock()
        self._has_store = True
        self._began = time.monotonic()
        if self._door:
            # Without the file nobody can knock, and the ingest keeps the store to its end.
            with suppress(OSError):
                disk.remove([self._door])
                self._door.touch()
                # Those who may only read the store must be able to knock.
                self._door.chmod(0o666)
        self._answer_knocks()

    @property
    def is_wanted(self) -> bool:
        return time.monotonic() - self._began >= LEAST_TURN_S and self._has_knocks()

    @property
    def can_give_way(self) -> bool:
        return self._door is not None and self._door.exists()

    def give_way(self, until: Callable[[], object]) -> None:
        """Lets others use the store: at least until that call returns. Between transactions."""
        assert self._door
        deadline = None

        def wait_for_quiet() -> None:
            nonlocal deadline
            until()
            deadline = deadline or time.monotonic() + _LONGEST_PAUSE_S
            while self._has_knocks() and time.monotonic() < deadline:
                self._answer_knocks()
                time.sleep(_QUIET_S)

        self._has_store = False
        with self._attached, _locked(self._door):
            self._step_aside(wait_for_quiet)
        self._has_store = True
        self._answer_knocks()
        self._began = time.monotonic()

    @contextmanager
    def committed(self) -> Iterator[Connection]:
        """For another thread, which sees what was committed. No pause begins meanwhile."""
        with self._attached, self.connection.cursor() as cursor:
            yield cursor.execute("use store") if self._door else cursor

    def close(self) -> None:
        # After an error in a pause, the file may already be the next ingest's.
        disk.remove([self._door] if self._door and self._has_store else [])

    def _has_knocks(self) -> bool:
        with suppress(OSError):
            return self._door is not None and self._door.stat().st_mtime != _NO_KNOCKS
        return False

    def _answer_knocks(self) -> None:
        if self._door:
            with suppress(OSError):
                os.utime(self._door, (_NO_KNOCKS, _NO_KNOCKS))
