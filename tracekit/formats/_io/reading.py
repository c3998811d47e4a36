"""What the logs that are opened for one file share, and how a change to a file is noticed."""

import hashlib
import os
from collections.abc import Callable, Hashable
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any, TypeVar, cast

from tracekit.formats._io.blocks import Item, Skipped

T = TypeVar("T")
# The stamp of each other path that was looked at, and whether its content was read.
Neighbours = dict[str, tuple[str | None, bool]]
# How the name of a group of neighbours starts. The name stands for them all, and their stamps.
GROUP = "group:"
_MOST_UNGROUPED = 16


def stamp(path: str) -> str | None:
    with suppress(OSError, ValueError):
        return stamp_of(os.stat(path))  # noqa: PTH116 (pathlib costs as much as a small trace)
    return None


def stamp_of(stat: os.stat_result) -> str:
    """Changes whenever the content of a file, or the list of a folder, may have."""
    return f"{stat.st_size}:{stat.st_mtime_ns}:{stat.st_ctime_ns}"


def modified_at(stamped: str) -> int:
    return int(stamped.split(":")[1])


@dataclass
class Reading:
    emit: Callable[[Item | Skipped], None] = lambda item: None
    neighbours: Neighbours = field(default_factory=dict)
    # The fault may pass, so the file is to be read again.
    failed: bool = False
    # The user pointed at this very file.
    is_named: bool = False
    # Lasts for the whole ingest.
    remembered: dict[Hashable, Any] = field(default_factory=dict)

    def note(self, path: str, *, read: bool) -> None:
        stamped, was_read = self.neighbours.get(path) or (stamp(path), False)
        self.neighbours[path] = stamped, read or was_read

    def once(self, key: Hashable, compute: Callable[[], T], *, watch: bool) -> T:
        if key not in self.remembered:
            own, self.neighbours = self.neighbours, {}
            try:
                self.remembered[key] = compute(), self._grouped(self.neighbours if watch else {})
            finally:
                self.neighbours = own
        value, neighbours = self.remembered[key]
        for path, (stamped, read) in neighbours.items():
            if read or path not in self.neighbours:
                self.neighbours[path] = stamped, read
        return cast(T, value)

    def take_groups(self) -> dict[str, Neighbours]:
        """The groups that were made since this was last asked."""
        groups: dict[str, Neighbours] = self.remembered.pop(GROUP, {})
        return groups

    def _grouped(self, neighbours: Neighbours) -> Neighbours:
        """A thousand logs that each depend on all the others would list a million neighbours."""
        if len(neighbours) <= _MOST_UNGROUPED:
            return neighbours
        name = GROUP + hashlib.sha256(ascii(neighbours).encode()).hexdigest()[:20]
        self.remembered.setdefault(GROUP, {})[name] = neighbours
        return {name: (None, False)}
