"""All that tracekit's other packages use of this one, beyond its public interface."""

from tracekit.formats._builder.agent import MISSING_LOG
from tracekit.formats._builder.claims import Claim, Claims
from tracekit.formats._io.blocks import BLOCK_BYTES, Block, HalfWritten, Item, Reject, Skipped
from tracekit.formats._io.delimited import (
    BrokenQuotes,
    possible_headers,
    rows_under,
    text_encoding,
)
from tracekit.formats._io.json_text import read_records
from tracekit.formats._io.mapping import as_items
from tracekit.formats._io.reading import GROUP, Neighbours, Reading, modified_at, stamp, stamp_of
from tracekit.formats._messages.history import is_same_call
from tracekit.formats._readers import registry
from tracekit.formats._readers.dispatch import FileReader
from tracekit.formats._readers.otlp.events import LOGS, TRACES, Signal

__all__ = [  # noqa: RUF022
    "FileReader", "Reading", "registry",
    # What reading a file gives.
    "BLOCK_BYTES", "Block", "HalfWritten", "Item", "Reject", "Skipped", "read_records",
    # For grades files.
    "BrokenQuotes", "possible_headers", "rows_under", "text_encoding",
    # Whether a file has changed.
    "GROUP", "Neighbours", "modified_at", "stamp", "stamp_of",
    # For merging the readings of a run.
    "MISSING_LOG", "Claim", "Claims",
    # For spans.
    "is_same_call",
    # For the receiver.
    "LOGS", "TRACES", "Signal", "as_items",
]  # fmt: skip
