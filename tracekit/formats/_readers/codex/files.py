"""How Codex's logs belong together: a sub-agent's names its parent, and a fork's its original."""

import os
from collections import defaultdict
from dataclasses import dataclass, field
from pathlib import Path

from tracekit.formats import Log
from tracekit.formats.documents import files_under
from tracekit.formats.fields import Record, section, word

_ROOTS = ("sessions", "archived_sessions")
_OLD_HEADER = {"id", "timestamp", "instructions", "git", "cwd", "model", "user", "version"}


@dataclass
class Sessions:
    """Every log of a Codex folder, by its thread's id."""

    paths: dict[str | None, Path] = field(default_factory=dict)
    parents: dict[str | None, str | None] = field(default_factory=dict)
    originals: dict[str | None, str | None] = field(default_factory=dict)
    children: dict[str | None, list[str]] = field(default_factory=lambda: defaultdict(list))

    def log(self, beside: Log, thread: str | None) -> Log | None:
        path = self.paths.get(thread)
        return beside.neighbour(path) if path else None


def header_of(first: Record) -> Record:
    """What a log's first record says of its thread, in any version, or {}."""
    if first.get("type") == "session_meta":
        return section(first, "payload")
    header = section(first, "session") if "items" in first else first
    return header if {"id", "timestamp", "instructions"} <= set(header) <= _OLD_HEADER else {}


def spawn_of(header: Record) -> Record:
    return header | section(section(section(header, "source"), "subagent"), "thread_spawn")


def sessions_around(log: Log) -> Sessions:
    folder = Path(os.path.normpath(log.path.absolute().parent))
    # Logs lie in YEAR/MONTH/DAY, and a sub-agent's may start on a later day than its parent's.
    for _ in range(3):
        folder = folder.parent if folder.name.isdecimal() else folder
    roots = [folder.parent / name for name in _ROOTS] if folder.name in _ROOTS else [folder]

    def find() -> Sessions:
        found = Sessions()
        for file in (file for root in roots for file in files_under(log, root, depth=3)):
            header = header_of(file.first) if file.name.endswith(".jsonl") else {}
            if thread := word(header, "id"):
                found.paths[thread] = file.path
                found.originals[thread] = word(header, "forked_from_id")
                found.parents[thread] = word(spawn_of(header), "parent_thread_id")
        for child, parent in found.parents.items():
            if child and parent:
                found.children[parent].append(child)
        return found

    return log.once(("codex sessions", roots[0]), find, watch=False)


def conversation_of(log: Log) -> Log | None:
    """The log of the conversation that a sub-agent works for."""
    header = header_of(log.first)
    if not word(spawn_of(header), "parent_thread_id"):
        return None
    sessions, chain = sessions_around(log), [word(header, "id")]
    while (parent := sessions.parents.get(chain[-1])) in sessions.paths:
        if parent in chain:
            return None
        chain.append(parent)
    return sessions.log(log, chain[-1]) if chain[1:] else None
