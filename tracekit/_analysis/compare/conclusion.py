"""A comparison in plain sentences, for the terminal, the gate and the overview page alike."""

import math
from collections.abc import Sequence

from tracekit._analysis.statistics.paired import LEAST_TASKS
from tracekit._sql import Row


def has_enough_tasks(overall: Row) -> bool:
    return bool(overall["tasks"] >= LEAST_TASKS)


def leading_rates(overall: Row) -> tuple[float, float]:
    """The two rates of the answer that comes first."""
    rate = "task_rate" if has_enough_tasks(overall) else "pass_rate"
    return overall[f"{rate}_a"], overall[f"{rate}_b"]


def percents(*rates: float, places: int = 0) -> list[str]:
    """With as many decimals as keep different rates apart, from each other and from 0 and 1."""
    values = {round(rate, 9) for rate in (*rates, 0.0, 1.0)}
    needed = places
    while len({f"{value:.{needed}%}" for value in values}) < len(values):
        needed += 1
    return [f"{round(rate, 9):.{needed if 0 < rate < 1 else places}%}" for rate in rates]


def p_is(value: float) -> str:
    # Rounding must not carry it across the bar of 0.05.
    digits = 4 if f"{value:.2g}" == "0.05" else 2
    return "p < 0.001" if value < 0.001 else f"p = {value:.{digits}g}"


def points(gap: float) -> str:
    return f"{100 * gap:+.{1 if 0 < abs(gap) < 0.01 else 0}f}"


def gap_interval(overall: Row) -> str:
    return f"{points(overall['difference_low'])} to {points(overall['difference_high'])} points"


def conclusion(rows: Sequence[Row], a: str, b: str) -> str:
    """From the rows of `compare`. With enough tasks it opens with the answer across them."""
    overall = rows[-1]
    if not overall["tasks"] and overall["score_difference"] is not None:
        return f"{a} and {b} share no task with verdicts, so only their scores can be compared."
    if not has_enough_tasks(overall):
        return on_these_tasks(rows, a, b) + _too_few_tasks(overall)
    text = across_tasks(overall, a, b)
    if overall["task_verdict"] == "inconclusive":
        if overall["verdict"] != "inconclusive":
            exact = p_is(overall["p_value"])
            text += f" On these very tasks, {a} is {overall['verdict']} ({exact})."
        text += f" {what_would_settle_it(overall)}"
    return (text.rstrip() + _single_tasks(rows, a)).rstrip()


def across_tasks(overall: Row, a: str, b: str) -> str:
    rate_a, rate_b = percents(*leading_rates(overall))
    rates = f"both pass {rate_a}" if rate_a == rate_b else f"{rate_a} against {rate_b}"
    claim = f"{a} is {overall['task_verdict']} than {b}"
    if overall["task_verdict"] == "inconclusive":
        claim = f"the trials do not show that {a} and {b} differ"
    return (
        f"Across {overall['tasks']:,} tasks, {claim}: {rates} ({p_is(overall['task_p_value'])}). "
        f"On tasks like these, the gap is {gap_interval(overall)} (95% interval)."
    )


def on_these_tasks(rows: Sequence[Row], a: str, b: str) -> str:
    overall = rows[-1]
    if overall["p_value"] is None:
        return f"{a} and {b} have no task on which both were graded, so they cannot be compared."
    rate_a, rate_b = percents(overall["pass_rate_a"], overall["pass_rate_b"])
    figures = f"{rate_a} against {rate_b} ({p_is(overall['p_value'])})"
    if overall["verdict"] != "inconclusive":
        text = f"{a} is {overall['verdict']} than {b}: {figures}."
    elif overall["trials_needed"] is None:
        text = f"The trials do not tell {a} from {b}: both pass {rate_a}."
    else:
        text = f"The trials do not show that {a} and {b} differ: {figures}."
        if overall["trials_needed"] > fewer_trials(overall):
            text += f" A gap of that size takes about {overall['trials_needed']:,} trials a side."
    return text + _single_tasks(rows, a)


def fewer_trials(overall: Row) -> int:
    return int(min(overall[f"passed_{side}"] + overall[f"failed_{side}"] for side in "ab"))


def what_would_settle_it(overall: Row) -> str:
    """For an answer across tasks that is inconclusive. Empty if there is no gap to show."""
    tasks, trials = overall["tasks_needed"], overall["trials_a_task_needed"]
    if tasks is None:
        return ""
    if overall["verdict"] == "inconclusive" and tasks <= overall["tasks"]:
        return "The tasks agree, but the exact test does not yet: more trials would settle it."
    text = f"A gap of that size takes about {max(tasks, overall['tasks'] + 1):,} tasks to show"
    if fewer_trials(overall) == overall["tasks"]:
        return f"{text}. With one trial a task, it is unknown whether more trials would do."
    if trials is None:
        return f"{text}; more trials of these tasks would not do."
    today = math.ceil(fewer_trials(overall) / overall["tasks"])
    return f"{text}, or about {max(trials, today + 1):,} trials of each of these."


def _too_few_tasks(overall: Row) -> str:
    if overall["verdict"] == "inconclusive":
        return ""
    these = "this one task" if overall["tasks"] == 1 else f"these {overall['tasks']} tasks"
    return f" That holds for {these}; it takes {LEAST_TASKS} or more to speak for others."


def _single_tasks(rows: Sequence[Row], a: str) -> str:
    *tasks, overall = rows
    text = ""
    for verdict in ("better", "worse"):
        names = [row["task"] for row in tasks if row["verdict"] == verdict != overall["verdict"]]
        if names:
            more = f" and {len(names) - 3} more" if names[3:] else ""
            listed = ", ".join(f"task {name}" if name.isdigit() else name for name in names[:3])
            text += f" On {listed}{more}, {a} is {verdict}."
    return text
