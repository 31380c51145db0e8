"""Closed forms of the distributions in use. Importing SciPy would take a second and 60 MB."""

from collections.abc import Callable
from math import erfc, exp, lgamma, log, sqrt
from statistics import NormalDist

Z_95 = NormalDist().inv_cdf(0.975)
_T_TERMS = (
    (Z_95**3 + Z_95) / 4,
    (5 * Z_95**5 + 16 * Z_95**3 + 3 * Z_95) / 96,
    (3 * Z_95**7 + 19 * Z_95**5 + 17 * Z_95**3 - 15 * Z_95) / 384,
    (79 * Z_95**9 + 776 * Z_95**7 + 1482 * Z_95**5 - 1920 * Z_95**3 - 945 * Z_95) / 92160,
)


def normal_tail(z: float) -> float:
    return erfc(z / sqrt(2)) / 2


def t_95(df: int) -> float:
    """Student's 97.5th percentile: Fisher's expansion, within 0.2% from 3 degrees of freedom."""
    first, second, third, fourth = _T_TERMS
    return Z_95 + (first + (second + (third + fourth / df) / df) / df) / df


def chi_square_tail(value: float, df: int) -> float:
    if value <= 0:
        return 1.0
    half = value / 2
    powers = [df / 2 - step for step in range(1, df // 2 + 1)]
    series = sum(exp(power * log(half) - half - lgamma(power + 1)) for power in powers)
    return min(1.0, series + (erfc(sqrt(half)) if df % 2 else 0))


def log_choose(n: int, k: int) -> float:
    return lgamma(n + 1) - lgamma(k + 1) - lgamma(n - k + 1)


def boundary(holds: Callable[[float], bool], inside: float, outside: float) -> float:
    """The point between `inside` and `outside` where `holds` stops being true, by bisection."""
    for _ in range(45):
        middle = (inside + outside) / 2
        inside, outside = (middle, outside) if holds(middle) else (inside, middle)
    return (inside + outside) / 2
