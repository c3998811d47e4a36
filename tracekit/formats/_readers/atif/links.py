"""How the files of one ATIF run name each other: continuations and sub-agents."""

import os
import re
from collections.abc import Iterator
from pathlib import Path, PurePosixPath

from tracekit.formats import BadRecord, Log
from tracekit.formats.documents import files_under, side_document
from tracekit.formats.fields import Record, objects, section, word

# With its keys in another order, a file starts with one of these.
_KEY = re.compile(r'"(agent|steps|session_id|final_metrics|(subagent_)?trajector\w+)"')


def is_atif(document: Record) -> bool:
    return str(document.get("schema_version")).startswith("ATIF-v")


def check_version(document: Record) -> None:
    if not (version := str(document.get("schema_version"))).startswith("ATIF-v1."):
        raise BadRecord(f"is in {version[:20]}, and this tracekit reads only ATIF version 1")


def results_of(step: Record) -> list[Record]:
    return objects(section(step, "observation").get("results"))


def trajectories_in(log: Log, folder: str | Path = ".") -> Iterator[Log]:
    for file in files_under(log, folder, depth=0):
        if file.name.endswith(".json") and (
            "ATIF-v" in file.head
            or (("trajectory" in file.name or _KEY.search(file.head)) and is_atif(file.first))
        ):
            yield file


def linked(log: Log, reference: Record) -> Log | None:
    """The file that a reference names. A URL or a path in a sandbox is sought by its name."""
    if named := word(reference, "trajectory_path"):
        path = PurePosixPath(named.replace("\\", "/"))
        found = None if path.is_absolute() else log.neighbour(path.as_posix())
        found = found or log.neighbour(path.name)
    elif "trajectory_id" not in reference and (session := word(reference, "session_id")):
        # Before version 1.7, this was the key.
        paths = _by_session(log).get(session, [])
        found = log.neighbour(paths[0]) if len(paths) == 1 else None
    else:
        return None
    return found if found and found.path.is_file() else None


def root_of(log: Log) -> Log | None:
    """The first file of the run that this one continues or works for, if it is not that itself."""
    chain = [place_of(log)]
    while parent := _parent(log, chain[-1]):
        if parent in chain:
            chain.append(min(chain[chain.index(parent) :]))
            break
        chain.append(parent)
    own, root = chain[0], chain[-1]
    return None if root == own else log.neighbour(os.path.relpath(root, own.parent))


def place_of(log: Log) -> Path:
    return Path(os.path.normpath(log.path.absolute()))


def _parent(log: Log, file: Path) -> Path | None:
    return _parents(log, file.parent).get(file) or _parents(log, file.parent.parent).get(file)


def _parents(log: Log, folder: Path) -> dict[Path, Path]:
    def find() -> dict[Path, Path]:
        return {
            place_of(part): place_of(file)
            for file in trajectories_in(log, folder)
            for reference in _references(side_document(file))
            if (part := linked(file, reference))
        }

    return log.once(("atif parents", folder), find, watch=False)


def _by_session(log: Log) -> dict[str | None, list[str]]:
    def find() -> dict[str | None, list[str]]:
        names: dict[str | None, list[str]] = {}
        for file in trajectories_in(log):
            names.setdefault(word(file.first, "session_id"), []).append(file.name)
        return names

    return log.once(("atif sessions", place_of(log).parent), find, watch=False)


def _references(document: Record) -> Iterator[Record]:
    if path := word(document, "continued_trajectory_ref"):
        yield {"trajectory_path": path}
    for step in objects(document.get("steps")):
        for result in results_of(step):
            yield from objects(result.get("subagent_trajectory_ref"))
    for embedded in objects(document.get("subagent_trajectories")):
        yield from _references(embedded)
