"""Tests whether two sets of runs differ, by asking how often shuffling them would differ as much.

Only comparable runs change places: those of one task, or else the tasks of one task type. The
chance comes from a saddlepoint approximation, which needs no random numbers and, unlike the normal
one, holds for rare failures, skewed values and small groups.
"""

from collections import Counter, defaultdict
from collections.abc import Hashable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cache
from math import exp, fsum, log, sqrt
from typing import NamedTuple

from metrics_app.statistics.distributions import normal_tail

_DIGITS = 9  # smaller differences are rounding errors
_NEWTON_STEPS = 60

# How many terms of a sum have each value, and each chance of being in the sum.
Terms = Mapping[tuple[float, float], float]


class Observation(NamedTuple):
    """What one run adds to a mean: for tool success, 7 calls that worked out of 8."""

    task_type: str
    task: Hashable  # a run with no task id is a task of its own
    total: float
    size: float


@dataclass(frozen=True, slots=True)
class Difference:
    before: float  # this and the next are means over the same mix of tasks and task types
    after: float
    p_value: float | None  # two-sided; None if the values do not vary
    tasks: int  # compared, on the side that has fewer


class _Unit(NamedTuple):
    total: float
    size: float


class _Block(NamedTuple):
    """Units that could have been on either side."""

    old: tuple[_Unit, ...]
    new: tuple[_Unit, ...]


def difference(
    before: Iterable[Observation], after: Iterable[Observation], *, step: float = 0
) -> Difference | None:
    """None if the sides share no task type. `step` is 1 where totals are counts."""
    shared, by_type = _blocks(before, after)
    if not (shared or by_type):
        return None
    by_task = by_type.copy()
    for (old, new), copies in shared.items():
        by_task[_Block((_merge(old),), (_merge(new),))] += copies
    sums = [(_merge(old), _merge(new)) for old, new in by_task]
    weights = [  # Mantel and Haenszel's
        copies / (1 / old.size + 1 / new.size)
        for (old, new), copies in zip(sums, by_task.values(), strict=True)
    ]
    was, now = (
        fsum(w * unit.total / unit.size for w, unit in zip(weights, side, strict=True))
        / fsum(weights)
        for side in zip(*sums, strict=True)
    )
    excess = (now - was) * fsum(weights)
    p_value = _p_value(by_task, excess, step)
    if p_value is not None and any(len(old) != len(new) for old, new in shared):
        # The mean of many trials and that of a few cannot change places, but single runs can.
        p_value = max(p_value, _p_value(shared + by_type, excess, step) or 1)
    tasks = min(sum(len(block[side]) * n for block, n in by_task.items()) for side in (0, 1))
    return Difference(was, now, p_value, tasks)


def _blocks(
    before: Iterable[Observation], after: Iterable[Observation]
) -> tuple[Counter[_Block], Counter[_Block]]:
    """The runs of each task that both sides ran, and the other tasks of each task type.

    Thousands of tasks have the same few counts, so equal blocks are counted and worked out once.
    """
    old, new, merge = _by_task(before), _by_task(after), cache(_merge)
    shared = Counter(_Block(runs, new[task]) for task, runs in old.items() if task in new)
    types: dict[str, tuple[list[_Unit], list[_Unit]]] = defaultdict(lambda: ([], []))
    for side, (tasks, others) in enumerate([(old, new), (new, old)]):
        for task, runs in tasks.items():
            if task not in others:
                types[task[0]][side].append(merge(runs))
    return shared, Counter(_Block(*map(tuple, both)) for both in types.values() if all(both))


def _by_task(observations: Iterable[Observation]) -> dict[tuple[str, Hashable], tuple[_Unit, ...]]:
    tasks, unit_of = defaultdict(list), cache(_Unit)
    for task_type, task, total, count in observations:
        tasks[task_type, task].append(unit_of(total, count))
    return {task: tuple(runs) for task, runs in tasks.items()}


def _merge(units: Sequence[_Unit]) -> _Unit:
    return units[0] if len(units) == 1 else _Unit(*map(fsum, zip(*units, strict=True)))


def _p_value(blocks: Counter[_Block], excess: float, step: float) -> float | None:
    """`excess` is by how much the new side's total exceeds its share of both totals."""
    sign = 1 if excess > 0 else -1
    terms: Counter[tuple[float, float]] = Counter()
    for block, equal_blocks in blocks.items():
        units = block.old + block.new
        whole, chance = _merge(units), len(block.new) / len(units)
        if len(units) == 2:  # a shuffle swaps them or does not
            scale, units = 2.0, block.new
        else:
            scale = sqrt(len(units) / (len(units) - 1) * _imbalance(block))
        for unit, copies in Counter(units).items():
            if residual := round(unit.total - unit.size * whole.total / whole.size, _DIGITS):
                terms[sign * scale * residual, chance] += copies * equal_blocks
    return min(1.0, 2 * upper_tail(terms, abs(excess) - step / 2)) if terms else None


def _imbalance(block: _Block) -> float:
    """How much more the excess can vary than shuffling shows, if one side has larger units."""
    old, new = (fsum(unit.size**2 for unit in side) for side in block)
    share = _merge(block.new).size / _merge([*block.old, *block.new]).size
    chance = len(block.new) / (len(block.old) + len(block.new))
    actual = (1 - share) ** 2 * new + share**2 * old
    return max(1.0, actual / (chance * (1 - chance) * (old + new)))


def upper_tail(terms: Terms, observed: float) -> float:
    """The chance that a sum exceeds its mean by `observed`, if each value joins it by chance.

    This is Barndorff-Nielsen's formula. It fails near the largest possible sum, where Chernoff's
    bound is exact, so the smaller of the two is taken.
    """
    spread = sqrt(_cumulants(terms, 0)[2])
    if observed < spread / 2:
        return normal_tail(observed / spread)
    low, tilt = 0.0, observed / spread**2
    high = 1000 / spread
    for _ in range(_NEWTON_STEPS):
        generating, mean, variance = _cumulants(terms, tilt)
        exponent, u = tilt * observed - generating, tilt * sqrt(variance)
        if abs(mean - observed) < spread * 1e-6:
            break
        low, high = (tilt, high) if mean < observed else (low, tilt)
        newton = tilt + (observed - mean) / variance if variance else low
        tilt = newton if low < newton < high else (low + high) / 2
    if exponent <= 0:
        return 1.0
    w = sqrt(2 * exponent)
    return min(exp(-exponent), normal_tail(w + log(u / w) / w) if u else 1)


def _cumulants(terms: Terms, tilt: float) -> tuple[float, float, float]:
    """The sum's cumulant generating function at `tilt`, and its first two derivatives."""
    generating = mean = variance = 0.0
    for (value, chance), copies in terms.items():
        power = tilt * value
        largest = max(power, 0)  # taken out, so that nothing overflows
        joins, stays_out = chance * exp(power - largest), (1 - chance) * exp(-largest)
        tilted = joins / (joins + stays_out)
        generating += copies * (largest + log(joins + stays_out) - chance * power)
        mean += copies * value * (tilted - chance)
        variance += copies * value**2 * tilted * (1 - tilted)
    return generating, mean, variance
