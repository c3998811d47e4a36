"""Tells a trial's folder, and the files that are part of it."""

import os
from collections.abc import Callable
from functools import partial
from itertools import islice
from pathlib import Path

from tracekit.formats import Log, Run, RunBuilder
from tracekit.formats._readers.atif.links import place_of
from tracekit.formats.documents import files_under
from tracekit.formats.fields import Record

# It does nothing, to show that a task cannot be passed that way.
IDLE_AGENT = "nop"
_TEXTS = (".txt", ".log", ".cast", ".pane")
_DEEPEST_LOG, _MOST_LOGS_TRIED = 5, 50
_FOLDERS = {"agent", "user-agent", "verifier", "artifacts", "steps"}
_FILES = {"result.json", "results.json", "config.json", "lock.json", "trial.log", "exception.txt"}


def trial_folder(log: Log) -> Log | None:
    """The trial that a file is in. It also holds the agent's own logs, which are the same run."""
    return folder_around(log, _FILES, _FOLDERS, _is_trial)


def folder_around(
    log: Log, files: set[str], folders: set[str], is_trial: Callable[[Log, Path], bool]
) -> Log | None:
    """The trial that has this file as one of its `files`, or inside one of its `folders`."""
    if log.name not in files and not any(name in str(log.path.absolute()) for name in folders):
        return None
    path = place_of(log)
    above = [inner.parent for inner in path.parents if inner.name in folders]
    for folder in [path.parent] * (log.name in files) + above:
        if log.once((is_trial, folder), partial(is_trial, log, folder), watch=False):
            return log.neighbour(os.path.relpath(folder, path.parent))
    return None


def may_be_part(log: Log) -> bool:
    """Spans or events that an agent recorded are a trace of their own."""
    is_other = log.first and not {"resourceSpans", "event_type"} & set(log.first)
    return log.name.endswith(_TEXTS) or bool(is_other)


def read_own_log(runs: RunBuilder, run: Run, trial: Log, folder: str) -> bool:
    """What an agent printed says less than its own log."""
    files = sorted(
        files_under(trial, folder, depth=_DEEPEST_LOG),
        key=lambda file: (file.name.endswith(_TEXTS), -file.path.stat().st_size),
    )
    # A sub-agent's log is read with its conversation's, and an episode is one request of many.
    parts = ("subagents", "episode-", "agent-")
    whole = (
        file
        for file in files
        if not any(name.startswith(parts) and name != folder for name in file.path.parts[-2:])
    )
    return any(runs.read_into(run, file) for file in islice(whole, _MOST_LOGS_TRIED))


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
