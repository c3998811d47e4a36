"""CSV as people and spreadsheets save it: any separator, below any title."""

import csv
from collections.abc import Iterable, Iterator
from itertools import islice
from typing import NamedTuple

from tracekit.formats._io.blocks import MAX_RECORD_BYTES, Reject

_LINES_TO_TRY = 100
_LONGEST_HEADER = 100_000


class Header(NamedTuple):
    line: int
    separator: str
    columns: list[str]


class BrokenQuotes(Exception):
    """Nothing after `line` can be told apart."""

    def __init__(self, line: int, cause: csv.Error) -> None:
        super().__init__(f"{cause}. Check the quotes up to this line")
        self.line = line


def text_encoding(sample: bytes) -> str:
    """As editors and spreadsheets save text."""
    from charset_normalizer import from_bytes

    best = from_bytes(sample, cp_isolation=["utf_8", "utf_16", "cp1252"], threshold=1).best()
    return "utf-8-sig" if best is None or best.encoding == "utf_8" else best.encoding


def possible_headers(lines: Iterable[str]) -> Iterator[Header]:
    """Each of the first lines, split by whatever separator it has most of."""
    for number, line in enumerate(islice(lines, _LINES_TO_TRY), start=1):
        separator = max(",;\t|", key=line.count)
        for cells in csv.reader(
            [line[:_LONGEST_HEADER]], delimiter=separator, skipinitialspace=True
        ):
            yield Header(number, separator, [cell.strip() for cell in cells])


def rows_under(header: Header, lines: Iterable[str]) -> Iterator[tuple[int, list[str]] | Reject]:
    """Each row with its line, less empty rows, comments and repeats of the header."""
    csv.field_size_limit(max(csv.field_size_limit(), MAX_RECORD_BYTES))
    body = islice(lines, header.line, None)
    rows = csv.reader(body, delimiter=header.separator, skipinitialspace=True, strict=True)
    line, width = header.line + 1, len(header.columns)
    try:
        for row in rows:
            cells = [cell.strip() for cell in row]
            if any(cells[width:]):
                reason = f"has more cells than the header. Quote any that hold {header.separator!r}"
                yield Reject(line, reason, header.separator.join(row))
            elif any(cells) and not _is_aside(cells, header):
                yield line, cells
            line = header.line + rows.line_num + 1
    except csv.Error as problem:
        raise BrokenQuotes(header.line + rows.line_num, problem) from None


def _is_aside(cells: list[str], header: Header) -> bool:
    # A text may start with "#" too, but then it fills its row.
    is_comment = cells[0].startswith("#") and not (len(cells) == len(header.columns) and cells[-1])
    return is_comment or [cells[0].lstrip("\ufeff"), *cells[1:]] == header.columns
