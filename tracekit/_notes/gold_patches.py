"""A SWE-bench data set file, for the files that each task's reference patch changes."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

import duckdb

from tracekit._diffs import file_diffs
from tracekit._notes.note import Note
from tracekit._sql import cause_of, connect
from tracekit.errors import TracekitError
from tracekit.formats import BadRecord, Log
from tracekit.formats._internal import Reading, Reject

_SUFFIXES = {".json", ".jsonl", ".ndjson", ".parquet"}
# The second is Multi-SWE-bench's.
_PATCH_FIELDS = ("patch", "fix_patch")


def is_data_set(path: Path) -> bool:
    return bool(_SUFFIXES.intersection(suffix.lower() for suffix in path.suffixes[-2:]))


def files_in(patch: str) -> list[str]:
    return list(dict.fromkeys(diff.path for diff in file_diffs(patch)))


def read_gold_patches(path: Path) -> tuple[list[Note], list[Reject]]:
    notes: list[Note] = []
    faults: list[Any] = []
    try:
        for line, record in _instances(path, Reading(emit=faults.append)):
            task = record.get("instance_id")
            patch = next(filter(None, map(record.get, _PATCH_FIELDS)), None)
            if task is not None and isinstance(patch, str) and (files := files_in(patch)):
                notes.append(Note("task", {"gold_files": files}, subject=str(task), line=line))
            else:
                faults.append(Reject(line, "has no `instance_id` with a diff as its `patch`"))
    except (OSError, BadRecord, duckdb.Error) as problem:
        cause = getattr(problem, "strerror", None) or cause_of(problem)
        raise TracekitError(f"Cannot read {path}: {cause}.") from None
    if not notes:
        raise TracekitError(
            f"{path} has no record with an `instance_id` and a diff as its `patch`. "
            "--tasks takes task specs in TOML, or a SWE-bench data set."
        )
    return notes, [fault for fault in faults if isinstance(fault, Reject)]


def _instances(path: Path, reading: Reading) -> Iterator[tuple[int | None, dict[str, Any]]]:
    if path.suffix.lower() != ".parquet":
        log = Log(str(path), reading)
        for record in log.records():
            # One object may hold all the instances, by id.
            by_id = [each for each in record.values() if isinstance(each, dict)]
            for instance in [record] if "instance_id" in record else by_id or [record]:
                yield log.line, instance
        return
    with connect() as connection:
        query = "select columns('^(instance_id|patch|fix_patch)$') from read_parquet(?)"
        names = [name for name, *_ in connection.execute(query, [str(path)]).description]
        while rows := connection.fetchmany(256):
            yield from ((None, dict(zip(names, row, strict=True))) for row in rows)
