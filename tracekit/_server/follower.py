"""The thread that ingests folders again when their files change, and holds no lock in between."""

import threading
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from copy import copy
from pathlib import Path

from tracekit._database import Database
from tracekit._ingest.discovery import STDIN, discover
from tracekit._ingest.job import IngestResult, ingest
from tracekit._ingest.options import IngestOptions
from tracekit._rendering.figures import plural
from tracekit._server.drainer import warn
from tracekit.errors import StoreBusyError, TracekitError
from tracekit.formats._internal import stamp_of

_LOOK_S = 1.0
_LONGEST_REST_S = 10.0
# After a fault that no change of the files has mended, such as a full disk.
_RETRY_S = 60.0

Stamps = dict[str, str | None]


class _Stopped(BaseException):
    """Ends an ingest as Ctrl-C would."""


def check_followable(paths: Sequence[str]) -> None:
    for path in paths:
        place = Path(path).expanduser()
        if path == STDIN or not (place.is_dir() or place.is_file()):
            raise TracekitError(
                f"Cannot follow {path}: it is neither a folder nor a file. "
                "If a program has yet to write there, create the folder first."
            )


@contextmanager
def following(database: Database, paths: Sequence[str], options: IngestOptions) -> Iterator[None]:
    follower = _Follower(database, paths, options)
    thread = threading.Thread(target=follower.run, name="follower")
    thread.start()
    try:
        yield
    finally:
        follower.stopping.set()
        thread.join()


class _Follower:
    def __init__(self, database: Database, paths: Sequence[str], options: IngestOptions) -> None:
        self.stopping = threading.Event()
        self._database = copy(database)
        # It tries again by itself, and must not keep the server from stopping.
        self._database.ingest_wait_s = 0
        self._paths = paths
        self._options = options
        self._ingested: dict[str, Stamps] = {}
        self._retry_at: dict[str, float] = {}
        self._told: set[str] = set()

    def run(self) -> None:
        with suppress(_Stopped):
            while self._paths and not self.stopping.is_set():
                began = time.monotonic()
                # One at a time, so that a fault in one folder holds up no other.
                for path in self._paths:
                    self._catch_up(path)
                # Files that change all the time must leave the store and a core to others.
                self.stopping.wait(_LOOK_S + min(time.monotonic() - began, _LONGEST_REST_S))

    def _catch_up(self, path: str) -> None:
        self._stop_if_asked()
        stamps: Stamps = {}
        try:
            # Taken first, so that what is written during the ingest counts as a change.
            stamps = self._stamps(path)
            is_due = self._retry_at.get(path, float("inf")) < time.monotonic()
            if stamps and (is_due or stamps != self._ingested.get(path)):
                self._retry_at.pop(path, None)
                self._report(ingest(self._database, [path], self._options, self._stop_if_asked))
        except StoreBusyError:
            self._tell_once(f"The store is in use elsewhere. {path} is read once it is free.")
            return
        except Exception as problem:
            # Whatever it is, this thread must live on to try again.
            cause = str(problem) if isinstance(problem, TracekitError) else repr(problem)
            self._tell_once(f"Following {path}: {cause}")
            self._retry_at[path] = time.monotonic() + _RETRY_S
        self._ingested[path] = stamps

    def _stamps(self, path: str) -> Stamps:
        inputs, store = discover([path]), self._database.path
        # The store may lie in the folder, and each ingest changes it.
        stamps = {
            file.path: file.stamp
            for file in inputs.traces
            if not f"{file.path}.".startswith(f"{store}.")
        }
        for other in (*inputs.grades, *inputs.tasks, *inputs.exports):
            stamps[str(other)] = stamp_of(other.stat())
        return stamps

    def _report(self, result: IngestResult) -> None:
        redactor = self._options.redactor
        for message in result.messages:
            # A file that is being written often ends so. Secrets are counted when the server stops.
            if not ("half-written" in message or (redactor and message == redactor.summary)):
                self._tell_once(message)
        if result.rejected:
            rejected = plural(result.rejected, "line")
            self._tell_once(f'{rejected} rejected: tracekit sql "from rejects"')

    def _tell_once(self, message: str) -> None:
        if message not in self._told:
            self._told.add(message)
            warn(message)

    def _stop_if_asked(self, *progress: int) -> None:
        if self.stopping.is_set():
            raise _Stopped
