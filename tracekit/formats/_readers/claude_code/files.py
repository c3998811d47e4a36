"""Where Claude Code keeps a conversation's sub-agents, and what else is in its folder."""

import os
from pathlib import Path

from tracekit.formats import Log
from tracekit.formats.documents import files_under
from tracekit.formats.fields import word

# Beside `projects`. Some hold copies of the user's files, or records that look like traces.
_OWN_FOLDERS = {
    "telemetry", "statsig", "file-history", "plugins", "skills", "todos", "tasks", "teams",
    "paste-cache", "cache", "backups", "debug", "local", "usage-data",
}  # fmt: skip
# The calls that Claude Code makes for itself, such as a compaction's.
_CALLS_RECORD = "calls.jsonl.record"


def is_own_file(log: Log) -> bool:
    """Whether it is one of the files that Claude Code keeps beside its logs."""
    place = os.path.abspath(log.path)  # noqa: PTH100 (a link's own place is what tells)
    if "claude" not in place and "tool-results" not in place:
        return False
    for folder in Path(place).parents:
        if folder.name == "tool-results" and folder.parent.with_suffix(".jsonl").is_file():
            return True
        is_home = folder.parent.name.lstrip(".").startswith("claude")
        if folder.name in _OWN_FOLDERS and is_home and (folder.parent / "projects").is_dir():
            return True
    return False


def is_sub_agent(log: Log) -> bool:
    return log.name.startswith("agent-") or log.name == _CALLS_RECORD


def conversation_of(log: Log) -> Log | None:
    """The log that a sub-agent's belongs to."""
    if not is_sub_agent(log):
        return None
    for depth, folder in enumerate(log.path.absolute().parents):
        if folder.name == "subagents":
            return log.neighbour(f"{'../' * (depth + 2)}{folder.parent.name}.jsonl")
    return session_log(log, word(log.first, "sessionId"))


def session_log(log: Log, session: str | None) -> Log | None:
    return log.neighbour(f"{Path(session).name}.jsonl") if session else None


def sub_agents_of(log: Log, session: str) -> dict[str, list[Log]]:
    """Each sub-agent's log, by its name. One that was rotated or copied has several pieces."""

    def beside() -> dict[str | None, list[str]]:
        names: dict[str | None, list[str]] = {}
        for file in filter(_is_sub_agents_log, files_under(log, ".", depth=0)):
            names.setdefault(word(file.first, "sessionId"), []).append(file.path.name)
        return names

    if is_sub_agent(log):
        return {}
    name = Path(session).name if session in log.name else log.name.removesuffix(".jsonl")
    flat = log.once(("claude sub-agents", log.path.parent), beside, watch=False).get(name, [])
    found = [*map(log.neighbour, flat), *files_under(log, f"{name}/subagents", depth=3)]
    pieces: dict[str, list[Log]] = {}
    for file in filter(_is_sub_agents_log, filter(None, found)):
        pieces.setdefault(file.name.partition(".")[0], []).append(file)
    return pieces


def _is_sub_agents_log(file: Log) -> bool:
    return is_sub_agent(file) and ".meta.json" not in file.name
