"""Tells a Harbor trial's folder, and the files that are part of it."""

import os
from functools import partial
from pathlib import Path

from tracekit.formats import Log
from tracekit.formats._readers.atif.links import place_of
from tracekit.formats.fields import Record

_FOLDERS = {"agent", "user-agent", "verifier", "artifacts", "steps"}
_FILES = {"result.json", "results.json", "config.json", "lock.json", "trial.log", "exception.txt"}


def trial_folder(log: Log) -> Log | None:
    """The trial that a file is in. It also holds the agent's own logs, which are the same run."""
    if log.name not in _FILES and not any(name in str(log.path.absolute()) for name in _FOLDERS):
        return None
    path = place_of(log)
    folders = [inner.parent for inner in path.parents if inner.name in _FOLDERS]
    for folder in [path.parent] * (log.name in _FILES) + folders:
        if log.once(("harbor trial", folder), partial(_is_trial, log, folder), watch=False):
            return log.neighbour(os.path.relpath(folder, path.parent))
    return None


def _is_trial(log: Log, folder: Path) -> bool:
    result, config = result_file(log, folder), log.neighbour(folder / "config.json")
    return bool(
        (result and is_result(result.first))
        or (config and "trial_name" in config.first and "task" in config.first)
    )


def is_result(document: Record) -> bool:
    return "task_name" in document and "trial_name" in document


def result_file(log: Log, folder: Path) -> Log | None:
    return log.neighbour(folder / "result.json") or log.neighbour(folder / "results.json")
