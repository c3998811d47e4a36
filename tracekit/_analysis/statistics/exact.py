"""Exact tests and sample sizes for two pass rates. Tests hold them against SciPy."""

import math
from collections.abc import Iterable, Sequence
from functools import cache, lru_cache
from statistics import NormalDist, fmean

from tracekit._analysis.statistics.paired import ALPHA, POWER, Counts

# Above this many trials a side the saw-tooth is slight, and a formula takes over.
EXACT_UP_TO = 1000


def exact_p_value(strata: Iterable[Counts]) -> float:
    """Two-sided, given each stratum's margins. With one stratum this is Fisher's exact test."""
    from tracekit._analysis.statistics.discrete import stratified_p_value

    return stratified_p_value(strata)


@lru_cache(maxsize=4096)
def fisher_p_value(counts: Counts) -> float:
    """Most tasks of a benchmark repeat a few small tables."""
    return exact_p_value([counts])


def holm(p_values: Sequence[float]) -> list[float]:
    adjusted, highest = [1.0] * len(p_values), 0.0
    for rank, place in enumerate(sorted(range(len(p_values)), key=p_values.__getitem__)):
        highest = max(highest, min(1.0, (len(p_values) - rank) * p_values[place]))
        adjusted[place] = highest
    return adjusted


def weighted_rates(strata: Sequence[Counts]) -> tuple[float, float]:
    """Both sides' rates under the same Mantel-Haenszel weights, so that they can be subtracted."""
    sizes = [(a + not_a, b + not_b) for a, not_a, b, not_b in strata]
    weights = [size_a * size_b / (size_a + size_b) for size_a, size_b in sizes]
    return (
        fmean([a / (a + not_a) for a, not_a, _, _ in strata], weights),
        fmean([b / (b + not_b) for _, _, b, not_b in strata], weights),
    )


@cache
def trials_needed(rate_a: float, rate_b: float) -> int | None:
    """Trials a side from which on Fisher's test keeps its power. None for equal rates."""
    from tracekit._analysis.statistics.discrete import fisher_power

    low, high = sorted((rate_a, rate_b))
    if math.isclose(low, high, abs_tol=1e-12):
        return None
    estimate = _fleiss_sample_size(low, high)
    if estimate > EXACT_UP_TO:
        return estimate
    # Power is a saw-tooth, so walk down from safely above the estimate to its last dip.
    trials = int(estimate * 1.1) + 12
    while fisher_power(trials - 1, low, high) >= POWER:
        trials -= 1
    return trials


def _fleiss_sample_size(low: float, high: float) -> int:
    z_alpha, z_power = NormalDist().inv_cdf(1 - ALPHA / 2), NormalDist().inv_cdf(POWER)
    gap, mean = high - low, (low + high) / 2
    spread = z_alpha * math.sqrt(2 * mean * (1 - mean))
    spread += z_power * math.sqrt(low * (1 - low) + high * (1 - high))
    plain = (spread / gap) ** 2
    return math.ceil(plain / 4 * (1 + math.sqrt(1 + 4 / (plain * gap))) ** 2)
