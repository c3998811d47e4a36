"""Student's t distribution. SciPy has it, and takes longer to import than a report to run."""

import math
from functools import cache


def two_sided_p(t: float, freedom: int) -> float:
    """The regularised incomplete beta function, at freedom / (freedom + t²)."""
    if t == 0:
        return 1.0
    a, b, x, y = freedom / 2, 0.5, freedom / (freedom + t * t), t * t / (freedom + t * t)
    log_beta = math.lgamma(a) + math.lgamma(b) - math.lgamma(a + b)
    front = math.exp(a * math.log(x) + b * math.log(y) - log_beta)
    # The fraction converges quickly on one side of the mean only.
    if x < (a + 1) / (a + b + 2):
        return front * _beta_fraction(a, b, x) / a
    return 1 - front * _beta_fraction(b, a, y) / b


@cache
def critical_value(alpha: float, freedom: int) -> float:
    """The t whose two-sided p is alpha."""
    low, high = 0.0, 2.0
    while two_sided_p(high, freedom) > alpha:
        low, high = high, 2 * high
    for _ in range(45):
        middle = (low + high) / 2
        low, high = (middle, high) if two_sided_p(middle, freedom) > alpha else (low, middle)
    return high


def _beta_fraction(a: float, b: float, x: float) -> float:
    """1 / (1 + d₁ / (1 + d₂ / …)), evaluated from a term far past convergence."""
    tail = 0.0
    for m in range(100, 0, -1):
        odd = -(a + m) * (a + b + m) * x / ((a + 2 * m) * (a + 2 * m + 1))
        even = m * (b - m) * x / ((a + 2 * m - 1) * (a + 2 * m))
        tail = even / (1 + odd / (1 + tail))
    return 1 / (1 - (a + b) * x / (a + 1) / (1 + tail))
