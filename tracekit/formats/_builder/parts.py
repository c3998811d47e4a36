"""The plain values that readers hand to the run builder."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime
from typing import Any, Literal

from tracekit._usage.rule import Usage as Usage

# ISO 8601, or seconds to nanoseconds since 1970.
Time = str | float | datetime | None


@dataclass(slots=True)
class ToolRequest:
    name: str | None
    arguments: Any = None
    id: str | None = None
    other_id: str | None = None
    """Some APIs give a request two ids, and its result may name either."""


@dataclass(slots=True)
class Incident:
    """Something that a log records beside its calls."""

    kind: Literal["declined", "interrupted", "compaction", "provider_error"]
    subject: str | None = None


@dataclass(slots=True)
class Message:
    """One message in no provider's shape. An assistant's message is one model call."""

    role: Literal["system", "user", "assistant", "tool"]
    text: str | None = None
    name: str | None = None
    """The speaker or, for a result, the tool."""
    reasoning: str | None = None
    tool_calls: Sequence[ToolRequest] = ()
    call_id: str | None = None
    result: Any = None
    """What a tool returned, if that is not `text`."""
    failed: bool = False
    usage: Usage | None = None
    model: str | None = None
    provider: str | None = None
    stop_reason: str | None = None
    error: str | None = None
    """For a model call that failed."""
    at: Time = None
    unread: Sequence[str] = ()
    """The names of the parts that were not understood."""
    incident: Incident | None = None
    """What this message records. A message with no text may stand for its incident alone."""


@dataclass(slots=True)
class ExpectedAction:
    """A call that a right run makes."""

    tool: str
    arguments: Any = None
    compare: Sequence[str] | None = None
    """The arguments that matter. None means all."""
    by: Literal["agent", "user"] = "agent"
    changes: bool | None = None
    """Whether it changes something, if the source says so."""


@dataclass(slots=True)
class Check:
    """One thing that a grader looked at."""

    kind: Literal["action", "output", "assertion", "state", "target_test", "existing_test", "patch"]
    name: str
    passed: bool | None
    reason: str | None = None
    arguments: Any = None
    by: Literal["agent", "user"] | None = None
    counts: bool = True
    """False if the verdict does not depend on it."""
