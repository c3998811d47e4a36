"""Grades files and --label: verdicts and labels for runs, from outside their traces."""

import io
import json
import math
import os
import re
from collections.abc import Collection, Iterator, Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

from tracekit._notes.note import Note, read_text
from tracekit.errors import TracekitError, require_utf8
from tracekit.formats._internal import (
    Block,
    BrokenQuotes,
    Reject,
    possible_headers,
    read_records,
    rows_under,
)
from tracekit.formats.fields import (
    NO_VALUE,
    Record,
    parse_number,
    parse_record,
    parse_verdict,
    section,
)

_KEYS = ("run_id", "trace_file")
_TEXTS = ("failure_class", "reason", "task", "architecture")
_FIELDS = (*_KEYS, "passed", "score", "trial", *_TEXTS)
_FIELD_BY_LETTERS = {field.replace("_", ""): field for field in _FIELDS} | {
    "failurecategory": "failure_class",
    "traceid": "run_id",
    "pass": "passed",
}
# What a sweep's summary.json says of the process, not of the run. Its `success` is no verdict.
_SWEEP_BOOKKEEPING = ("success", "started_at", "stderr_snippet")
# What names a run in a table that has none of `_KEYS`, and what can narrow that.
_TASK_KEYS = ("task", "trial")
_NARROWING = ("architecture", "model", "dataset")
# Labels that fill the column of `runs` with the same name.
_FILLING_COLUMNS = ("model", "dataset", "framework", "simulated")


class NotGrades(TracekitError):
    """The file has no column that names a run."""


def read_grades(path: Path) -> tuple[list[Note], list[Reject]]:
    return parse_grades(read_text(path), path)


def parse_grades(text: str, path: Path) -> tuple[list[Note], list[Reject]]:
    notes, rejects, names_runs = [], [], False
    for line, row in table_rows(text, path):
        try:
            if not isinstance(row, dict):
                raise ValueError(row)
            fields = {_field(key): value for key, value in row.items()}
            names_runs |= _names_runs(fields)
            notes.append(_grade(fields, line))
        except ValueError as problem:
            rejects.append(Reject(line, str(problem), json.dumps(row, default=str)))
    if not names_runs and (rejects or not text.strip()):
        raise _not_grades(path)
    return _located(notes, path.parent), rejects


def table_rows(text: str, path: Path) -> Iterator[tuple[int | None, Record | str]]:
    """Each line of a CSV or JSON table that names runs, with its row or with what is wrong."""
    return _json_rows(text) if text.lstrip().startswith(("{", "[")) else _csv_rows(text, path)


def label_body(labels: Mapping[str, Any]) -> Record:
    for key, value in labels.items():
        require_utf8(f"{key}={value}")
    try:
        return _body(dict(labels))
    except ValueError as problem:
        raise TracekitError(f"--label {problem}.") from None


def _not_grades(path: Path) -> NotGrades:
    return NotGrades(
        f"{path} is not a grades file: it has no `run_id` or `trace_file` column, "
        "nor both `task` and `trial`."
    )


def _names_runs(fields: Collection[str]) -> bool:
    return any(key in fields for key in _KEYS) or all(key in fields for key in _TASK_KEYS)


def _field(column: str) -> str:
    return _FIELD_BY_LETTERS.get(re.sub(r"[\W_]", "", column.lower()), column.strip())


def _json_rows(text: str) -> Iterator[tuple[int | None, Record | str]]:
    for item in read_records(iter([io.StringIO(text, newline=None).read()])):
        if not isinstance(item, Block):
            yield item.line, "is cut off, or is not valid JSON"
            continue
        for line, raw in item:
            record = parse_record(raw)
            if isinstance(record, dict) and isinstance(record.get("runs"), list):
                yield from enumerate(map(_sweep_row, record["runs"]), start=1)
            elif raw.strip():
                yield line, _flat(record)


def _flat(row: Any) -> Record | str:
    if not isinstance(row, dict):
        return "is not a valid JSON object"
    merged = section(row, "labels") | row | section(row, "grade")
    return {key: value for key, value in merged.items() if not isinstance(value, dict | list)}


def _sweep_row(run: Any) -> Record | str:
    row = _flat(run)
    if isinstance(row, str):
        return row
    return {key: value for key, value in row.items() if key not in _SWEEP_BOOKKEEPING}


def _csv_rows(text: str, path: Path) -> Iterator[tuple[int | None, Record | str]]:
    """The header is the first row that names a key, and whatever splits it is the separator."""
    lines = io.StringIO(text, newline=None).readlines()
    headers = (each for each in possible_headers(lines) if _names_runs(_fields(each.columns)))
    if (header := next(headers, None)) is None:
        raise _not_grades(path)
    fields = _fields(header.columns)
    if repeated := [field for field in fields if field and fields.count(field) > 1]:
        raise TracekitError(f"{path}:{header.line}: two columns mean `{repeated[0]}`. Remove one.")
    try:
        for row in rows_under(header, lines):
            if isinstance(row, Reject):
                yield row.line, f"{row.reason}: {row.raw}"
            elif _fields(row[1]) != fields and not row[1][0].startswith("#"):
                cells = zip(fields, row[1], strict=False)
                yield row[0], {field: cell for field, cell in cells if field}
    except BrokenQuotes as problem:
        raise TracekitError(f"{path}:{problem.line}: {problem}.") from None


def _fields(columns: list[str]) -> list[str]:
    return list(map(_field, columns))


def _grade(row: Record, line: int | None) -> Note:
    if not any(key in row for key in _KEYS) and _names_runs(row):
        return _grade_by_task(_body(row), line)
    run_id, trace_file = (_text(row.pop(key, None)) for key in _KEYS)
    if not run_id and not trace_file:
        raise ValueError("names no run. Give it a `run_id` or a `trace_file`")
    # Trace ids are stored in lower case, whatever case their producer used.
    if run_id and re.fullmatch(r"[0-9A-F]{32}", run_id):
        run_id = run_id.lower()
    return Note("grade", _body(row), run_id, None if run_id else trace_file, line)


def _grade_by_task(body: Record, line: int | None) -> Note:
    """Its `run_id` is the key in words, until an ingest pins that to a run."""
    if not all(key in body for key in _TASK_KEYS):
        raise ValueError("names no run. Give it both a `task` and a `trial`")
    given = body.get("labels", {}) | body
    key = {name: given[name] for name in (*_TASK_KEYS, *_NARROWING) if name in given}
    words = ", ".join(f"{name} {value}" for name, value in key.items())
    return Note("grade", body | {"key": key}, words, None, line)


def _body(row: Record) -> Record:
    trial = parse_number(row.get("trial"), "trial")
    if trial is not None and not (trial.is_integer() and abs(trial) < 2**53):
        raise ValueError(f'has "{row["trial"]}" as `trial`. Write a whole number')
    body = {field: _text(row.get(field)) for field in _TEXTS} | {
        "passed": parse_verdict(row.get("passed")),
        "score": parse_number(row.get("score"), "score"),
        "trial": None if trial is None else int(trial),
        "labels": _labels(row) or None,
    }
    if str(body["failure_class"]).lower() in NO_VALUE:
        body["failure_class"] = None
    return {key: value for key, value in body.items() if value is not None}


def _labels(row: Record) -> Record:
    """Names that differ only in letter case are one label."""
    labels: Record = {}
    spellings = {name: name for name in _FILLING_COLUMNS}
    for key, value in row.items():
        if key not in _FIELDS and _text(value):
            name = spellings.setdefault(key.lower(), key)
            if labels.setdefault(name, value) != value:
                raise ValueError(f"gives two values for the label `{name}`. Keep one")
    return labels


def _text(value: Any) -> str | None:
    if isinstance(value, float):
        value = None if math.isnan(value) else int(value) if value.is_integer() else value
    return None if value is None else str(value).strip() or None


def _located(notes: list[Note], folder: Path) -> list[Note]:
    """Trace files as full paths if the grades file can see them, else by name alone.

    Two sweeps often use the same names, so one that finds any of its traces keeps to its own.
    """
    folder = folder.resolve()
    written = {
        note.subject: Path(note.subject.replace("\\", "/")) for note in notes if note.subject
    }
    found = {}
    for subject, path in written.items():
        places = (folder / path, folder / path.name, path.absolute())
        for place in places:
            if os.path.isfile(place) or os.path.isfile(f"{place}.gz"):  # noqa: PTH113 (never raises)
                found[subject] = place.parent.resolve() / place.name
                break

    def locate(subject: str) -> str:
        path = written[subject]
        place = found.get(subject, os.path.normpath(folder / path)) if found else path.name
        return re.sub(r"(?i)\.gz$", "", str(place))

    return [replace(note, subject=locate(note.subject)) if note.subject else note for note in notes]
