"""Sums over binomial and hypergeometric outcomes. NumPy is slow to load, so import this late."""

import math
from collections.abc import Iterable
from functools import cache, lru_cache

import numpy as np
from numpy.typing import NDArray

from tracekit._analysis.statistics.paired import ALPHA, Counts

Floats = NDArray[np.float64]


def stratified_p_value(strata: Iterable[Counts]) -> float:
    chances, observed = np.ones(1), 0
    for passed_a, failed_a, passed_b, failed_b in strata:
        size_b, passed = passed_b + failed_b, passed_a + passed_b
        chances = np.convolve(chances, _hypergeometric(passed_a + failed_a, size_b, passed))
        observed += passed_a - max(0, passed - size_b)
    # The margin keeps rounding from splitting outcomes that are equally likely.
    return min(1.0, float(chances[chances <= chances[observed] * (1 + 1e-7)].sum()))


@lru_cache(maxsize=4096)
def _hypergeometric(size_a: int, size_b: int, passed: int) -> Floats:
    """The chance of each possible number of A's passes, if the sides are alike."""
    possible = np.arange(max(0, passed - size_b), min(size_a, passed) + 1)
    logs = _log_choose(size_a, possible) + _log_choose(size_b, passed - possible)
    weights = np.exp(logs - logs.max())
    return np.asarray(weights / weights.sum())


def fisher_power(trials: int, low: float, high: float) -> float:
    chances_low, chances_high = _binomial(trials, low), _binomial(trials, high)
    needed = _passes_to_differ(trials)
    return sum(
        float(fewer @ np.append(np.cumsum(more[::-1])[::-1], 0.0)[needed])
        for fewer, more in ((chances_low, chances_high), (chances_high, chances_low))
    )


@cache
def _passes_to_differ(trials: int) -> NDArray[np.int64]:
    """For each count of passes on one side, the least on the other that is significantly more."""
    totals = np.arange(2 * trials + 1)
    # With equal sides the null distribution is symmetric, and nil beyond six deviations.
    more = (totals // 2 + 1)[:, None] + np.arange(int(6 * math.sqrt(trials / 8)) + 3)
    fewer = totals[:, None] - more
    ways = np.append(_log_ways(trials), -np.inf)
    logs = ways[np.minimum(more, trials + 1)] + ways[np.maximum(fewer, -1)]
    chances = np.exp(logs - _log_ways(2 * trials)[:, None])
    tails = np.cumsum(chances[:, ::-1], axis=1)[:, ::-1]
    significant = (2 * tails <= ALPHA) & (chances > 0)
    needed = np.full(trials + 1, trials + 1)
    np.minimum.at(needed, fewer[significant], more[significant])
    return needed


def _binomial(trials: int, rate: float) -> Floats:
    passes = np.arange(trials + 1)
    if rate in (0, 1):
        return np.where(passes == rate * trials, 1.0, 0.0)
    logs = _log_ways(trials) + passes * math.log(rate) + (trials - passes) * math.log1p(-rate)
    return np.asarray(np.exp(logs))


@cache
def _log_ways(size: int) -> Floats:
    return _log_choose(size, np.arange(size + 1))


def _log_choose(size: int, chosen: NDArray[np.int64]) -> Floats:
    factorials = _log_factorials(1 << size.bit_length())
    return np.asarray(factorials[size] - factorials[chosen] - factorials[size - chosen])


@cache
def _log_factorials(count: int) -> Floats:
    return np.array([math.lgamma(number + 1) for number in range(count)])
