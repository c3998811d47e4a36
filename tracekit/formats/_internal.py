"""All that tracekit's other packages use of this one, beyond its public interface."""

from tracekit.formats._io.blocks import BLOCK_BYTES, Block, HalfWritten, Item, Reject, Skipped
from tracekit.formats._io.json_text import read_records
from tracekit.formats._io.mapping import as_items
from tracekit.formats._io.reading import Neighbours, stamp, stamp_of
from tracekit.formats._readers import registry
from tracekit.formats._readers.dispatch import FileReader
from tracekit.formats._readers.otlp.events import LOGS, TRACES, Signal

__all__ = [  # noqa: RUF022
    "FileReader", "registry",
    # What reading a file gives.
    "BLOCK_BYTES", "Block", "HalfWritten", "Item", "Reject", "Skipped", "read_records",
    # Whether a file has changed.
    "Neighbours", "stamp", "stamp_of",
    # For the receiver.
    "LOGS", "TRACES", "Signal", "as_items",
]  # fmt: skip
