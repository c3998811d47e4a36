"""A plain table of side, task and verdict or score. Each row is a run without a transcript."""

import hashlib
import re
from collections.abc import Iterator
from contextlib import suppress

from tracekit.formats import BadRecord, Format, Log, Run, RunBuilder, Usage, side_name
from tracekit.formats._readers.swe.swe_bench import as_rows
from tracekit.formats.fields import (
    Record,
    amount,
    encode,
    is_full_reward,
    objects,
    parse_number,
    parse_verdict,
    word,
)

# The names that a column may have. Of several, the first counts, and the others are labels.
_COLUMNS = {
    "side": (
        "architecture", "side", "agent", "agent_name", "system", "variant", "arm", "method",
        "config", "scaffold", "model", "model_name",
    ),
    "task": (
        "task_id", "task", "task_name", "instance_id", "question_id", "problem_id", "sample_id",
    ),
    "trial": ("trial", "epoch", "attempt", "repeat"),
    "passed": (
        "passed", "pass", "resolved", "is_resolved", "success", "correct", "is_correct", "outcome",
    ),
    "score": ("score", "reward"),
    "input": ("input_tokens", "prompt_tokens"),
    "output": ("output_tokens", "completion_tokens"),
    "cost": ("cost_usd", "cost"),
    "reason": ("reason",),
}  # fmt: skip
# A table with one of these grades runs that are stored otherwise, and so must make none.
_NAMES_A_RUN = {"run_id", "trace_id", "trace_file"}


def _plain(row: Record) -> Record:
    """`taskId` and `Task-ID` are `task_id`."""
    return {
        re.sub(r"(?<=[a-z])(?=[A-Z])|[\s-]+", "_", key.strip()).lower(): value
        for key, value in row.items()
    }


def _columns(row: Record) -> dict[str, str]:
    return {
        meaning: name
        for meaning, names in _COLUMNS.items()
        if (name := next(filter(row.__contains__, names), None))
    }


def _recognises(log: Log) -> bool:
    # A list of objects may be a transcript in a shape that is not known.
    if len(log.first) > 200 or any(map(objects, log.first.values())):
        return False
    row = _plain(log.first)
    found = _columns(row).keys()
    is_graded = not found.isdisjoint(("passed", "score"))
    return is_graded and {"side", "task"} <= found and _NAMES_A_RUN.isdisjoint(row)


def _rows(log: Log) -> Iterator[Record]:
    for record in log.records():
        yield from as_rows(record, log.name) or [_plain(record)]


def _read(log: Log, runs: RunBuilder) -> None:
    # Two tables may well share rows, so a row is named with all of its table.
    table, is_rating = hashlib.sha256(), False
    for row in _rows(log.preview()):
        table.update(encode(row))
        with suppress(ValueError):
            is_rating |= (_number(row, "score") or 0) > 1
    for row in _rows(log):
        columns = _columns(row)
        side, task, trial = (row.get(columns.get(each, "")) for each in ("side", "task", "trial"))
        place = [str(log.path), side, row.get("model"), row.get("dataset"), task, trial]
        identity = place if log.path.is_file() else None
        content = [table.hexdigest(), row]
        with runs.run(str(task or ""), content=content, identity=identity) as run:
            if side in (None, "") or task in (None, ""):
                raise BadRecord("needs both a side and a task")
            run.model, run.dataset = word(row, "model", "model_name"), word(row, "dataset")
            is_agent = columns["side"] in ("agent", "agent_name", "scaffold")
            run.architecture = side_name(run.model if is_agent else None, str(side), {})
            run.task = str(task)
            try:
                _fill(run, row, columns, is_rating)
            except ValueError as problem:
                raise BadRecord(str(problem)) from None


def _fill(run: Run, row: Record, columns: dict[str, str], is_rating: bool) -> None:
    trial, score = _number(row, "trial"), _number(row, "score")
    if trial is not None and not trial.is_integer():
        raise ValueError(f'has "{trial}" as `{columns["trial"]}`. Write a whole number')
    run.trial = None if trial is None else int(trial)
    run.labels = {
        key: value
        for key, value in row.items()
        if key not in (*columns.values(), "model") and not isinstance(value, dict | list)
    }
    run.log_is_missing()
    counts = [amount(row.get(columns.get(each, ""))) for each in ("input", "output")]
    tokens, cost = [None if each is None else int(each) for each in counts], _number(row, "cost")
    if any(tokens) or cost:
        run.totals(Usage(tokens[0], tokens[1], cost_usd=cost))

    stated, reason = row.get(columns.get("passed", "")), word(row, "reason")
    if str(stated).lower() in ("incomplete", "error"):
        run.fault(reason or "The table says that the run did not complete.")
        return
    passed = None if stated == "ungraded" else parse_verdict(stated)
    if "passed" not in columns and score is not None and not is_rating:
        passed = is_full_reward(score)
    if passed is not None or score is not None:
        run.grade(passed, score=score, reason=reason)


def _number(row: Record, meaning: str) -> float | None:
    name = next(filter(row.__contains__, _COLUMNS[meaning]), meaning)
    return parse_number(row.get(name), name)


FORMAT = Format("results", "a table of side, task and verdict or score", _recognises, _read)
