"""For formats that keep a run in one JSON document, with other files beside it."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator
from pathlib import Path

from tracekit.formats import BadRecord, Log, Message, Run, normalise
from tracekit.formats.fields import Record, first

__all__ = ["LOST_STEPS", "documents", "files_under", "joined", "side_document", "text_of"]

LOST_STEPS = "the damaged or missing part of the trajectory"


def documents(log: Log, bulk: str) -> Iterator[tuple[Record, bool]]:
    """Each document of a file, and whether it is whole. A cut one keeps its whole `bulk` items."""
    try:
        document = log.document()
    except BadRecord:
        if log.is_array or re.search(r"\}\n+\{", log.text()):
            yield from ((record, True) for record in log.records())
        else:
            others: Record = {}
            items = list(log.items(bulk, others))
            yield others | {bulk: items}, False
        return
    if isinstance(document, dict):
        yield document, True
    else:
        yield from ((record, True) for record in log.records())


def side_document(log: Log | None, run: Run | None = None) -> Record:
    """The object in a file that may be absent. A damaged one is named, and costs no run."""
    if log is None or not log.path.is_file():
        return {}
    try:
        document = log.document()
    except BadRecord:
        document = None
    if run and not isinstance(document, dict):
        run.unread(f"the damaged file {log.name}")
    return document if isinstance(document, dict) else {}


def files_under(log: Log, folder: str | Path, *, depth: int) -> Iterator[Log]:
    """Each file is let go before the next, since one that was read keeps its text."""
    entries = log.listing(folder)[::-1]
    while entries:
        entry = entries.pop()
        if not entry.path.is_dir():
            yield entry
        elif depth:
            yield from files_under(log, Path(folder, entry.path.name), depth=depth - 1)


def joined(pieces: Iterable[Log], time_key: str = "timestamp") -> Iterator[Record]:
    """The records of a log that was rotated, split or copied: in order, and each once."""
    first, *others = pieces
    if not others:
        yield from first.records()
        return
    read = [list(piece.records()) for piece in (first, *others)]
    read.sort(key=lambda own: next((str(r[time_key]) for r in own if r.get(time_key)), ""))
    earlier: Counter[str] = Counter()
    for records in read:
        own: Counter[str] = Counter()
        for record in records:
            own[text := repr(record)] += 1
            if own[text] > earlier[text]:
                earlier[text] += 1
                yield record


def text_of(message: Record, run: Run) -> str | None:
    """The words of a message whose content is a text or a list of parts."""
    content = first(message, "content", "output")
    if content is None or isinstance(content, str):
        return content
    said = next(normalise([{"role": "user", "content": content}]), Message("user"))
    for part in said.unread:
        run.unread(part)
    return said.text
