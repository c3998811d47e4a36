"""A file or folder as a reader sees it: unpacked, decoded and parsed, with its faults reported."""

import io
import json
import os
import re
from collections.abc import Callable, Hashable, Iterator
from contextlib import contextmanager, suppress
from copy import copy
from functools import cached_property
from pathlib import Path
from typing import Any, TypeVar

import orjson

from tracekit.errors import TracekitError
from tracekit.formats._io import glance, records
from tracekit.formats._io.blocks import (
    MAX_DOCUMENT_BYTES,
    MAX_RECORD_BYTES,
    BadRecord,
    Block,
    Item,
    Reject,
    Skipped,
)
from tracekit.formats._io.bulk import Bulk
from tracekit.formats._io.faults import reason_for, why_malformed
from tracekit.formats._io.json_stream import JsonStream
from tracekit.formats._io.json_text import parse_document
from tracekit.formats._io.reading import Reading
from tracekit.formats._io.records import Found
from tracekit.formats._io.source import TOO_LARGE, Opener, Source
from tracekit.formats._io.tables import Table
from tracekit.formats.fields import Record, encode

T = TypeVar("T")

_START_BYTES = 256


class Log:
    """A file, a folder or a member of an archive. gzip and zstd are unpacked on the way."""

    def __init__(
        self,
        path: str,
        reading: Reading,
        opener: Opener | None = None,
        *,
        shown_as: str | None = None,
    ) -> None:
        self.line = 1
        """Where the record that was read last starts."""
        self.is_whole = True
        """False once a part of it has turned out to be damaged or cut off."""
        self._path = path
        self._reading = reading
        self._source = Source(opener or (lambda: open(path, "rb")))  # noqa: PTH123, SIM115
        # How messages about the file that is being ingested name this other one.
        self._shown_as = shown_as
        self._is_member = bool(opener and shown_as)
        self._record: Any = None
        self._first_record: Any = None
        # The record is an item of a larger document.
        self._is_inner = False

    @cached_property
    def path(self) -> Path:
        return Path(self._path)

    @cached_property
    def name(self) -> str:
        """The file's name less any .gz or .zst; for a member, its path in the archive."""
        name = (self._is_member and self._shown_as) or self._path.rpartition(os.sep)[2]
        return re.sub(r"(?i)\.(gz|zst|zstd)$", "", name)

    @cached_property
    def start(self) -> bytes:
        """The first few bytes."""
        return self._first_bytes[:_START_BYTES]

    @property
    def head(self) -> str:
        """The first few characters."""
        start = self._first_bytes
        return start.decode(json.detect_encoding(start), "ignore")[:_START_BYTES]

    @cached_property
    def first(self) -> Record:
        """The first JSON object, or {}. Of a huge or damaged one only the start."""
        return next(glance.first_objects(self._chunks), {})

    def outline(self) -> Record:
        """Every field of the document that is not huge. Unlike `first`, it reads the whole file."""
        return glance.outline(self._chunks)

    def preview(self) -> "Log":
        """The same file, for looking ahead. Faults that are met in it are not reported."""
        log = Log(self._path, Reading(), self._source.opener, shown_as=self._shown_as)
        if isinstance(self._source, Table):
            log._source = copy(self._source)
        return log

    @property
    def is_array(self) -> bool:
        return JsonStream(self._chunks()).peek() == "["

    @contextmanager
    def open(self) -> Iterator[io.BufferedReader]:
        self._note(self._path, read=True)
        with self._source.open() as stream:
            yield stream
        self._report_damage()

    def text(self) -> str:
        chunks, size = [], 0
        for chunk in self._chunks():
            chunks.append(chunk)
            if (size := size + len(chunk)) > MAX_DOCUMENT_BYTES:
                raise self._bad(f"is {TOO_LARGE}")
        self._report_damage()
        return "".join(chunks)

    def document(self) -> Any:
        """The whole file as one JSON value."""
        if self._is_member:
            # Far quicker, but it knows neither NaN nor other encodings than UTF-8.
            with suppress(orjson.JSONDecodeError), self.open() as stream:
                return self.met(orjson.loads(stream.read(MAX_DOCUMENT_BYTES)), 1)
        try:
            value = parse_document(self.text())
        except (ValueError, RecursionError) as problem:
            is_syntax = isinstance(problem, json.JSONDecodeError)
            cause = problem if is_syntax else f"it {why_malformed(problem)}"
            raise self._bad(f"is not valid JSON, or is cut off ({cause})") from None
        return self.met(value, 1) if isinstance(value, dict) else value

    def records(self, bulk: Bulk | None = None) -> Iterator[Record]:
        """The objects of JSON Lines or of an array, one at a time. Bad ones become rejects.

        With `bulk`, one that is too large to parse whole comes as many small ones of its shape.
        """
        return self._each(records.records(self._chunks, bulk))

    def printed(self) -> Iterator[Record]:
        """The records in what a program printed. Its lines of plain words are no faults."""
        found = records.records(self._chunks, None)
        return self._each(
            each
            for each in found
            if isinstance(each, tuple) or not each.raw or each.raw.lstrip().startswith("{")
        )

    def items(self, key: str, others: Record | None = None) -> Iterator[Record]:
        """The objects in the list under `key` of one large document, one at a time.

        `others` receives the document's other fields as they go by.
        """
        found = records.items(self._chunks, key, {} if others is None else others)
        return self._each(found, inner=True)

    def lists(self) -> "Iterator[list[Any]]":
        """The arrays that follow each other in the file, or that are the items of one."""
        return self._each(records.lists(self._chunks))

    def met(self, record: T, line: int) -> T:
        """For a reader that parses by itself: names the record that it is about to work on."""
        self.line, self._record, self._is_inner = line, record, False
        if self._first_record is None:
            self._first_record = record
        return record

    @contextmanager
    def archive(self) -> Iterator["list[Log]"]:
        """The members of a zip archive, in the order of writing. A damaged one gives its whole."""
        self._note(self._path, read=True)
        with self._source.members() as members:
            self._report_damage()
            yield [Log(self._path, self._reading, each, shown_as=name) for name, each in members]

    def neighbour(self, path: str | Path) -> "Log | None":
        """Another file or folder, from this one's folder (or from this folder), if it exists.

        When it changes or appears, the next ingest reads this log again. A neighbour whose content
        is read does not count as a skipped file.
        """
        if self._path == "-":
            return None
        folder = self.path if self.path.is_dir() else self.path.parent
        place = os.path.normpath(folder / path)
        for name in (place, f"{place}.gz", f"{place}.zst"):
            self._note(name, read=False)
            if os.path.isfile(name) or os.path.isdir(name):  # noqa: PTH112, PTH113 (never raise)
                return Log(name, self._reading, shown_as=os.path.relpath(name, folder))
        return None

    def listing(self, folder: str | Path = ".") -> "list[Log]":
        """The neighbours in a folder, by name, less hidden ones."""
        found = self.neighbour(folder)
        if found is None or not found.path.is_dir():
            return []
        return [
            Log(str(path), self._reading, shown_as=os.path.normpath(Path(folder, path.name)))
            for path in sorted(found.path.iterdir())
            if not path.name.startswith(".") and (path.is_file() or path.is_dir())
        ]

    def once(self, key: Hashable, compute: Callable[[], T], *, watch: bool = True) -> T:
        """Works something out once an ingest, such as the results file of 500 logs.

        Without `watch`, the files that it looks at do not become this log's neighbours.
        """
        return self._reading.once(key, compute, watch=watch)

    def reject(self, reason: str, raw: Any = None) -> None:
        """Refuses the record that was read last. `reason` continues "the line ..."."""
        self._emit(Reject(self.line, reason, None if raw is None else encode(raw).decode()))

    def skip(self, reason: str, *, quiet: bool = False) -> None:
        """Says why the file, or a part of it, holds no runs. `reason` continues "the file ...".

        A `quiet` one is counted and kept in `skipped_files`, and not listed on screen.
        """
        self._emit(Skipped(reason, quiet))

    @contextmanager
    def guard(self, name: str | None = None) -> Iterator[None]:
        """An error in this block becomes a reject, and the reader goes on after the block."""
        line, record = self.line, self._record
        try:
            yield
        except (TracekitError, OSError):
            raise
        except (Exception, SystemExit) as problem:
            reason = reason_for(problem) + (f", in the run {name[:200]}" if name else "")
            raw = record and encode(record)[:MAX_RECORD_BYTES].decode(errors="ignore")
            self._emit(Reject(line, reason, raw or None))

    @cached_property
    def _first_bytes(self) -> bytes:
        self._note(self._path, read=True)
        with suppress(OSError, BadRecord), self._source.open() as stream:
            return stream.read(4 * _START_BYTES)
        return b""

    def _each(self, found: Found, *, inner: bool = False) -> Iterator[Any]:
        for each in found:
            if not isinstance(each, tuple):
                self._emit(each)
            elif inner:
                self.line, self._record, self._is_inner = *each, True
                yield each[1]
            else:
                yield self.met(each[1], each[0])
        self._report_damage()

    def _as_table(self, table: Table) -> "Log":
        log = Log(self._path, self._reading)
        log._source = table
        return log

    def _start_again(self) -> None:
        """Forgets what the glances at the file have left behind."""
        self.line, self._record, self._first_record, self.is_whole = 1, None, None, True
        self._source.take_damage()

    def _emit(self, item: Item | Skipped) -> None:
        self.is_whole &= isinstance(item, Block | Skipped)
        if self._shown_as and isinstance(item, Reject):
            place = self._shown_as + (f":{item.line}" if item.line else "")
            item = Reject(None, f"needs {place}, which {item.reason}", item.raw)
        self._reading.emit(item)

    def _bad(self, reason: str) -> BadRecord:
        return BadRecord(f"needs {self._shown_as}, which {reason}" if self._shown_as else reason)

    def _chunks(self) -> Iterator[str]:
        self._note(self._path, read=True)
        try:
            yield from self._source.chunks()
        except BadRecord as problem:
            raise problem if self._is_member else self._bad(str(problem)) from None

    def _note(self, path: str, *, read: bool) -> None:
        if path != self._path or (self._shown_as and not self._is_member):
            self._reading.note(path, read=read)

    def _report_damage(self) -> None:
        for fault in self._source.take_damage():
            self._emit(fault)
