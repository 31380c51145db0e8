"""Estimates for all runs from the grades of a random sample, sharpened by each run's risk.

This is prediction-powered inference. The risk is known for every run, so it shows whether the
sample happened to get easier or harder runs than usual, and the estimate is corrected for that.
"""

from collections.abc import Sequence
from math import ceil, fsum, sqrt
from typing import NamedTuple

from metrics_app.statistics.distributions import Z_95
from metrics_app.statistics.rates import Rate, wilson

TARGET_MARGIN = 0.05
MIN_GRADES_FOR_RISK = 20
# The risk is used only as far as its squared t statistic exceeds this, which chance seldom does.
_MIN_EVIDENCE = 2


class Observation(NamedTuple):
    """One graded run."""

    value: float | None  # from 0 to 1; None where the metric does not apply to the run
    weight: float  # how many runs it stands for
    risk: float


def estimate(sample: Sequence[Observation], mean_risk: float | None = None) -> Rate:
    """The mean value over all runs, whose mean risk is given. `n` counts the values.

    With equal weights and no risk, this is `proportion` for 0s and 1s, and else `mean_share`.
    """
    n = sum(each.value is not None for each in sample)
    sample = [each for each in sample if each.weight]
    measured = [(each.value, each.weight) for each in sample if each.value is not None]
    if not measured:
        return Rate(None, n, None, None, None)
    total = fsum(weight for _, weight in measured)
    mean = min(1.0, fsum(value * weight for value, weight in measured) / total)
    size = _effective_size(measured, mean)
    errors = [0 if each.value is None else each.value - mean for each in sample]
    if mean_risk is not None and size >= 1 and len(measured) >= MIN_GRADES_FOR_RISK:
        shift, variance_left = _correction(sample, errors, mean_risk)
        mean, size = min(1.0, max(0.0, mean - shift / total)), size / variance_left
    return Rate(mean, n, *wilson(mean, size), None)


def matches_share(sample: Sequence[tuple[bool, float]], share: float) -> bool:
    """Whether a trait is as common in the weighted sample as in all runs.

    The shares may differ by chance, and by one run besides.
    """
    total = fsum(weight for _, weight in sample)
    if not total:
        return True
    gap = fsum(weight for has_it, weight in sample if has_it) / total - share
    size = total**2 / fsum(weight**2 for _, weight in sample)
    return abs(gap) <= Z_95 * sqrt(share * (1 - share) / size) + 1 / size


def grades_needed(rate: Rate) -> int:
    """About how many more grades would narrow the interval to 5 points on either side."""
    margin = 0.5 if rate.low is None or rate.high is None else (rate.high - rate.low) / 2
    # The margin of Wilson's interval falls with the square root of n + z².
    size = Z_95**2 + (0 if rate.value is None else rate.n)
    return max(0, ceil(size * (margin / TARGET_MARGIN) ** 2 - size))


def _effective_size(measured: Sequence[tuple[float, float]], mean: float) -> float:
    """How many pass-or-fail grades of equal weight would give the same precision."""
    squared_weights = fsum(weight**2 for _, weight in measured)
    size = fsum(weight for _, weight in measured) ** 2 / squared_weights  # Kish's formula
    if not 0 < mean < 1:
        return size
    variance = fsum((weight * (value - mean)) ** 2 for value, weight in measured) / squared_weights
    effect = variance / (mean * (1 - mean))
    if all(value in (0, 1) for value, _ in measured):
        return size / max(1, effect)
    return size / min(max(1, effect), effect + 1 / size)


def _correction(
    sample: Sequence[Observation], errors: Sequence[float], mean_risk: float
) -> tuple[float, float]:
    """The weighted sum of the errors that the risk predicts, and the share of variance left.

    Each run's error is predicted with a slope fitted to the other runs. So a risk that fits the
    sample only by chance does not narrow the interval.
    """
    points = [
        _Moments.of(mean_risk - each.risk, error, each.weight**2)
        for each, error in zip(sample, errors, strict=True)
    ]
    whole = _Moments(*map(fsum, zip(*points, strict=True)))
    shift = variance = 0.0
    for each, error, point in zip(sample, errors, points, strict=True):
        predicted = whole.without(point).slope() * (mean_risk - each.risk)
        shift += each.weight * predicted
        variance += (each.weight * (error - predicted)) ** 2
    return shift, variance / whole.yy if variance and whole.yy else 1.0


class _Moments(NamedTuple):
    """Weighted sums for a regression of y on x."""

    weight: float
    squared_weight: float
    x: float
    y: float
    xx: float
    xy: float
    yy: float

    @classmethod
    def of(cls, x: float, y: float, weight: float) -> "_Moments":
        return cls(*(weight * term for term in (1, weight, x, y, x * x, x * y, y * y)))

    def without(self, part: "_Moments") -> "_Moments":
        return _Moments(*(whole - own for whole, own in zip(self, part, strict=True)))

    def slope(self) -> float:
        """From 0, for a useless or misleading risk, to 1. Weak evidence shrinks it to 0."""
        if self.weight <= 0 or self.squared_weight <= 0:
            return 0.0
        xx = self.xx - self.x**2 / self.weight
        xy = self.xy - self.x * self.y / self.weight
        yy = self.yy - self.y**2 / self.weight
        if min(xx, xy, yy) <= 1e-9 * self.weight:
            return 0.0
        evidence = xy**2 / (xx * yy) * self.weight**2 / self.squared_weight
        return min(1.0, xy / xx) * max(0.0, 1 - _MIN_EVIDENCE / evidence)
