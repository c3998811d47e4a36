"""The steps that the models of coding runs name in their `Then` headers."""

from collections.abc import Iterator
from contextlib import suppress
from itertools import groupby
from operator import itemgetter
from typing import Any

import orjson

from tracekit._derive.coding.action import table
from tracekit._derive.coding.test_output import plain, report_in
from tracekit._derive.coding.tools import Call, call_actions
from tracekit._derive.coding.workspace import Workspace, working_folder
from tracekit._derive.steps import Rows, step
from tracekit._diffs import file_diffs

_EDIT = (
    "path varchar, form varchar, old_text varchar, new_text varchar, added bigint, removed bigint"
)
_ACTION_COLUMNS = {
    "run_id": "varchar",
    "seq": "bigint",
    "call_seq": "bigint",
    "kind": "varchar",
    "paths": "varchar[]",
    "edits": f"struct({_EDIT})[]",
    "program": "varchar",
    "command": "varchar",
    "failed": "boolean",
    "not_found": "boolean",
    "tests_ran": "boolean",
    "failed_tests": "varchar[]",
}
_PATCH_COLUMNS = {
    "run_id": "varchar",
    "seq": "bigint",
    "path": "varchar",
    "change": "varchar",
    "added": "bigint",
    "removed": "bigint",
    "diff": "varchar",
}


@step(_ACTION_COLUMNS)
def actions(rows: Rows) -> Iterator[dict[str, Any]]:
    for run_id, of_run in groupby(rows, itemgetter(0)):
        calls, openings = [], []
        sandbox: dict[str, Any] = {}
        for _, stated, seq, tool, meaning, known_by, arguments, runs, output, *ending in of_run:
            sandbox = stated or sandbox
            openings.append((arguments or "")[:1000])
            text = plain(_text_in(_parsed(output))) if runs else output or ""
            calls.append(
                Call(seq, tool or "", meaning, known_by, _parsed(arguments), text, *ending)
            )
        files = Workspace(sandbox["folder"] or working_folder(openings, sandbox["patched"] or []))
        starts_afresh = set(sandbox["scaffolds"]) & set(table("arguments")["fresh_shells"])
        done = []
        for call in calls:
            if starts_afresh:
                files.folder = "."
            done += [(call, action) for action in call_actions(call, files)]
        if sandbox["is_coding"] or any(call.known_by in ("name", "arguments") for call, _ in done):
            for seq, (call, action) in enumerate(done, 1):
                row = {name: getattr(action, name) for name in action.__slots__}
                yield row | {"run_id": run_id, "seq": seq, "call_seq": call.seq}


@step(_PATCH_COLUMNS)
def patch_files(rows: Rows) -> Iterator[dict[str, Any]]:
    for run_id, patch in rows:
        # A patch may come to one file twice.
        by_path: dict[str, dict[str, Any]] = {}
        for diff in file_diffs(patch or ""):
            first = {"run_id": run_id, "seq": len(by_path) + 1, "path": diff.path, "diff": ""}
            row = by_path.setdefault(diff.path, first | {"change": diff.change})
            row["diff"] += "\n".join(diff.lines) + "\n"
            for name, sign in (("added", "+"), ("removed", "-")):
                count = diff.count(sign)
                row[name] = None if count is None else count + (row.get(name) or 0)
        yield from by_path.values()


@step({"run_id": "varchar", "tests_ran": "boolean", "failed_tests": "varchar[]"})
def tests_in_output(rows: Rows) -> Iterator[dict[str, Any]]:
    for run_id, output in rows:
        report = report_in(plain(output))
        yield {"run_id": run_id, "tests_ran": report.ran, "failed_tests": report.failed_tests}


def _parsed(text: str | None) -> Any:
    with suppress(orjson.JSONDecodeError):
        return orjson.loads(text or "null")
    return text


def _text_in(result: Any, depth: int = 3) -> str:
    """Scaffolds wrap a program's output in objects and lists of their own."""
    if isinstance(result, dict | list) and depth:
        parts = result.values() if isinstance(result, dict) else result
        return "\n".join(_text_in(part, depth - 1) for part in parts)
    return result if isinstance(result, str) else ""
