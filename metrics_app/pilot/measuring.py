"""Measures both sides and tests their differences: run by run if they are small, else from sums."""

from collections import defaultdict
from collections.abc import Callable, Collection
from dataclasses import dataclass, field, replace
from math import fsum
from typing import NamedTuple

from metrics_app.figures.rollups.jobs import MIN_RUNS
from metrics_app.pilot.lone_runs import lone_moments
from metrics_app.pilot.observing import Side, observe
from metrics_app.pilot.parts import SUMMED_PARTS, Key, is_count
from metrics_app.pilot.sides import Sides
from metrics_app.pilot.task_moments import task_moments
from metrics_app.statistics.large_samples import Moments, Shared, difference_of_sums
from metrics_app.statistics.shuffling import Difference, difference
from traces_app.models import Project

FEW_RUNS = 500  # of both sides together


class Measured(NamedTuple):
    old: Side
    new: Side
    difference: Callable[[Key], Difference | None]


def measure_sides(sides: Sides, keys: Collection[Key]) -> Measured:
    """The result covers at least the parts with these keys."""
    runs = sum(census.total.runs for census in sides.censuses)
    if runs <= FEW_RUNS or (runs < MIN_RUNS and not _is_large(sides.selection.project)):
        return _from_runs(sides)
    summed = _from_sums(sides, [key for key in keys if key in SUMMED_PARTS])
    return summed if set(keys) <= SUMMED_PARTS.keys() else _with_sample(summed, sides)


def _is_large(project: Project) -> bool:
    return project.runs.order_by()[MIN_RUNS - 1 :].exists()


def _from_runs(sides: Sides, **filters: bool) -> Measured:
    old, new = (observe(side.narrow(**filters), sides.minimums) for side in (sides.old, sides.new))
    return Measured(
        old,
        new,
        lambda key: difference(old.observations(key), new.observations(key), step=_step(key)),
    )


@dataclass
class _PartSums:
    """What one part adds up to. Each pair holds the baseline's, and then the candidate's."""

    shared: list[Shared] = field(default_factory=list)
    sums_of_shared: list[list[list[float]]] = field(default_factory=list)
    others: dict[str, tuple[list[Moments], list[Moments]]] = field(
        default_factory=lambda: defaultdict(lambda: ([], []))
    )

    def sums_of(self, side: int) -> tuple[float, int]:
        sums = [both[side] for both in self.sums_of_shared]
        sums += [[each.total, each.size] for both in self.others.values() for each in both[side]]
        return fsum(total for total, _ in sums), round(sum(size for _, size in sums))

    def difference(self, step: int) -> Difference | None:
        by_type = ((Moments.joined(old), Moments.joined(new)) for old, new in self.others.values())
        return difference_of_sums(Shared.joined(self.shared), by_type, step=step)


def _from_sums(sides: Sides, keys: Collection[Key]) -> Measured:
    parts: dict[Key, _PartSums] = defaultdict(_PartSums)
    for key, task_type, found in task_moments(sides, keys):
        parts[key].shared.append(found.shared)
        parts[key].sums_of_shared.append(found.sums_of_shared)
        for side, moments in enumerate(found.others):
            parts[key].others[task_type][side].append(moments)
    measured = []
    for side, selection in enumerate((sides.old, sides.new)):
        census = sides.censuses[side]
        if census.without_task:
            for key, task_type, moments in lone_moments(selection, sides.minimums):
                parts[key].others[task_type][side].append(moments)
        sums = {key: parts[key].sums_of(side) for key in keys}
        measured.append(Side(selection, census.total.runs, sums))
    old, new = measured
    return Measured(old, new, lambda key: parts[key].difference(_step(key)))


def _with_sample(measured: Measured, sides: Sides) -> Measured:
    """Adds the runs that were drawn at random and graded."""
    old, new, of_sums = measured
    is_filtered = "graded" in sides.selection.filters  # narrowing would replace that filter
    sample = _from_runs(sides) if is_filtered else _from_runs(sides, graded=True)

    def with_grades(side: Side, graded: Side) -> Side:
        return replace(side, sums={**graded.sums, **side.sums})

    return Measured(
        with_grades(old, sample.old),
        with_grades(new, sample.new),
        lambda key: sample.difference(key) if key[1] == "sample" else of_sums(key),
    )


def _step(key: Key) -> int:
    return int(is_count(key[0]))
