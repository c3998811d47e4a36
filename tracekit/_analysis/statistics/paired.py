"""Two sides across tasks: each shared task gives one difference, and the tasks are the sample."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from statistics import NormalDist, fmean

from tracekit._analysis.statistics import student

ALPHA = 0.05
POWER = 0.8
# Fewer tasks say too little about other tasks. _group_figures.sql has the same bar.
LEAST_TASKS = 5

# Passed and failed trials of one side, then of the other.
Counts = tuple[int, int, int, int]


@dataclass(frozen=True)
class Paired:
    """A mean difference. With one task it has no test and no interval."""

    difference: float | None = None
    p_value: float | None = None
    low: float | None = None
    high: float | None = None


def t_test(differences: Sequence[float], alpha: float = ALPHA) -> Paired:
    size = len(differences)
    if size < 2:
        return Paired(*differences)
    mean, variance = _moments(differences)
    if not variance:
        # With no spread there is no t. This is the chance that all signs agree.
        return Paired(mean, 2.0 ** (1 - size) if mean else 1.0)
    error = math.sqrt(variance / size)
    margin = student.critical_value(alpha, size - 1) * error
    return Paired(mean, student.two_sided_p(mean / error, size - 1), mean - margin, mean + margin)


def rate_test(strata: Sequence[Counts], alpha: float = ALPHA) -> Paired:
    return share_test(_gaps(strata), alpha)


def share_test(differences: Sequence[float], alpha: float = ALPHA) -> Paired:
    """The t test on shares, such as pass rates, whose differences lie between -1 and 1."""
    test = t_test(differences, alpha)
    gap, low, high = test.difference, test.low, test.high
    if gap is None or test.p_value is None:
        return test
    if low is None or high is None:
        # Every task showed the same gap. Up to this share of all tasks could still show any other.
        unseen = 1 - (alpha / 2) ** (1 / len(differences))
        low, high = gap - unseen * (1 + gap), gap + unseen * (1 - gap)
    return Paired(gap, test.p_value, max(low, -1.0), min(high, 1.0))


def task_rates(strata: Sequence[Counts]) -> tuple[float, float]:
    """Each side's pass rate, with every task counting the same."""
    return (
        fmean(passed / (passed + failed) for passed, failed, _, _ in strata),
        fmean(passed / (passed + failed) for _, _, passed, failed in strata),
    )


def tasks_needed(strata: Sequence[Counts], alpha: float = ALPHA) -> int | None:
    """Tasks, at today's trials each, that give the t test its power. This is Guenther's formula."""
    gap, variance = _moments(_gaps(strata))
    if not gap:
        return None
    reach, allowance = _power_terms(alpha)
    if not variance:
        return max(LEAST_TASKS, math.ceil(1 - math.log2(alpha)))
    return max(LEAST_TASKS, math.ceil(reach * variance / gap**2 + allowance))


def trials_a_task_needed(strata: Sequence[Counts], alpha: float = ALPHA) -> int | None:
    """Trials of each of today's tasks that would do the same. More trials remove only the chance
    within a task, so it is None if the tasks themselves disagree too much. Without repeated
    trials on both sides the two cannot be told apart, and it is None too."""
    gap, variance = _moments(_gaps(strata))
    sides = [[counts[:2] for counts in strata], [counts[2:] for counts in strata]]
    if not gap or not all(any(sum(tally) > 1 for tally in side) for side in sides):
        return None
    one_trial = chance = 0.0
    for side in sides:
        # A task with one trial is taken to vary like those with more.
        seen = [p * f / ((p + f) * (p + f - 1)) if p + f > 1 else None for p, f in side]
        usual = fmean(each for each in seen if each is not None)
        one_trial += usual
        chance += fmean(
            (usual if each is None else each) / sum(tally)
            for each, tally in zip(seen, side, strict=True)
        )
    reach, allowance = _power_terms(alpha)
    room = gap**2 * (len(strata) - allowance) / reach - max(0.0, variance - chance)
    return math.ceil(one_trial / room) if room > 0 and one_trial else None


def _gaps(strata: Sequence[Counts]) -> list[float]:
    return [a / (a + not_a) - b / (b + not_b) for a, not_a, b, not_b in strata]


def _moments(values: Sequence[float]) -> tuple[float, float]:
    """The mean and the sample variance, with what is only rounding taken for zero."""
    mean, rounding = fmean(values), 1e-12 * max(map(abs, values))
    variance = math.fsum((value - mean) ** 2 for value in values) / (len(values) - 1)
    return mean if abs(mean) > rounding else 0.0, variance if variance > rounding**2 else 0.0


def _power_terms(alpha: float) -> tuple[float, float]:
    z_alpha, z_power = NormalDist().inv_cdf(1 - alpha / 2), NormalDist().inv_cdf(POWER)
    return (z_alpha + z_power) ** 2, z_alpha**2 / 2
