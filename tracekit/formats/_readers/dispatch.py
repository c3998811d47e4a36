"""Picks the format of each file, and has it read."""

import re
from collections import deque
from collections.abc import Callable, Hashable
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import partial
from inspect import isgenerator
from itertools import chain, islice
from pathlib import Path
from typing import IO, Any, TypeVar, cast

from tracekit.errors import TracekitError
from tracekit.formats._builder.builder import RunBuilder
from tracekit.formats._builder.claims import Claims
from tracekit.formats._builder.embedded import EmbeddedBuilder
from tracekit.formats._builder.run import Run
from tracekit.formats._format import Format
from tracekit.formats._io.blocks import BLOCK_BYTES, BadRecord, HalfWritten, Item, Reject, Skipped
from tracekit.formats._io.glance import first_objects
from tracekit.formats._io.json_text import is_lines, read_records
from tracekit.formats._io.log import Log
from tracekit.formats._io.reading import Reading
from tracekit.formats._io.tables import PARQUET, Table, tables
from tracekit.formats._readers.registry import find_format, formats, plug_in_problems

_JSON_NAME = re.compile(r"\.(json|jsonl|ndjson)$", re.IGNORECASE)
_CSV_NAME = re.compile(r"\.(csv|tsv)$", re.IGNORECASE)
_PAPERWORK = re.compile(
    r"(?i)((un)?licen[cs]es?|copying|notice|readme|changelog|changes|authors|contributing|citation"
    r"|code_of_conduct|security)([-_.]\w\w|-(mit|apache|bsd)[-\d.]*)?(\.(md|rst|txt|cff))?"
    r"|thumbs\.db|desktop\.ini"
)
_ARCHIVE_NAME = re.compile(r"\.(zip|tar|tgz|bz2|xz|7z|rar)$", re.IGNORECASE)
_BY_KEY = {
    "event_id": "events",
    "event_type": "events",
    "resourceSpans": "otlp",
    "traj": "chat",
    "messages": "chat",
}
_TELLING_KEY = re.compile(rf'"({"|".join(_BY_KEY)})"\s*:')

T = TypeVar("T")


@dataclass
class FileReader:
    """Reads the files of one ingest."""

    input_format: str | None = None
    scorer: str | None = None
    # By format, what `Run.claim` granted in earlier ingests.
    stored_claims: Callable[[str], Claims] = lambda name: Claims()
    # Formats whose `recognises` or `home` raised, and what it raised.
    faults: dict[str, str] = field(default_factory=dict)
    _remembered: dict[Hashable, Any] = field(default_factory=dict)

    def __post_init__(self) -> None:
        self.input_format = self.input_format and find_format(self.input_format).name

    @property
    def options(self) -> object:
        """All that decides how a file is read."""
        versions = [(each.name, each.version) for each in formats()]
        return [self.input_format, self.scorer, versions]

    @property
    def notices(self) -> list[str]:
        return plug_in_problems() + [
            f"The format {name} failed while looking at a file, and was passed over: {fault}."
            for name, fault in self.faults.items()
        ]

    def recognise(
        self, path: str, opener: Callable[[], IO[bytes]] | None, *, named: bool
    ) -> tuple[Format, Log] | str:
        """The file's format and what to read for it, or else why it is skipped.

        `named` says that the user pointed at this very file.
        """
        log = Log(path, Reading(is_named=named, remembered=self._remembered), opener)
        try:
            start = next(log._chunks(), "")
            if table := self._as_table(log, start):
                log = table
                start = next(log._chunks(), "")
        except BadRecord:
            # Reading it says what is wrong.
            return find_format("events"), log
        # A README that quotes an event is not a trace.
        expected = named or bool(_JSON_NAME.search(log.name))
        is_json = expected or start.lstrip().startswith(("{", "["))
        found = None
        if not (self.input_format and expected):
            found = self._first_to_recognise(log, is_json)
            # An agent also keeps copies of its conversations as plain lists of messages.
            is_doubtful = found is None or (found.name == "chat" and not named)
            if is_doubtful and (owner := _owner(log)):
                return replace(owner, read=partial(_pass_over, owner.name)), log
            found = found or _by_damage(log, start, is_json)
        if self.input_format and (found or expected):
            found = find_format(self.input_format)
        if found is None:
            if _PAPERWORK.fullmatch(log.name) and not named:
                return replace(find_format("events"), read=_pass_over_paperwork), log
            return _why_unknown(log, is_json)
        home = self._ask(found, partial(_home, found), log)
        if home is None or home._path == path:
            return found, log
        return found, Log(home._path, Reading(remembered=self._remembered))

    def read(self, found: Format, log: Log, emit: Callable[[Item | Skipped], None]) -> None:
        is_silent = True

        def noted(item: Item | Skipped) -> None:
            nonlocal is_silent
            is_silent = False
            emit(item)

        def claims() -> Claims:
            return log.once((FileReader, found.name), lambda: self.stored_claims(found.name))

        def read_into(run: Run, inner: Log) -> None:
            with suppress(BadRecord):
                if own := self._first_to_recognise(inner, is_json=True, but=found):
                    inner = _home(own, inner) or inner
                    inner._start_again()
                    _read_all(own, inner, EmbeddedBuilder(inner, run))

        log._reading.emit = noted
        log._start_again()
        runs = RunBuilder(log, found.name, found.version, self.scorer, claims, read_into)
        try:
            with log.guard():
                _read_all(found, log, runs)
        except OSError as problem:
            log._reading.failed = True
            cause = f"{problem.strerror} ({problem.filename})" if problem.strerror else problem
            noted(Reject(None, f"cannot be read: {cause}"))
        except TracekitError as problem:
            # Such as a missing extra, which need not keep a folder's other files out.
            if log._reading.is_named:
                raise
            log._reading.failed = True
            noted(Reject(None, f"cannot be read: {problem}".removesuffix(".")))
        if is_silent and not runs._has_begun:
            log.skip(f"was read as {found.name}, and gave no runs")

    def _as_table(self, log: Log, start: str) -> Log | None:
        """Its header is the first line under which a format knows the rows."""
        has_its_name = bool(_CSV_NAME.search(log.name))
        may_be_csv = log._reading.is_named and not start.lstrip().startswith(("{", "["))
        ways = list(map(log._as_table, tables(log._source, log.start, has_its_name or may_be_csv)))
        # A plug-in may read the file as it is.
        if not ways or self._first_to_recognise(log, is_json=False):
            return None
        if known := next((each for each in ways if self._first_to_recognise(each, True)), None):
            return known
        if log.start.startswith(PARQUET) or (has_its_name and not self.input_format):
            return max(ways, key=lambda each: len(next(first_objects(each._chunks), ())))
        return None

    def _first_to_recognise(
        self, log: Log, is_json: bool, but: Format | None = None
    ) -> Format | None:
        for record in chain(first_objects(log._chunks) if is_json else (), [{}]):
            log.first = record
            for each in formats():
                if each is not but and self._ask(each, each.recognises, log):
                    return each
        return None

    def _ask(self, asked: Format, question: Callable[[Log], T], log: Log) -> T | None:
        try:
            return question(log)
        except TracekitError:
            raise
        except (Exception, SystemExit) as problem:
            self.faults.setdefault(asked.name, f"{problem!r} on {log.name}")
            return None


def _read_all(found: Format, log: Log, runs: RunBuilder) -> None:
    if isgenerator(steps := cast(object, found.read(log, runs))):
        # A reader that yields runs only when it is asked for more.
        deque(steps, maxlen=0)


def _home(found: Format, log: Log) -> Log | None:
    home = found.home and found.home(log)
    if not isinstance(home, Log | None):
        raise TypeError("`home` must give a Log, such as log.neighbour(path), or None")
    return home


def _owner(log: Log) -> Format | None:
    """The format of the agent in whose own folder the file lies."""
    place = log.path.absolute()
    for each in formats():
        for name, _, sign in (folder.partition("/") for folder in each.folders):
            if (
                name in place.parts
                and Path(*place.parts[: place.parts.index(name) + 1], sign).exists()
            ):
                return each
    return None


def _pass_over(owner: str, log: Log, runs: RunBuilder) -> None:
    log.skip(f"is in {owner}'s own folder, and is none of its logs", quiet=True)


def _pass_over_paperwork(log: Log, runs: RunBuilder) -> None:
    log.skip("is in no known format", quiet=True)


def _by_damage(log: Log, start: str, is_json: bool) -> Format | None:
    """With no whole record to go by, a telling key decides, so that lines get proper rejects."""
    if not start.strip() or (is_json and start.strip() == "[]"):
        return find_format("events")
    if not is_json:
        return None
    try:
        may_be_empty = len(start) < BLOCK_BYTES or is_lines(start)
        items = islice(read_records(log._chunks()), 2)
        if may_be_empty and all(isinstance(item, HalfWritten) for item in items):
            return find_format("events")
    except BadRecord:
        return find_format("events")
    if not any(first_objects(log._chunks)) and (key := _TELLING_KEY.search(start)):
        return find_format(_BY_KEY[key[1]])
    return None


def _why_unknown(log: Log, is_json: bool) -> str:
    if is_json and (first := next(first_objects(log._chunks), None)):
        keys = ", ".join(key[:40] for key in list(first)[:8])
        if isinstance(log._source, Table):
            return f"is a table in no known format (its columns start with {keys})"
        return f"is JSON in no known format (its first record has {keys})"
    if _ARCHIVE_NAME.search(log.name):
        return "is in no known format. If this archive holds logs, unpack it"
    return "is in no known format"
