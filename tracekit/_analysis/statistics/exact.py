"""Exact tests and sample sizes for two pass rates. Tests hold them against SciPy."""

import math
from collections import Counter
from collections.abc import Iterable, Sequence
from functools import cache, lru_cache
from itertools import accumulate
from operator import mul
from statistics import NormalDist, fmean
from typing import NamedTuple

from tracekit._analysis.statistics.paired import ALPHA, POWER, Counts

# Above this many trials a side the saw-tooth is slight, and a formula takes over.
EXACT_UP_TO = 1000
# Chances below these are dropped, which keeps long sums short. Only a tiny p-value needs the last.
_FLOORS = (1e-24, 1e-80, 0.0)


class _Chances(NamedTuple):
    """Of each count from `least` on."""

    least: int
    each: list[float]


def exact_p_value(strata: Iterable[Counts]) -> float:
    """Two-sided, given each stratum's margins. With one stratum this is Fisher's exact test."""
    margins, observed = Counter[tuple[int, int, int]](), 0
    for passed_a, failed_a, passed_b, failed_b in strata:
        margins[passed_a + failed_a, passed_b + failed_b, passed_a + passed_b] += 1
        observed += passed_a
    return _p_value(tuple(margins.items()), observed)


@lru_cache(maxsize=4096)
def _p_value(margins: tuple[tuple[tuple[int, int, int], int], ...], observed: int) -> float:
    """Tasks repeat a few small tables, and a server is asked for the same large ones again."""
    for floor in _FLOORS:
        parts = [_repeated(_hypergeometric(*each, floor), n, floor) for each, n in margins]
        while len(parts) > 1:
            parts.append(_added(parts.pop(0), parts.pop(0), floor))
        least, chances = parts[0] if parts else (0, [1.0])
        if 0 <= observed - least < len(chances) and chances[observed - least] > floor * 1e12:
            # The margin keeps rounding from splitting outcomes that are equally likely.
            most = chances[observed - least] * (1 + 1e-7)
            return min(1.0, math.fsum(chance for chance in chances if chance <= most))
    return 0.0


def fisher_p_value(counts: Counts) -> float:
    return exact_p_value([counts])


def holm(p_values: Sequence[float]) -> list[float]:
    adjusted, highest = [1.0] * len(p_values), 0.0
    for rank, place in enumerate(sorted(range(len(p_values)), key=p_values.__getitem__)):
        highest = max(highest, min(1.0, (len(p_values) - rank) * p_values[place]))
        adjusted[place] = highest
    return adjusted


def stratum_weights(strata: Sequence[Counts]) -> list[float]:
    sizes = [(a + not_a, b + not_b) for a, not_a, b, not_b in strata]
    return [size_a * size_b / (size_a + size_b) for size_a, size_b in sizes]


def weighted_rates(strata: Sequence[Counts]) -> tuple[float, float]:
    """Both sides' rates under the same Mantel-Haenszel weights, so that they can be subtracted."""
    weights = stratum_weights(strata)
    return (
        fmean([a / (a + not_a) for a, not_a, _, _ in strata], weights),
        fmean([b / (b + not_b) for _, _, b, not_b in strata], weights),
    )


@cache
def trials_needed(rate_a: float, rate_b: float) -> int | None:
    """How many trials each side needs for an 80% chance to detect the gap. None without a gap."""
    low, high = sorted((rate_a, rate_b))
    if math.isclose(low, high, abs_tol=1e-12):
        return None
    estimate = _fleiss_sample_size(low, high)
    if estimate > EXACT_UP_TO:
        return estimate
    # Power is a saw-tooth, so walk down from safely above the estimate to its last dip.
    trials = int(estimate * 1.1) + 12
    while _fisher_power(trials - 1, low, high) >= POWER:
        trials -= 1
    return trials


def _fleiss_sample_size(low: float, high: float) -> int:
    z_alpha, z_power = NormalDist().inv_cdf(1 - ALPHA / 2), NormalDist().inv_cdf(POWER)
    gap, mean = high - low, (low + high) / 2
    spread = z_alpha * math.sqrt(2 * mean * (1 - mean))
    spread += z_power * math.sqrt(low * (1 - low) + high * (1 - high))
    plain = (spread / gap) ** 2
    return math.ceil(plain / 4 * (1 + math.sqrt(1 + 4 / (plain * gap))) ** 2)


def _fisher_power(trials: int, low: float, high: float) -> float:
    chances_low, chances_high = _binomial(trials, low), _binomial(trials, high)
    power = 0.0
    for fewer, more in ((chances_low, chances_high), (chances_high, chances_low)):
        at_least = list(accumulate(reversed(more)))[::-1]
        power += sum(map(mul, fewer, map(at_least.__getitem__, _passes_to_differ(trials))))
    return power


@lru_cache(maxsize=4096)
def _hypergeometric(size_a: int, size_b: int, passed: int, floor: float) -> _Chances:
    """Of A's passes, if the sides are alike."""
    possible = range(max(0, passed - size_b), min(size_a, passed) + 1)
    logs = [_log_choose(size_a, each) + _log_choose(size_b, passed - each) for each in possible]
    peak = max(logs)
    weights = [math.exp(each - peak) for each in logs]
    total = sum(weights)
    return _above(floor, possible.start, [each / total for each in weights])


def _added(a: _Chances, b: _Chances, floor: float) -> _Chances:
    """Of the sum of two independent counts."""
    size, backwards = len(b.each), b.each[::-1]
    sums = [
        sum(map(mul, a.each[max(0, end - size) : end], backwards[max(0, size - end) :]))
        for end in range(1, len(a.each) + size)
    ]
    return _above(floor, a.least + b.least, sums)


def _repeated(one: _Chances, times: int, floor: float) -> _Chances:
    if times == 1:
        return one
    half = _repeated(one, times // 2, floor)
    double = _added(half, half, floor)
    return _added(double, one, floor) if times % 2 else double


def _above(floor: float, least: int, chances: list[float]) -> _Chances:
    kept = [place for place, chance in enumerate(chances) if chance > floor]
    return _Chances(least + kept[0], chances[kept[0] : kept[-1] + 1])


@cache
def _passes_to_differ(trials: int) -> list[int]:
    """For each count of passes on one side, the least on the other that is significantly more.

    It adds one pass at a time, and keeps the chance `tail` that a given side has `more` or above.
    """
    ways, ways_of_both = _log_ways(trials), _log_ways(2 * trials)

    def chance(own: int, total: int) -> float:
        return math.exp(ways[own] + ways[total - own] - ways_of_both[total])

    needed: list[int] = []
    more, tail = 1, 0.0
    for total in range(1, 2 * trials):
        tail += chance(more - 1, total - 1) * (trials - more + 1) / (2 * trials - total + 1)
        if 2 * tail > ALPHA:
            tail -= chance(more, total)
            more += 1
        if more > trials:
            break
        if total - more == len(needed):
            needed.append(more)
    return needed


def _binomial(trials: int, rate: float) -> list[float]:
    if rate in (0, 1):
        return [float(passes == rate * trials) for passes in range(trials + 1)]
    none, odds = trials * math.log1p(-rate), math.log(rate) - math.log1p(-rate)
    return [math.exp(ways + none + passes * odds) for passes, ways in enumerate(_log_ways(trials))]


@cache
def _log_ways(size: int) -> list[float]:
    return [_log_choose(size, chosen) for chosen in range(size + 1)]


def _log_choose(size: int, chosen: int) -> float:
    return math.lgamma(size + 1) - math.lgamma(chosen + 1) - math.lgamma(size - chosen + 1)
