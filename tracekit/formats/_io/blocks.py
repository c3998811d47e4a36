"""What a reader yields, and the limits that hold for every format."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

MAX_RECORD_BYTES = 64 * 2**20
MAX_DOCUMENT_BYTES = 256 * 2**20
BLOCK_BYTES = 2**20
MAX_NESTING = 200
RAW_EXCERPT = 1000


@dataclass(frozen=True, slots=True)
class Block:
    """JSON texts, each on a line of its own, and the line of the file that each came from."""

    data: bytes
    lines: Sequence[int]

    def __iter__(self) -> Iterator[tuple[int, bytes]]:
        return zip(self.lines, self.data.split(b"\n"), strict=False)


@dataclass(frozen=True, slots=True)
class Reject:
    """Input that cannot be stored. `reason` continues the phrase "the line ..."."""

    line: int | None
    reason: str
    raw: str | None = None


@dataclass(frozen=True, slots=True)
class HalfWritten:
    """The end of a file that its writer has not finished."""

    line: int
    raw: str


@dataclass(frozen=True, slots=True)
class Skipped:
    """Input that holds no runs, and is no fault. `reason` continues the phrase "the file ..."."""

    reason: str
    # Nobody would take it for a log, so it is not listed on screen.
    quiet: bool = False


Item = Block | Reject | HalfWritten


class BadRecord(Exception):
    """A record is not what its format requires. The message continues "the line ..."."""
