"""The pairs behind a figure, a page at a time, sorted by when the baseline's run started."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

from django.db.models import Q

from metrics_app.pilot.numbering import fetch_numbered
from metrics_app.pilot.pair_rollup import Grouping
from metrics_app.pilot.pairing import Cell, PairTally, cell_of, pair_sides
from metrics_app.pilot.sides import Sides
from traces_app.filtering.across_runs import HAS_TASK

_MAX_LOOKED_UP = 4000  # for more runs than this, pairing all tasks is as fast as finding theirs
_PAIRS = """
    SELECT old.passed, new.passed, new.first_intervention, new.interventions, old.run, new.run
    FROM old JOIN new USING (task, number, repeat) ORDER BY old.occurred_at, old.run
"""


class Pair(NamedTuple):
    cell: Cell
    first_intervention: int | None  # this and the next are the candidate's
    interventions: int
    baseline: int  # this and the next are primary keys of runs
    candidate: int


@dataclass(frozen=True)
class PairList:
    """For a paginator. An early page pairs only the tasks of the baseline's earliest runs."""

    sides: Sides
    keeps: Callable[[Pair | PairTally], bool]

    def __len__(self) -> int:
        return self._count

    def __getitem__(self, page: slice) -> list[Pair]:
        if not page.stop:
            return []
        # Twice the runs that would be needed if the pairs were spread evenly.
        runs = 2 * page.stop * self.sides.censuses[0].total.runs // len(self)
        if runs <= _MAX_LOOKED_UP and len(pairs := self._of_earliest(runs)) >= page.stop:
            return pairs[page]
        return list(self._of_tasks(HAS_TASK))[page]

    @cached_property
    def _count(self) -> int:
        return sum(tally.pairs for tally in pair_sides(self.sides).pairs if self.keeps(tally))

    def _of_earliest(self, runs: int) -> list[Pair]:
        earliest = self.sides.old.runs.filter(HAS_TASK).order_by("occurred_at", "pk")[:runs]
        tasks = {pk: task for pk, *task in earliest.values_list("pk", "task_type", "task_id")}
        only = Q(
            task_type__in={task_type for task_type, _ in tasks.values()},
            task_id__in={task_id for _, task_id in tasks.values()},
        )
        return [pair for pair in self._of_tasks(only) if pair.baseline in tasks]

    def _of_tasks(self, only: Q) -> Iterator[Pair]:
        rows = fetch_numbered(_PAIRS, self.sides, Grouping(only))
        return filter(self.keeps, (Pair(cell_of(was, now), *rest) for was, now, *rest in rows))
