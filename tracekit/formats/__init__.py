"""The interface by which tracekit reads a format, its own or yours. See docs/formats.md."""

from tracekit.formats._builder.agent import Agent, Aside, ToolCall
from tracekit.formats._builder.builder import RunBuilder
from tracekit.formats._builder.parts import Check, ExpectedAction, Message, ToolRequest, Usage
from tracekit.formats._builder.run import Run
from tracekit.formats._format import INTERFACE_VERSION, Format
from tracekit.formats._io.blocks import BadRecord
from tracekit.formats._io.bulk import Bulk
from tracekit.formats._io.log import Log
from tracekit.formats._messages import normalise, read_usage

__all__ = [
    "INTERFACE_VERSION",
    "Agent",
    "Aside",
    "BadRecord",
    "Bulk",
    "Check",
    "ExpectedAction",
    "Format",
    "Log",
    "Message",
    "Run",
    "RunBuilder",
    "ToolCall",
    "ToolRequest",
    "Usage",
    "normalise",
    "read_usage",
]
