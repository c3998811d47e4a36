"""SWE-bench's own files. They hold no runs: the trajectories beside them read them."""

from tracekit.formats import BadRecord, Format, Log, RunBuilder
from tracekit.formats._readers.swe.evaluations import is_results, statuses_in
from tracekit.formats._readers.swe.verdicts import dataset_of
from tracekit.formats.fields import Record, section


def _recognises(log: Log) -> bool:
    first = log.first
    is_prediction = "model_patch" in (section(first, *first) or first)
    is_report = "patch_exists" in first and "resolved" in first
    return not {"messages", "traj"} & set(first) and (
        is_prediction or is_report or is_results(first) or _is_data_set(log)
    )


def _is_data_set(log: Log) -> bool:
    return {"instance_id", "patch", "problem_statement"} <= log.first.keys()


def _read(log: Log, runs: RunBuilder) -> None:
    if _is_data_set(log):
        log.skip("is a SWE-bench data set. Give it with --tasks, for its reference patches")
        return
    hint = ". To read its verdicts as runs, pass --input-format results" * is_results(log.first)
    log.skip(
        f"holds SWE-bench patches or results, and belongs to no trajectory that was read{hint}"
    )


def as_rows(document: Record, file_name: str) -> list[Record]:
    """A results file as a table. The harness names the file after the model and the run."""
    statuses, unlisted = statuses_in(document)
    if statuses and unlisted:
        raise BadRecord("lists only the resolved instances, so the others are unknown")
    side, outcomes = file_name.removesuffix(".json"), {"resolved": "pass", "error": "error"}
    return [
        {"side": side, "task": task, "dataset": dataset_of(task), "reason": status}
        | {"outcome": outcomes.get(status, "fail")}
        for task, status in statuses.items()
    ]


FORMAT = Format(
    "swe-bench", "SWE-bench results, which grade the trajectories beside them", _recognises, _read
)
