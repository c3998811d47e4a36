"""Each measure of a group of runs, declared once. `report`, `compare` and the pages follow it."""

from collections.abc import Iterable
from typing import Literal, NamedTuple

from tracekit._sql import Row

Unit = Literal["count", "share", "dollars", "seconds", "score"]


class Measure(NamedTuple):
    name: str
    heading: str
    unit: Unit
    # SQL for one run's value, over `runs`. The measure is its mean over the runs that have one.
    # None for a column of the `call_counts` view, whose SQL must work without Python.
    mean_of: str | None = None


# What a run uses, in the order of the tables.
USE = (
    Measure("mean_llm_calls", "model calls", "count"),
    Measure("mean_tool_calls", "tool calls", "count"),
    Measure("tool_error_rate", "tool errors", "share"),
    Measure("mean_tokens", "tokens", "count"),
    Measure("mean_cost_usd", "cost", "dollars"),
    Measure("mean_duration_s", "time", "seconds"),
)
# A harness scores 0 for a run that never had its chance.
SCORE = Measure("mean_score", "score", "score", "if(outcome <> 'incomplete', score, null)")
MEASURES = (*USE, SCORE)
GRADER_ERRORS = ("grader_errors", "pass_rate_without_grader_errors")
USE_NAMES = tuple(measure.name for measure in USE)

_HEADINGS = {measure.name: measure.heading for measure in MEASURES}
_HEADINGS |= {"failure_class": "class", "run_id": "run", "cost_per_pass_usd": "cost a pass"}
_HEADINGS |= {"pass_rate_without_grader_errors": "rate without"}


def heading(column: str) -> str:
    """A run's own figure has the heading of its mean."""
    return _HEADINGS.get(column) or _HEADINGS.get(f"mean_{column}") or column.replace("_", " ")


def pass_cost(groups: Iterable[Row]) -> list[str]:
    """The column for the cost of a pass, if any group has one."""
    return ["cost_per_pass_usd"] * any(row["cost_per_pass_usd"] is not None for row in groups)
