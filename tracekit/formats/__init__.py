"""The interface by which tracekit reads a format, its own or yours. See docs/formats.md."""

from tracekit.formats._builder.agent import Agent, ToolCall
from tracekit.formats._builder.aside import Aside
from tracekit.formats._builder.builder import RunBuilder
from tracekit.formats._builder.parts import (
    Check,
    ExpectedAction,
    Incident,
    Message,
    ToolRequest,
    Usage,
)
from tracekit.formats._builder.run import Run
from tracekit.formats._builder.sides import side_name
from tracekit.formats._format import INTERFACE_VERSION, Format
from tracekit.formats._io.blocks import MAX_RECORD_BYTES, BadRecord
from tracekit.formats._io.bulk import Bulk
from tracekit.formats._io.log import Log
from tracekit.formats._messages import (
    History,
    is_message,
    normalise,
    on_terms,
    read_usage,
    usage_of,
)

__all__ = [
    "INTERFACE_VERSION",
    "MAX_RECORD_BYTES",
    "Agent",
    "Aside",
    "BadRecord",
    "Bulk",
    "Check",
    "ExpectedAction",
    "Format",
    "History",
    "Incident",
    "Log",
    "Message",
    "Run",
    "RunBuilder",
    "ToolCall",
    "ToolRequest",
    "Usage",
    "is_message",
    "normalise",
    "on_terms",
    "read_usage",
    "side_name",
    "usage_of",
]
