"""A reader's rate, corrected by a person's answers on a random sample of the runs."""

import math
from bisect import bisect_left
from collections.abc import Sequence
from statistics import NormalDist
from typing import NamedTuple

_Z = NormalDist().inv_cdf(0.975)


class Stratum(NamedTuple):
    """The runs to which the reader gave one answer."""

    runs: int
    reviewed: float
    # Of those reviewed, how many the person said yes to.
    confirmed: float
    reader_said_yes: bool

    @property
    def rate(self) -> float:
        """Without a review there is only the reader's word."""
        return self.confirmed / self.reviewed if self.reviewed else float(self.reader_said_yes)


class Estimate(NamedTuple):
    rate: float
    low: float
    high: float

    @property
    def width(self) -> float:
        return self.high - self.low


def wilson(rate: float, trials: float) -> tuple[float, float]:
    """With no trials, it is 0 to 1."""
    centre = (rate * trials + _Z**2 / 2) / (trials + _Z**2)
    margin = _Z * math.sqrt(rate * (1 - rate) * trials + _Z**2 / 4) / (trials + _Z**2)
    return centre - margin, centre + margin


def corrected(strata: Sequence[Stratum]) -> Estimate:
    """Each stratum's Wilson interval, weighted by its share and added in quadrature (MOVER)."""
    runs = sum(each.runs for each in strata)
    rate = sum(each.runs * each.rate for each in strata) / runs
    # The strata's shares are themselves a sample, of the runs that could have been made.
    below = above = _Z**2 * sum(each.runs * (each.rate - rate) ** 2 for each in strata) / runs**2
    for each in strata:
        low, high = wilson(each.rate, each.reviewed)
        below += (each.runs / runs * (each.rate - low)) ** 2
        above += (each.runs / runs * (high - each.rate)) ** 2
    return Estimate(rate, max(rate - math.sqrt(below), 0.0), min(rate + math.sqrt(above), 1.0))


def reviews_to_halve(strata: Sequence[Stratum]) -> tuple[int, float]:
    """How many more reviews would halve the interval if they go as these did, and its width then.

    If there are too few runs for that, it is all the rest.
    """
    left = round(sum(each.runs - each.reviewed for each in strata))

    def width(more: int) -> float:
        sizes = (
            each.reviewed + (each.runs - each.reviewed) * more / (left or 1) for each in strata
        )
        grown = [
            each._replace(reviewed=size, confirmed=each.rate * size)
            for each, size in zip(strata, sizes, strict=True)
        ]
        return corrected(grown).width

    goal = width(0) / 2
    more = bisect_left(range(left), True, key=lambda more: width(more) <= goal)
    return more, width(more)
