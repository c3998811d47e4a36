"""A run's events while it is being built, before they have ids."""

from collections import Counter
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
    # What the source calls this model call or sub-agent.
    source_id: str | None = None
    # For an event that ends something: what its id is made of in place of its number.
    role: str | None = None


def numbered(entries: list[Entry], *, can_grow: bool = False) -> Iterator[Entry]:
    """Depth first. A worker's ids extend its delegation's, so its growth moves no other id.

    In a run that `can_grow`, what ends an agent or the run is named after that, not numbered.
    """
    pending = [("", enumerate(entries))]
    names: Counter[str] = Counter()
    while pending:
        prefix, rest = pending[-1]
        for place, entry in rest:
            entry.event_id = f"{prefix}{place}"
            if can_grow and entry.role and entry.parent:
                names[name := f"{entry.parent.event_id}.{entry.role}"] += 1
                entry.event_id = f"{name}{names[name] if names[name] > 1 else ''}"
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
