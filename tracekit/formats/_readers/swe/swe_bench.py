"""SWE-bench's own files. They hold no runs: the trajectories beside them read them."""

from tracekit.formats import Format, Log, RunBuilder
from tracekit.formats._readers.swe.evaluations import is_results
from tracekit.formats.fields import section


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
    log.skip("holds SWE-bench patches or results, and belongs to no trajectory that was read")


FORMAT = Format(
    "swe-bench", "SWE-bench results, which grade the trajectories beside them", _recognises, _read
)
