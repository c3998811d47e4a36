"""Finds the SWE-bench evaluations of a sweep: folders of reports, and results files."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path

from tracekit.formats import Log
from tracekit.formats._readers.swe.sweeps import TRAJECTORY_NAME, Sweep, rivals
from tracekit.formats.documents import files_under, side_document
from tracekit.formats.fields import Record

# The harness writes into the working folder, which SWE-agent's sweeps are three levels below.
_LEVELS_ABOVE = 3
_REPORT_FOLDERS = (".", "logs", "reports", "results", "evaluation", "eval", "eval_outputs")
_SIGNS = re.compile(r'(_instances|_ids|resolved|generated|no_generation|no_logs|patch_exists)"')
_RESULTS_FOLDERS = (".", "results", "sb-cli-reports", "evaluation_results")
# A results file's lists of instances. Where one is in several, the later says more.
_LISTS = {
    "generated": "unresolved", "unresolved": "unresolved", "unresolved_ids": "unresolved",
    "error_ids": "error", "failed_ids": "error", "no_logs": "error", "install_fail": "error",
    "reset_failed": "error", "test_timeout": "error", "infra_failure_ids": "error",
    "no_apply": "not applied",
    "empty_patch_ids": "no patch", "no_generation": "no patch",
    "resolved": "resolved", "resolved_ids": "resolved",
}  # fmt: skip


@dataclass(frozen=True)
class Evaluation:
    path: Path
    # Its model and run id, if it has any in its name.
    label: str
    by_harness: bool = False
    # A results file's word on each instance, and on those that it does not list.
    statuses: dict[str, str] | None = None
    unlisted: str | None = None
    # A file may also hold a whole report for each instance.
    reports: dict[str, Record] = field(default_factory=dict)
    has_begun: bool = True


@dataclass
class Found:
    own: list[Evaluation]
    # Those that nothing but an equal patch can tie to this sweep or to another.
    doubtful: list[Evaluation]
    damaged: list[str]


def evaluations(log: Log, sweep: Sweep) -> Found:
    return log.once(("swe evaluations", sweep), lambda: _search(log, sweep))


def is_results(document: Record) -> bool:
    return _lists_instances(document) or bool(_reports_in(document))


def _search(log: Log, sweep: Sweep) -> Found:
    found = Found([], [], [])
    for level, place in enumerate([sweep.folder, *sweep.folder.parents][: _LEVELS_ABOVE + 1]):
        here = [*_report_folders(log, place, level), *_results_files(log, place, level, found)]
        is_inside = level == 0 or place == sweep.top
        others = rivals(log, sweep, place) if here and level else []
        models = {each.path.name for each in here if each.by_harness and each.statuses is None}
        for each in here:
            mine = sweep.likeness(each.label)
            theirs = max((other.likeness(each.label) for other in others), default=0)
            if each.by_harness and not sweep.may_have_written(each.label):
                # Without the predictions, nothing says what they called the model.
                is_own = is_inside and not sweep.predicted_by and len(models) == 1
                is_own = is_own and each.label.startswith(tuple(models))
            else:
                is_near = is_inside or (level == 1 and not others)
                is_own = mine > theirs or (is_near and mine == theirs)
            if is_own:
                found.own.append(each)
            elif mine >= theirs and (each.by_harness or level <= 1):
                found.doubtful.append(each)
    return found


def _report_folders(log: Log, place: Path, level: int) -> Iterator[Evaluation]:
    for name in _REPORT_FOLDERS:
        if (level == 0 or name != ".") and level <= 1 and log.neighbour(place / name):
            has_reports = any((place / name).glob("*/report.json*"))
            # Reports may yet come to a folder in which there are none.
            if has_reports or name in (".", "logs"):
                yield Evaluation(place / name, "", has_begun=has_reports)
    for run in log.listing(place / "logs" / "run_evaluation"):
        for model in log.listing(run.path):
            if model.path.is_dir():
                yield Evaluation(model.path, f"{model.name}.{run.name}", by_harness=True)


def _results_files(log: Log, place: Path, level: int, found: Found) -> Iterator[Evaluation]:
    for folder in (place / name for name in _RESULTS_FOLDERS):
        if not log.neighbour(folder):
            continue
        for path in log.once(("swe results", folder), partial(_likely, log, folder), watch=False):
            document = side_document(log.neighbour(path))
            label = path.name.rpartition(".json")[0]
            if _lists_instances(lists := _merged(document)):
                by_harness = "empty_patch_ids" in document and "." in label
                yield Evaluation(path, label, by_harness, *statuses_in(lists))
            elif reports := _reports_in(document):
                yield Evaluation(path, label, statuses={}, reports=reports)
            elif not document and level <= 1:
                found.damaged.append(path.name)


def _likely(log: Log, folder: Path) -> list[Path]:
    """Only the start of a file is looked at, since most of those above a sweep are unrelated."""
    return [
        file.path
        for file in files_under(log, folder, depth=0)
        if file.name.endswith(".json")
        and not TRAJECTORY_NAME.search(file.name)
        and (file.name == "results.json" or _SIGNS.search(file.head))
    ]


def _merged(document: Record) -> Record:
    """The earliest results files have their lists once for each repository."""
    parts = [
        part for part in document.values() if isinstance(part, dict) and _lists_instances(part)
    ]
    merged: Record = {}
    for part in parts:
        for key in _LISTS.keys() & part.keys():
            merged.setdefault(key, []).extend(part[key] if isinstance(part[key], list) else ())
    return merged | document


def _lists_instances(document: Record) -> bool:
    return any(isinstance(document.get(key), list) for key in ("resolved_ids", "resolved"))


def _reports_in(document: Record) -> dict[str, Record]:
    return {
        instance: report
        for instance, report in document.items()
        if isinstance(report, dict) and isinstance(report.get("resolved"), bool)
    }


def statuses_in(document: Record) -> tuple[dict[str, str], str | None]:
    statuses = {
        str(instance): status
        for key, status in _LISTS.items()
        if isinstance(document.get(key), list)
        for instance in document[key]
    }
    # The leaderboard's files list no unresolved instances: those are all the rest.
    lists_all = {"generated", "unresolved", "unresolved_ids"} & set(document)
    if not lists_all and isinstance(submitted := document.get("submitted_ids"), list):
        return dict.fromkeys(map(str, submitted), "unresolved") | statuses, None
    return statuses, None if lists_all else "unresolved"
