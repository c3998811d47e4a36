"""What a coding run did: its edits, the files that it changed, and its actions over time."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from tracekit._analysis.run_ids import OF_RUNS, rows_by_run
from tracekit._diffs import file_diffs
from tracekit._sql import Connection, Row, queries


@dataclass(frozen=True)
class Edit:
    """As in the `edits` view."""

    path: str
    form: str
    old_text: str | None
    new_text: str | None


@dataclass(frozen=True)
class Work:
    # The columns of queries/show/actions.sql, changed_files.sql and the `edits` view.
    actions: list[Row]
    files: list[Row]
    edits: list[Row]


def work_by_run(connection: Connection, run_ids: Sequence[str]) -> dict[str, Work]:
    actions = rows_by_run(connection, queries.text("show/actions"), run_ids)
    files = rows_by_run(connection, queries.text("show/changed_files"), run_ids)
    edits = rows_by_run(connection, f"from edits {OF_RUNS} order by seq", run_ids)
    return {run_id: Work(actions[run_id], files[run_id], edits[run_id]) for run_id in run_ids}


def split_edits(arguments: Any, edits: Sequence[Edit]) -> tuple[Any, list[Edit]]:
    """A call as it is read: its other arguments, and the edits that are drawn below them.

    An argument that is an edit's text gives way to that edit. A command stays whole, and already
    shows a file that it writes, or a patch, as well as they can be shown.
    """
    if not edits:
        return arguments, []
    given = set(_texts_in(arguments))
    is_patch = any(map(file_diffs, given))
    own = [edit for edit in edits if edit.new_text in given]
    drawn = own or [
        edit for edit in edits if edit.form != "write" and edit.old_text and not is_patch
    ]
    return _without(arguments, {text for edit in own for text in _sides(edit)}), drawn


def _sides(edit: Edit) -> tuple[str | None, ...]:
    return (edit.new_text,) if edit.form == "write" else (edit.old_text, edit.new_text)


def _texts_in(value: Any) -> list[str]:
    if isinstance(value, dict | list):
        parts = value.values() if isinstance(value, dict) else value
        return [text for part in parts for text in _texts_in(part)]
    return [value] if isinstance(value, str) else []


def _without(value: Any, texts: set[str | None]) -> Any:
    """Null where nothing is left."""
    if isinstance(value, str):
        return None if value in texts else value
    if not (value and isinstance(value, dict | list)):
        return value
    parts = value.items() if isinstance(value, dict) else enumerate(value)
    kept = {
        key: rest
        for key, part in parts
        if (rest := _without(part, texts)) is not None or part is None
    }
    return (kept if isinstance(value, dict) else list(kept.values())) or None
