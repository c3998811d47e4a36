"""How Codex's logs belong together: a sub-agent's names its parent, and a fork's its original."""

import os
import re
from collections import defaultdict
from dataclasses import dataclass, field
from pathlib import Path

from tracekit.formats import Log
from tracekit.formats.documents import files_under
from tracekit.formats.fields import Record, section, word

_ROOTS = ("sessions", "archived_sessions")
_NAME = re.compile(r"rollout-.*?-([0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12})")
_OLD_HEADER = {"id", "timestamp", "instructions", "git", "cwd", "model", "user", "version"}


@dataclass
class Sessions:
    """Every log of a Codex folder, by its thread's id."""

    paths: dict[str | None, list[Path]] = field(default_factory=dict)
    parents: dict[str | None, str | None] = field(default_factory=dict)
    originals: dict[str | None, str | None] = field(default_factory=dict)
    children: dict[str | None, list[str]] = field(default_factory=lambda: defaultdict(list))

    def logs(self, beside: Log, thread: str | None) -> list[Log]:
        """A thread may go on in further files, and a log may have been rotated or copied."""
        return list(filter(None, map(beside.neighbour, self.paths.get(thread, []))))


def header_of(first: Record) -> Record:
    """What a log's first record says of its thread, in any version, or {}."""
    if first.get("type") == "session_meta":
        return section(first, "payload")
    header = section(first, "session") if "items" in first else first
    return header if {"id", "timestamp", "instructions"} <= set(header) <= _OLD_HEADER else {}


def thread_of(log: Log) -> str | None:
    """A piece of a rotated log has no header, and its name has the thread's id."""
    if header := header_of(log.first):
        return word(header, "id")
    named = _NAME.match(log.name)
    return named[1] if named and {"type", "payload"} <= log.first.keys() else None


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
            if thread := ".jsonl" in file.name and thread_of(file):
                found.paths.setdefault(thread, []).append(file.path)
                header = header_of(file.first)
                original = word(header, "forked_from_id")
                parent = word(spawn_of(header), "parent_thread_id")
                found.originals[thread] = found.originals.get(thread) or original
                found.parents[thread] = found.parents.get(thread) or parent
        for child, parent in found.parents.items():
            if child and parent:
                found.children[parent].append(child)
        return found

    return log.once(("codex sessions", roots[0]), find, watch=False)


def conversation_of(log: Log) -> Log | None:
    """The first log of this thread or, for a sub-agent, of the conversation that it works for."""
    sessions, chain = sessions_around(log), [thread_of(log)]
    while (parent := sessions.parents.get(chain[-1])) in sessions.paths:
        if parent in chain:
            return None
        chain.append(parent)
    return next(iter(sessions.logs(log, chain[-1])), None)
