"""Two independent samples of runs: has a rate or a mean changed, among many that are tried?"""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from statistics import NormalDist
from typing import NamedTuple

from tracekit._analysis.statistics import student
from tracekit._analysis.statistics.exact import fisher_p_value
from tracekit._analysis.statistics.paired import ALPHA


class Change(NamedTuple):
    """A minus B. The p-value and the interval allow for the number of things tried."""

    difference: float
    p_value: float
    low: float | None
    high: float | None
    # False where so few runs could not have shown any difference.
    is_tried: bool


@dataclass(frozen=True)
class Rates:
    """In how many of each side's runs something happened."""

    hits_a: int
    size_a: int
    hits_b: int
    size_b: int

    @property
    def difference(self) -> float:
        return self.hits_a / self.size_a - self.hits_b / self.size_b

    def p_value(self) -> float:
        return self._p_value(self.hits_a)

    def can_differ(self) -> bool:
        """This rests on the totals alone, so leaving out the others adds no false alarm."""
        hits = self.hits_a + self.hits_b
        return min(map(self._p_value, (min(hits, self.size_a), max(0, hits - self.size_b)))) < ALPHA

    def interval(self, alpha: float) -> tuple[float, float]:
        """Agresti and Caffo's, with a correction for continuity to stay near the exact test."""
        z = NormalDist().inv_cdf(1 - alpha / 2)
        size_a, size_b = self.size_a + z * z / 2, self.size_b + z * z / 2
        a, b = (self.hits_a + z * z / 4) / size_a, (self.hits_b + z * z / 4) / size_b
        margin = z * math.sqrt(a * (1 - a) / size_a + b * (1 - b) / size_b)
        margin += (1 / size_a + 1 / size_b) / 2
        low, high = min(a - b - margin, self.difference), max(a - b + margin, self.difference)
        return max(low, -1.0), min(high, 1.0)

    def _p_value(self, hits_a: int) -> float:
        hits_b = self.hits_a + self.hits_b - hits_a
        return fisher_p_value((hits_a, self.size_a - hits_a, hits_b, self.size_b - hits_b))


class Sample(NamedTuple):
    size: int
    mean: float
    variance: float


@dataclass(frozen=True)
class Means:
    """A t test. Costs are skewed: a small sample often lacks the rare dear run, and then Welch's
    standard error is too small. The pooled one fails if it has one. So the larger counts."""

    a: Sample
    b: Sample

    @property
    def difference(self) -> float:
        return 0.0 if math.isclose(self.a.mean, self.b.mean) else self.a.mean - self.b.mean

    def p_value(self) -> float:
        if not self.difference:
            return 1.0
        if not self._error:
            # With no spread there is no t. This is the chance that the runs part so cleanly.
            return fisher_p_value((self.a.size, 0, 0, self.b.size))
        return student.two_sided_p(self.difference / self._error, self._freedom)

    def can_differ(self) -> bool:
        return self._freedom > 0

    def interval(self, alpha: float) -> tuple[float, float] | None:
        if not (self.can_differ() and self._error):
            return None
        margin = student.critical_value(alpha, self._freedom) * self._error
        return self.difference - margin, self.difference + margin

    @property
    def _freedom(self) -> int:
        return min(self.a.size, self.b.size) - 1

    @property
    def _error(self) -> float:
        a, b = self.a, self.b
        pooled = ((a.size - 1) * a.variance + (b.size - 1) * b.variance) / (a.size + b.size - 2)
        welch = a.variance / a.size + b.variance / b.size
        error = math.sqrt(max(welch, pooled * (1 / a.size + 1 / b.size)))
        return error if error > 1e-12 * max(abs(a.mean), abs(b.mean)) else 0.0


def changes(tests: Sequence[Rates | Means]) -> list[Change]:
    """Bonferroni's correction. Holm's has no intervals that agree with it."""
    tried = [test.can_differ() for test in tests]
    count = max(sum(tried), 1)
    found = []
    for test, is_tried in zip(tests, tried, strict=True):
        p_value = min(1.0, count * test.p_value()) if is_tried else 1.0
        low, high = test.interval(ALPHA / count) or (None, None)
        found.append(Change(test.difference, p_value, low, high, is_tried))
    return found
