"""The test of `shuffling`, from sums that a database can add up instead of from every run.

The weights, the means and the variance are the same. The single values are unknown, so a few that
have the same moments stand in for them.
"""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from math import fsum, sqrt
from typing import NamedTuple

from metrics_app.statistics.distributions import normal_tail
from metrics_app.statistics.shuffling import Difference, upper_tail

# For each field of `Moments`, the powers of a unit's total and of its size that it adds up.
POWERS = ((0, 0), (1, 0), (0, 1), (2, 0), (1, 1), (0, 2), (3, 0), (2, 1), (1, 2), (0, 3))
_ROUNDING_ERROR = 1e-6  # of a sum of squares: in all for counts, and for each unit for amounts


class Moments(NamedTuple):
    """Sums over tasks that only one side ran. `t` is a task's total, and `s` its size."""

    tasks: float = 0
    total: float = 0
    size: float = 0
    tt: float = 0
    ts: float = 0
    ss: float = 0
    ttt: float = 0
    tts: float = 0
    tss: float = 0
    sss: float = 0

    @classmethod
    def of(cls, total: float, size: float, copies: int = 1) -> "Moments":
        return cls(*(copies * total**t * size**s for t, s in POWERS))

    @classmethod
    def joined(cls, parts: Iterable[Sequence[float]]) -> "Moments":
        return cls(*map(fsum, zip(*parts, strict=True)))


class Shared(NamedTuple):
    """Sums over tasks that both sides ran."""

    tasks: float = 0
    weight: float = 0  # Mantel and Haenszel's
    before: float = 0  # this and the next add up the tasks' means, times their weights
    after: float = 0
    changed: float = 0  # tasks whose two means differ
    variance: float = 0  # of the excess, if the two sides of a task change places
    variance_of_runs: float = 0  # if single runs do
    runs: float = 0
    uneven: float = 0  # tasks with more runs on one side than on the other

    @classmethod
    def joined(cls, parts: Iterable[Sequence[float]]) -> "Shared":
        return cls(*map(fsum, zip(*parts, strict=True)))


class _Term(NamedTuple):
    value: float
    chance: float
    copies: float


def difference_of_sums(
    shared: Shared, by_type: Iterable[tuple[Moments, Moments]], *, step: float = 0
) -> Difference | None:
    """As `shuffling.difference`. `by_type` has the other tasks of each task type, on each side."""
    blocks = [(old, new) for old, new in by_type if old.tasks and new.tasks]
    if not (shared.tasks or blocks):
        return None
    weight, was, now = shared.weight, shared.before, shared.after
    for old, new in blocks:
        of_block = 1 / (1 / old.size + 1 / new.size)
        weight += of_block
        was += of_block * old.total / old.size
        now += of_block * new.total / new.size
    excess = now - was

    others = [term for old, new in blocks for term in _stand_ins(old, new, step)]
    p_value = _p_value([*others, *_equal_terms(shared.changed, shared.variance)], excess, step)
    if p_value is not None and shared.uneven:
        by_run = [*others, *_equal_terms(shared.runs, shared.variance_of_runs)]
        p_value = max(p_value, _p_value(by_run, excess, step) or 1)
    tasks = shared.tasks + min(sum(block[side].tasks for block in blocks) for side in (0, 1))
    return Difference(was / weight, now / weight, p_value, round(tasks))


def _equal_terms(count: float, variance: float) -> list[_Term]:
    """Of all swaps with this variance, those of equal size reach furthest, so this is cautious."""
    return [_Term(2 * sqrt(variance / count), 0.5, count)] if count and variance > 0 else []


def _stand_ins(old: Moments, new: Moments, step: float) -> list[_Term]:
    """Two values with the variance and the skew of the residuals: exact for a rate over runs."""
    both = Moments.joined([old, new])
    mean = both.total / both.size
    squares = both.tt - 2 * mean * both.ts + mean**2 * both.ss
    if squares <= _ROUNDING_ERROR * (1 if step else both.tasks):
        return []
    if both.tasks == 2:
        return _equal_terms(1, squares / 2)
    cubes = both.ttt - 3 * mean * both.tts + 3 * mean**2 * both.tss - mean**3 * both.sss
    middle = cubes / squares / 2
    reach = sqrt(middle**2 + squares / both.tasks)
    high, low = middle + reach, middle - reach

    chance, share = new.tasks / both.tasks, new.size / both.size
    actual = (1 - share) ** 2 * new.ss + share**2 * old.ss
    imbalance = max(1.0, actual / (chance * (1 - chance) * both.ss))
    scale = sqrt(both.tasks / (both.tasks - 1) * imbalance)
    return [
        _Term(scale * high, chance, both.tasks * -low / (high - low)),
        _Term(scale * low, chance, both.tasks * high / (high - low)),
    ]


def _p_value(terms: Sequence[_Term], excess: float, step: float) -> float | None:
    """One outlier can dominate the stand-ins and hide the other values' scatter.

    The normal tail has all of it, so the larger of the two is taken.
    """
    if not terms:
        return None
    signed: dict[tuple[float, float], float] = defaultdict(float)
    for value, chance, copies in terms:
        signed[value if excess > 0 else -value, chance] += copies
    spread = sqrt(
        fsum(copies * value**2 * chance * (1 - chance) for value, chance, copies in terms)
    )
    observed = abs(excess) - step / 2
    return min(1.0, 2 * max(upper_tail(signed, observed), normal_tail(observed / spread)))
