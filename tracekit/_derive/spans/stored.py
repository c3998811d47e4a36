"""Puts each stored span together with its log records, whichever come first."""

from collections.abc import Iterable, Iterator
from itertools import groupby
from operator import itemgetter
from typing import NamedTuple

from tracekit._derive.steps import Rows

_TEXT_A_CHUNK = 2**17


class Stored(NamedTuple):
    n: int
    run_id: str
    is_top: bool
    payload: str | None
    """None for a log record whose span is not there."""
    logs: list[str]


def assembled(rows: Rows) -> Iterator[Stored]:
    """`rows` come by span: the span itself, and then its records."""
    for _, owned in groupby(rows, itemgetter(2)):
        (n, run_id, _, is_span, is_top, payload), *records = owned
        if is_span:
            yield Stored(n, run_id, is_top, payload, [record[-1] for record in records])
        else:
            yield Stored(n, run_id, False, None, [payload])


def in_chunks(spans: Iterable[Stored]) -> Iterator[list[Stored]]:
    chunk, size = [], 0
    for span in spans:
        chunk.append(span)
        size += len(span.payload or "") + sum(map(len, span.logs))
        if size >= _TEXT_A_CHUNK:
            yield chunk
            chunk, size = [], 0
    if chunk:
        yield chunk
