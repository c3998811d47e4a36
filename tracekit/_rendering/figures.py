"""How each kind of figure is written for people. JSON and CSV keep them unrounded."""

import json
from collections.abc import Callable
from datetime import datetime
from typing import Any

from tracekit._analysis.columns import MEASURES, Unit

UNKNOWN = "–"  # noqa: RUF001
# Two units, the seconds in the smaller, and how many of it make the larger.
_SPANS_OF_TIME = (("min", "s", 1, 60), ("h", "min", 60, 60), ("d", "h", 3600, 24))


def percent(rate: float) -> str:
    # Rounding must not turn "nearly all" into "all", or "a few" into "none".
    if 0.995 <= abs(rate) < 1 or 0 < abs(rate) <= 0.005:
        return ">99%" if rate > 0.5 else "<1%" if rate > 0 else f"{rate:.1%}"
    return f"{rate:.0%}"


def interval(low: float | None, high: float | None) -> str:
    return UNKNOWN if low is None or high is None else f"{percent(low)[:-1]}–{percent(high)}"  # noqa: RUF001


def score(value: float) -> str:
    return f"{value:,.3f}" if abs(value) < 10 else mean(value)


def seconds(value: float) -> str:
    """As people write it: 80 ms, 4.2 s, 3 min 5 s, 1 h 10 min, 2 d 3 h."""
    if value < 59.95:
        return f"{value * 1000:.0f} ms" if value < 0.9995 else f"{value:.1f} s"
    large, small, size, ratio = _SPANS_OF_TIME[(value >= 3599.5) + (value >= 86_370)]
    whole, part = divmod(round(value / size), ratio)
    return f"{whole:,} {large}" + f" {part} {small}" * bool(part)


def dollars(value: float) -> str:
    if 0 < value < 0.00005:
        return "<$0.0001"
    return f"${value:,.2f}" if value >= 1 else f"${value:.4f}"


def mean(value: float) -> str:
    return f"{value:,.1f}"


def p_value(value: float) -> str:
    return "<0.001" if value < 0.001 else f"{value:.3f}"


def squeeze(name: str, width: int) -> str:
    """Leaves out the middle of a long name, since names of one family differ at their ends."""
    return name if len(name) <= width else f"{name[: width // 2]}…{name[-(width // 2 - 1) :]}"


def plural(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


_UNITS: dict[Unit, Callable[[Any], str]] = {
    "count": mean,
    "share": "{:.1%}".format,
    "dollars": dollars,
    "seconds": seconds,
    "score": score,
}
# The first entry with a part of a column's name says how to write it.
_BY_NAME: list[tuple[tuple[str, ...], Callable[[Any], str]]] = [
    *(((measure.name,), _UNITS[measure.unit]) for measure in MEASURES),
    (("pass_hat_k", "pass_at_k"), "{:.3f}".format),
    (("score_difference", "task_se"), score),
    (("cost_difference",), "{:+.4f}".format),
    (("_rate", "ci_low", "ci_high"), percent),
    (("difference",), lambda value: f"{value * 100:+.0f} pt"),
    (("cost_usd", "cost_per_pass_usd"), dollars),
    (("duration_s", "start_s", "active_s", "critical_s", "median_s", "p95_s", "seconds"), seconds),
    (("p_value", "p_holm", "p_adjusted"), p_value),
    (("mean_",), mean),
]


def figure(column: str, value: Any) -> str:
    """A value of one of tracekit's own columns, rounded to suit it."""
    if isinstance(value, float):
        for parts, write in _BY_NAME:
            if any(part in column for part in parts):
                return write(value)
    if type(value) is int and column not in ("trial", "seq"):
        return f"{value:,}"
    return UNKNOWN if value is None else plain(value)


def known_part(column: str, value: float | None, lacking: int) -> str:
    """A sum that leaves something out is only a lower bound."""
    return "≥" * bool(lacking and value is not None) + figure(column, value)


def plain(value: Any) -> str:
    """A value of any column, in full."""
    if value is None:
        return "NULL"
    if isinstance(value, bool):
        return str(value).lower()
    if isinstance(value, datetime):
        return value.isoformat()
    if isinstance(value, dict | list | tuple):
        return json.dumps(value, ensure_ascii=False, default=plain)
    return str(value)
