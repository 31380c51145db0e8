"""Rollups that match the tasks of two sides with each other.

The results for a task's parts do not add up to those of the whole task, and they depend on both
sides. So they are stored by task type, for all time, and for the variants that people compare most.
"""

from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime
from hashlib import sha256
from itertools import combinations
from typing import Any, NamedTuple

import msgspec
from django.db.models import Count, F, Q, TextField, Value
from django.db.models.functions import Coalesce

from metrics_app.figures.extents import extents
from metrics_app.figures.rollups.coverage import coverage_of_tasks
from metrics_app.models import RollupRow
from metrics_app.pilot.sides import Sides, variants_of
from traces_app.filtering.across_runs import HAS_TASK
from traces_app.filtering.names import NO_VALUE
from traces_app.filtering.selection import Selection
from traces_app.models import Project
from traces_app.models.runs import hashed

Json = Any

_DIVIDERS = ("environment", "model")  # the labels that can divide a task on one side
_ALL_TIME = datetime.fromtimestamp(0, UTC)


class Grouping(NamedTuple):
    """Which runs a query reads, and how it groups them. No task lies in two cells."""

    only: Q
    cell: Any = F("task_type")
    task: Any = F("task_key")


@dataclass(frozen=True)
class PairRollup:
    """List each one in `metrics_app.figures.rollups.listed`, and raise `ROLLUP_VERSION`."""

    name: str
    compute: Callable[..., dict[Any, Json]]  # from `Sides` and a `Grouping`, a result by cell
    swapped: Callable[[Json], Json]  # the result if the sides change places

    def by_task_type(self, sides: Sides, **options: Any) -> dict[str, Json]:
        """The result of each type that has runs with a task id. `options` go to a live query."""
        task_types = {name for census in sides.censuses for name in census.with_task}
        found = dict(self._stored(sides)) if task_types and not sides.split else {}
        if missing := sorted(task_types - found.keys()):
            found |= self.compute(sides, Grouping(Q(HAS_TASK, task_type__in=missing)), **options)
        return dict(sorted(found.items()))

    def _stored(self, sides: Sides) -> Iterator[tuple[str, Json]]:
        """A row covers all selected runs of its type, so equal counts mean equal sets of runs.

        That lets it serve any further filter that leaves out no run, such as a long period.
        """
        rows, _ = coverage_of_tasks(Selection(sides.selection.project))
        if rows is None:
            return
        is_swapped = sides.baseline > sides.candidate  # they are stored in the order of their names
        rows = rows.filter(
            *(Q(**{name: None}) | Q(**{name: sides.selection.get(name)}) for name in _DIVIDERS),
            rollup=self.name,
            keys__0=_digest(sides),
        )
        if "task_type" in sides.selection.filters:
            rows = rows.filter(task_type__in=sides.selection.filters["task_type"])
        for row in rows:
            runs = [census.runs_with_task(row.task_type) for census in sides.censuses]
            has_the_same_runs = runs == (row.sums[::-1] if is_swapped else row.sums)
            if has_the_same_runs and row.keys[1] == _minimum_of(row.task_type, sides):
                yield row.task_type, self.swapped(row.result) if is_swapped else row.result


def rows_to_store(
    rollups: Sequence[PairRollup], project: Project, task_types: Collection[str]
) -> Iterator[RollupRow]:
    only, divisions = Q(HAS_TASK, task_type__in=task_types), _divisions(project)
    for variants in _often_compared(project):
        sides = Sides(Selection(project), *variants)
        for division in divisions:
            yield from _rows_of_division(rollups, sides, only, division)


def _rows_of_division(
    rollups: Sequence[PairRollup], sides: Sides, only: Q, division: Sequence[str]
) -> Iterator[RollupRow]:
    # Hashes group and sort much faster than the labels themselves.
    labels = [Coalesce(name, Value(NO_VALUE), output_field=TextField()) for name in division]
    cell = hashed("task_type", 0)
    task: Any = F("task_key")
    for label in labels:
        cell, task = hashed(label, cell), hashed(label, task)

    runs = sides.both.runs.filter(only).order_by()
    counted = runs.values_list(cell, "task_type", *labels).annotate(
        runs=Count("*"), new=Count("task_key", filter=Q(sides.is_new))
    )
    cells = {key: rest for key, *rest in counted}
    for rollup in rollups if cells else ():
        results = rollup.compute(sides, Grouping(only, cell, task))
        for key in results.keys() & cells.keys():  # they differ only if a run changed meanwhile
            task_type, *values, both, new = cells[key]
            yield RollupRow(
                project=sides.selection.project,
                rollup=rollup.name,
                is_day=True,
                has_times=True,
                occurred_at=_ALL_TIME,
                task_type=task_type,
                **dict(zip(division, values, strict=True)),
                keys=[_digest(sides), _minimum_of(task_type, sides)],
                sums=[both - new, new],
                result=results[key],
            )


def _often_compared(project: Project) -> set[tuple[str, str]]:
    """The latest two variants, which Compare opens with, and the two with the most runs."""
    runs = variants_of(project)
    if len(runs) < 2:
        return set()
    pairs = list(runs)[-2:], sorted(runs, key=runs.__getitem__)[-2:]
    return {(min(pair), max(pair)) for pair in pairs}


def _divisions(project: Project) -> list[tuple[str, ...]]:
    """Each combination of the labels that have several values."""
    values = zip(*extents(Selection(project), *_DIVIDERS), strict=True)
    names = [name for name, each in zip(_DIVIDERS, values, strict=False) if len(set(each)) > 1]
    return [each for size in range(len(names) + 1) for each in combinations(names, size)]


def _digest(sides: Sides) -> str:
    """The variants' names would outlive their erasure, in the task types that one of them lacks."""
    return sha256(msgspec.json.encode(sorted([sides.baseline, sides.candidate]))).hexdigest()


def _minimum_of(task_type: str, sides: Sides) -> str:
    """Runs with no task id can move it, and they do not mark the task type as changed."""
    return str(sides.minimums.get(task_type))
