"""The thread that moves the spool into the store, and leaves the store free in between."""

import threading
import time
from contextlib import suppress

from tracekit._ingest.spool import Spool
from tracekit._rendering import terminal
from tracekit._rendering.figures import plural
from tracekit.errors import StoreBusyError, TracekitError

# A batch costs much the same whatever its size, so it waits for a lull, but not for long.
_IDLE_S = 0.1
_GATHER_S = 2.0
# Longer than the interval at which other commands try for the store.
_PAUSE_S = 0.12
# Also how soon it finds what another receiver left behind.
_RETRY_S = 1.0


class Drainer:
    def __init__(self, spool: Spool) -> None:
        self._spool = spool
        self._arrived = threading.Event()
        self._stopping = threading.Event()
        self._last_warning: str | None = None
        self._thread = threading.Thread(target=self._run, name="drainer")

    def start(self) -> None:
        self._arrived.set()
        self._thread.start()

    def notify(self) -> None:
        self._arrived.set()

    def stop(self) -> None:
        """Returns after a last pass over the spool."""
        self._stopping.set()
        self._arrived.set()
        self._thread.join()

    def _run(self) -> None:
        last = False
        while not last:
            if self._arrived.wait(_RETRY_S):
                self._gather()
            last = self._stopping.is_set()
            self._drain()

    def _gather(self) -> None:
        deadline = time.monotonic() + _GATHER_S
        self._arrived.clear()
        while not self._stopping.is_set() and time.monotonic() < deadline:
            if not self._arrived.wait(_IDLE_S):
                return
            self._arrived.clear()

    def _drain(self) -> None:
        try:
            for trouble in self._spool.drain():
                for run_id, reason in trouble.underived.items():
                    warn(
                        f"The run {run_id} {reason}. It stays in the log, and is in no figure. "
                        "To try again: tracekit rebuild --memory-limit SIZE"
                    )
                if rejected := trouble.rejected:
                    warn(f'{plural(rejected, "span")} rejected: tracekit sql "from rejects"')
                self._stopping.wait(_PAUSE_S)
        except StoreBusyError:
            self._warn_once("The store is in use elsewhere.")
        except Exception as problem:
            # Whatever it is, this thread must live on to try again.
            cause = str(problem) if isinstance(problem, TracekitError) else repr(problem)
            self._warn_once(cause.partition("\n")[0])
            self._stopping.wait(_RETRY_S)
        else:
            if self._last_warning:
                self._last_warning = None
                warn("The store has caught up.")

    def _warn_once(self, cause: str) -> None:
        if cause != self._last_warning:
            self._last_warning = cause
            warn(f"{cause} Spans are kept in {self._spool.folder} meanwhile.")


def warn(message: str) -> None:
    # The log may be on the same full disk, or a closed pipe, at which rich exits.
    with suppress(OSError, SystemExit):
        terminal.warn(message)
