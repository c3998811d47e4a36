"""The folder where the receiver keeps what it has acknowledged, and its way into the store.

One file a request: a line of JSON with its labels and rejects, then its events. A file is read,
stored and removed under the store's lock, which keeps several receivers and `forget` apart. If a
crash comes before the removal, the file is stored again, and that changes nothing.
"""

import json
import os
import threading
import time
from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import astuple, dataclass, field
from pathlib import Path

from tracekit._ingest.batches import BATCH_BYTES, Batch
from tracekit._ingest.log import LogWriter
from tracekit._ingest.parsing import parse, parser
from tracekit._ingest.redacting import redactor_for_traces
from tracekit._secrets import Redactor
from tracekit._sql import scalar
from tracekit._store.disk import sync_folder
from tracekit._store.file import StoreFile, transaction
from tracekit.errors import TracekitError
from tracekit.formats._internal import Block, Item, Reject
from tracekit.formats.fields import Record

SOURCE = "otlp-receiver"
# A request is a document of one line.
LINE = 1
_WHOLE, _DRAFT = ".jsonl", ".draft"
# What a file takes on disk at the least. It also bounds their number.
_LEAST_BYTES = 4096


class SpoolFull(Exception):
    """The backlog is at its limit."""


@dataclass
class Trouble:
    """What did not go well with a batch."""

    rejected: int = 0
    # Why each run that is newly in `underived_runs` is there.
    underived: dict[str, str] = field(default_factory=dict)


class Spool:
    def __init__(self, database: StoreFile, redactor: Redactor | None = None) -> None:
        assert database.spool
        self.folder = database.spool
        self._database = database
        self.redactor = redactor
        self._counting = threading.Lock()
        # As of the last listing, and what was added since: a listing a request would be quadratic.
        self._backlog = 0
        # What a listing may miss: files being written, and those unfinished since it began.
        self._writing: dict[Path, int] = {}
        self._unlisted: dict[Path, int] = {}

    def add(self, items: Sequence[Item], label: Record, max_backlog: int) -> None:
        """The items are on disk when this returns."""
        rejects = [astuple(item) for item in items if isinstance(item, Reject)]
        header = json.dumps({"label": label, "rejects": rejects}).encode() + b"\n"
        chunks = [header, *(item.data for item in items if isinstance(item, Block))]
        size = max(sum(map(len, chunks)), _LEAST_BYTES)
        file = self.folder / f"{time.time_ns():020}-{os.urandom(8).hex()}{_WHOLE}"
        with self._counting:
            # An empty spool takes any request, or one that is too large would be retried for ever.
            if self._backlog and self._backlog + size > max_backlog:
                raise SpoolFull
            self._backlog += size
            self._writing[file] = self._unlisted[file] = size
        try:
            self._write(file, chunks)
        except FileNotFoundError:
            # The folder is new, or `remove_drafts` took this file for a dead receiver's.
            self.create()
            self._write(file, chunks)
        finally:
            with self._counting:
                del self._writing[file]

    def create(self) -> None:
        self.folder.mkdir(parents=True, exist_ok=True)
        sync_folder(self.folder.parent)

    def pending(self) -> dict[Path, int]:
        """The requests that wait, oldest first, and their sizes."""
        with self._counting:
            self._unlisted = dict(self._writing)
        sizes = {}
        for file in self._files(_WHOLE):
            with suppress(FileNotFoundError):
                sizes[file] = max(file.stat().st_size, _LEAST_BYTES)
        with self._counting:
            self._backlog = sum((self._unlisted | sizes).values())
        return sizes

    def drain(self) -> Iterator[Trouble]:
        """Stores what waits now. It yields after each batch, with the store free."""
        unreadable: list[OSError] = []
        for files in _in_batches(self.pending()):
            trouble = self._store_or_reject(files, unreadable)
            self.pending()
            yield trouble
        if unreadable:
            raise self._unusable(unreadable[0])

    def remove_drafts(self) -> None:
        """A draft was never acknowledged."""
        try:
            for file in self._files(_DRAFT):
                file.unlink(missing_ok=True)
            if self.folder.exists():
                sync_folder(self.folder)
        except OSError as problem:
            raise self._unusable(problem) from None

    def _files(self, suffix: str) -> list[Path]:
        try:
            names = sorted(file.name for file in self.folder.iterdir())
        except FileNotFoundError:
            return []
        except OSError as problem:
            raise self._unusable(problem) from None
        return [self.folder / name for name in names if name.endswith(suffix) and name[0] != "."]

    def _write(self, whole: Path, chunks: list[bytes]) -> None:
        draft = whole.with_suffix(_DRAFT)
        try:
            with draft.open("xb") as file:
                file.writelines(chunks)
                file.flush()
                os.fsync(file.fileno())
            draft.rename(whole)
        except OSError:
            draft.unlink(missing_ok=True)
            raise
        sync_folder(self.folder)

    def _store_or_reject(self, files: list[Path], unreadable: list[OSError]) -> Trouble:
        """Halves a batch that fails until the request at fault is alone, and rejects that one."""
        try:
            return self._store(files, unreadable)
        except TracekitError:
            # The store is busy or its disk is full, which no request is to blame for.
            raise
        except Exception as problem:
            if len(files) == 1:
                cause = str(problem).partition("\n")[0][:200] or type(problem).__name__
                return self._store(files, unreadable, f"came in a request that failed: {cause}")
        middle = len(files) // 2
        first = self._store_or_reject(files[:middle], unreadable)
        second = self._store_or_reject(files[middle:], unreadable)
        return Trouble(first.rejected + second.rejected, first.underived | second.underived)

    def _store(
        self, files: list[Path], unreadable: list[OSError], fault: str | None = None
    ) -> Trouble:
        with self._database.write() as connection:
            by_label: defaultdict[str, Batch] = defaultdict(Batch)
            taken = []
            for file in files:
                try:
                    label, items = _parse(file.read_bytes(), fault)
                except FileNotFoundError:
                    continue  # Another process has stored it.
                except OSError as problem:
                    unreadable.append(problem)
                    continue
                taken.append(file)
                for item in items:
                    by_label[label].add(SOURCE, item)
            redactor = redactor_for_traces(connection, self.redactor)
            trouble = _append(
                LogWriter(connection, self._database.memory_limit, redactor), by_label
            )
            try:
                # The write-ahead log may be a new file, whose name must outlast those that go.
                sync_folder(self.folder.parent)
                for file in taken:
                    file.unlink(missing_ok=True)
            except OSError as problem:
                raise self._unusable(problem) from None
            return trouble

    def _unusable(self, problem: OSError) -> TracekitError:
        return TracekitError(f"Cannot use {problem.filename or self.folder}: {problem.strerror}.")


def _in_batches(sizes: dict[Path, int]) -> Iterator[list[Path]]:
    files: list[Path] = []
    total = 0
    for file, size in sizes.items():
        if files and total + size > BATCH_BYTES:
            yield files
            files, total = [], 0
        files.append(file)
        total += size
    if files:
        yield files


def _parse(data: bytes, fault: str | None) -> tuple[str, list[Item]]:
    """A file's label, as JSON, and its items. With a `fault`, its events become rejects."""
    first, _, events = data.partition(b"\n")
    try:
        header = json.loads(first)
        label = json.dumps(header["label"])
        items: list[Item] = [Reject(*fields) for fields in header["rejects"]]
    except (ValueError, KeyError, TypeError):
        label, items, events, fault = "{}", [], data, "is from a damaged file in the spool"
    if fault:
        lines = events.splitlines()
        items += [Reject(LINE, fault, line.decode(errors="backslashreplace")) for line in lines]
    elif events:
        events += b"" if events.endswith(b"\n") else b"\n"
        items.append(Block(events, [LINE] * events.count(b"\n")))
    return label, items


def _append(writer: LogWriter, by_label: dict[str, Batch]) -> Trouble:
    connection = writer.connection
    count = "select count(*) from _rejects"
    underived = "select run_id, reason from _cached_underived_runs"
    with transaction(connection), parser() as parsing:
        # Nothing runs beside it, as a reader does in an ingest of files.
        parsing.execute("reset threads")
        before, known = scalar(connection, count), set(connection.execute(underived).fetchall())
        for label, batch in by_label.items():
            if batch.blocks:
                writer.append_parsed(parse(parsing, batch.blocks), json.loads(label))
            writer.append_rejects(batch.rejects)
        writer.derive()
        new = set(connection.execute(underived).fetchall()) - known
        return Trouble(scalar(connection, count) - before, dict(sorted(new)))
