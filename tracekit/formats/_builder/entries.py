"""A run's events while it is being built, before they have ids."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

from tracekit.formats._builder.parts import Time
from tracekit.formats.fields import Record


@dataclass(slots=True, eq=False)
class Entry:
    event_type: str
    parent: "Entry | None"
    payload: Record
    at: Time = None
    # The events of the workers that this one starts. They follow it, whenever they were read.
    inner: "list[list[Entry]]" = field(default_factory=list)
    event_id: str = ""


def numbered(entries: list[Entry]) -> Iterator[Entry]:
    """Depth first. A worker's ids extend its delegation's, so its growth moves no other id."""
    pending = [("", enumerate(entries))]
    while pending:
        prefix, rest = pending[-1]
        for place, entry in rest:
            entry.event_id = f"{prefix}{place}"
            yield entry
            if entry.inner:
                workers = (each for worker in entry.inner for each in worker)
                pending.append((f"{entry.event_id}.", enumerate(workers)))
                break
        else:
            pending.pop()


def present(fields: Record) -> Record:
    return {key: value for key, value in fields.items() if value is not None}


def stated(part: Any) -> Record:
    """The known fields of one of `_parts`."""
    return {name: value for name in part.__slots__ if (value := getattr(part, name)) is not None}
