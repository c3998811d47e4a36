"""Two sides on many measures at once, each held to the tests that pass rates get."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from statistics import fmean

from tracekit._analysis.statistics import exact, paired
from tracekit._analysis.statistics.paired import ALPHA, LEAST_TASKS, Counts

# After a correction only tiny p-values count, and those of a t test on few tasks are too small. A
# sign test must therefore agree, and with fewer tasks than this it hardly ever could.
TASKS_TO_GENERALISE = 10


@dataclass(frozen=True)
class Measured:
    """One measure on each shared task: both sides' means, and their counts of high and low runs."""

    means: Sequence[Sequence[float]]
    counts: Sequence[Counts]
    is_share: bool

    @property
    def varies(self) -> bool:
        return any(high_a + high_b for high_a, _, high_b, _ in self.counts)


@dataclass(frozen=True)
class Difference:
    tasks: int
    mean_a: float
    mean_b: float
    difference: float
    difference_low: float | None
    difference_high: float | None
    p_value: float | None
    p_adjusted: float | None
    verdict: str


def differences(measures: Sequence[Measured], pairs: int = 1) -> list[Difference]:
    """With Bonferroni's correction for the measures that vary, and for `pairs` pairs of sides."""
    tried = pairs * sum(measure.varies for measure in measures)
    return [_difference(measure, tried) for measure in measures]


def _difference(measure: Measured, tried: int) -> Difference:
    tasks, counts = len(measure.counts), measure.counts
    # As for the rates that come first, so that the causes add up to the gap that is shown.
    weights = None if tasks >= LEAST_TASKS else exact.stratum_weights(counts)
    a, b = (fmean(side, weights) for side in zip(*measure.means, strict=True))
    gap = 0.0 if math.isclose(a, b, abs_tol=1e-12) else a - b
    if not measure.varies:
        return Difference(tasks, a, b, gap, None, None, None, None, "inconclusive")

    high_a, high_b = exact.weighted_rates(counts)
    # Means that point one way while most runs point the other show nothing.
    p_value = exact.exact_p_value(counts) if gap * (high_a - high_b) > 0 else 1.0
    gaps = [round(one - other, 12) for one, other in measure.means]
    test = (paired.share_test if measure.is_share else paired.t_test)(gaps, ALPHA / tried)
    if tasks >= LEAST_TASKS:
        p_value = max(p_value, test.p_value or 0.0)
    low = high = None
    if tasks >= TASKS_TO_GENERALISE:
        p_value, low, high = max(p_value, _sign_test(gaps)), test.low, test.high
    adjusted = min(1.0, p_value * tried)
    verdict = "inconclusive" if adjusted > ALPHA else "more" if gap > 0 else "less"
    return Difference(tasks, a, b, gap, low, high, p_value, adjusted, verdict)


def _sign_test(gaps: Sequence[float]) -> float:
    return exact.exact_p_value((1, 0, 0, 1) if gap > 0 else (0, 1, 1, 0) for gap in gaps if gap)
