"""The words and figures of `health`, which the terminal, the gate and the pages share."""

from collections.abc import Callable, Iterator, Sequence
from typing import TYPE_CHECKING

from tracekit._rendering.figures import UNKNOWN, dollars, known_part, mean, percent, plural, seconds
from tracekit._sql import Row

if TYPE_CHECKING:
    from tracekit._analysis.health.summary import Health

_MEANS: dict[str, Callable[[float], str]] = {
    "cost": dollars,
    "tokens": "{:,.0f}".format,
    "active_time": seconds,
    "duration": seconds,
    "incidents": mean,
}
NO_GRADES_NEEDED = "`tracekit health` says what goes wrong and what it costs, with no grades."
STEP_KINDS = {"llm": "model", "tool": "tool", "span": "span"}


def incident_cost(row: Row) -> str:
    return known_part("cost_usd", row["cost_usd"], row["unpriced_events"])


def total_cost(row: Row) -> str:
    return known_part("cost_usd", row["cost_usd"], row["unpriced_runs"])


def compared_value(row: Row, column: str) -> str:
    """`value` or `against_value` of a row of `--against`."""
    return (_MEANS[row["kind"]] if row["is_mean"] else percent)(row[column])


def change_interval(row: Row) -> str:
    if row["ci_low"] is None:
        return UNKNOWN
    if not row["is_mean"]:
        return f"{row['ci_low'] * 100:+.0f} to {row['ci_high'] * 100:+.0f} pt"
    ends = (row["ci_low"], row["ci_high"])
    return " to ".join("-+"[end >= 0] + _MEANS[row["kind"]](abs(end)) for end in ends)


def incident_notes(groups: Sequence[Row]) -> Iterator[str]:
    if len({row["kind"] for row in groups if row["cost_usd"]} - {"cache_miss"}) > 1:
        yield "Groups can overlap in dollars and time: a loop of failing calls counts in both."


def left_out(found: "Health") -> Iterator[str]:
    """What the figures do not cover, and how they could be misread."""
    total, kinds = found.total, {row["kind"] for row in found.incidents}

    def some(count: int) -> str:
        return f"{count:,} of {plural(total['runs'], 'run')}"

    yield from incident_notes(found.incidents)
    if "declined" in kinds:
        yield "A tool's time can include the wait for a person to allow the call."
    if count := total["unpriced_runs"]:
        yield f"Dollars leave out the unpriced calls of {some(count)}; `report` says why."
    if count := total["untimed_runs"]:
        yield f"No call is timed in {some(count)}."
