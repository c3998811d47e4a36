"""Writes a store's runs as a data set: transcripts to fine-tune on, or tasks to test with."""

import json
from collections.abc import Callable, Iterator
from itertools import groupby
from operator import itemgetter
from typing import NamedTuple
from uuid import uuid4

from tracekit._analysis.selection import qualified_task
from tracekit._export.folder import LocalFolder, cannot_write
from tracekit._sql import Connection, Row, queries, scalar
from tracekit.errors import TracekitError
from tracekit.formats.fields import starts_as_error

_ROWS_A_FETCH = 256


class DataSet(NamedTuple):
    file: str
    # What one line is.
    unit: str
    # The lines. What they leave out is added to the list.
    lines: Callable[[Connection, list[str]], Iterator[Row]]


def write_data_set(
    connection: Connection, folder: LocalFolder, data_set: DataSet, left_out: list[str]
) -> int:
    """Returns the number of lines. An earlier file stays whole until the new one is ready."""
    try:
        folder.path.mkdir(parents=True, exist_ok=True)
        ours = {each.file for each in DATA_SETS.values()}
        if others := [
            name for name in folder.entries("") or [] if name[0] != "." and name not in ours
        ]:
            raise TracekitError(
                f"{folder} holds {min(others)}, and is not an earlier data set. "
                "Name a new or empty folder. Nothing was changed."
            )
        count, draft = 0, f".tracekit-{uuid4().hex}"
        try:
            with (folder.path / draft).open("xb") as file:
                for line in data_set.lines(connection, left_out):
                    file.write(json.dumps(line, ensure_ascii=False).encode() + b"\n")
                    count += 1
            folder.move(draft, data_set.file)
        finally:
            folder.remove(draft)
    except OSError as problem:
        raise cannot_write(folder, problem.strerror) from None
    return count


def _transcripts(connection: Connection, left_out: list[str]) -> Iterator[Row]:
    runs, calls = (
        scalar(connection, f"select count(*) from {of}") for of in ("runs", "tool_calls")
    )
    for _, rows in groupby(_rows(connection, "export/chat_messages"), itemgetter("run_id")):
        messages = list(map(_message, rows))
        runs, calls = runs - 1, calls - sum(len(each.get("tool_calls", ())) for each in messages)
        yield {"messages": messages}
    if runs:
        left_out.append(f"Runs left out, since they hold no reply of a model: {runs:,}.")
    if calls:
        left_out.append(f"Tool calls left out, since no reply asked for them: {calls:,}.")


def _message(row: Row) -> Row:
    content = row["content"]
    if row["failed"] and not starts_as_error(content):
        # The format has no field for a failure.
        content = f"Error: {content}"
    more = {name: row[name] for name in ("tool_calls", "tool_call_id") if row[name]}
    return {"role": row["role"], "content": content if more else content or "", **more}


def _samples(connection: Connection, left_out: list[str]) -> Iterator[Row]:
    without_prompt = 0
    for row in _rows(connection, "export/task_samples"):
        if not row["input"]:
            without_prompt += 1
            continue
        reference, spec = (json.loads(row[name] or "{}") for name in ("reference", "spec"))
        known = {name: row[name] for name in ("dataset", "tags", "notes", "run_ids")}
        known |= {"reference": reference, "spec": spec}
        yield {
            "id": qualified_task(row["dataset"] if row["needs_dataset"] else None, row["task"]),
            "input": row["input"],
            "target": reference.get("target") or reference.get("outputs") or "",
            "metadata": {name: value for name, value in known.items() if value},
        }
    if without_prompt:
        left_out.append(f"Tasks left out, since their runs hold no prompt: {without_prompt:,}.")


def _rows(connection: Connection, query: str) -> Iterator[Row]:
    found = connection.execute(queries.text(query))
    names = [name for name, *_ in found.description]
    while rows := found.fetchmany(_ROWS_A_FETCH):
        yield from (dict(zip(names, row, strict=True)) for row in rows)


DATA_SETS = {
    "chat": DataSet("chat.jsonl", "transcript", _transcripts),
    "inspect": DataSet("tasks.jsonl", "task", _samples),
}
