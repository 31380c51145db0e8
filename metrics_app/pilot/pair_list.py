"""The pairs behind a figure, a page at a time, sorted by when the baseline's run started."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cache, cached_property
from typing import Any, NamedTuple

from django.db.models import Q

from metrics_app.pilot.numbering import fetch_numbered
from metrics_app.pilot.pair_rollup import Grouping
from metrics_app.pilot.pairing import PairKind, pair_sides
from metrics_app.pilot.sides import Sides
from traces_app.filtering.across_runs import HAS_TASK

_MAX_LOOKED_UP = 4000  # for more runs than this, pairing all tasks is as fast as finding theirs
_PAIRS = """
    SELECT old.run, new.run, old.passed, new.passed, new.first_intervention, new.interventions
    FROM old JOIN new USING (task, number, repeat) ORDER BY old.occurred_at, old.run
"""


class Pair(NamedTuple):
    kind: PairKind
    baseline: int  # this and the next are primary keys of runs
    candidate: int


@dataclass(frozen=True)
class PairList:
    """For a paginator. An early page pairs only the tasks of the baseline's earliest runs."""

    sides: Sides
    keeps: Callable[[PairKind], bool]

    def __len__(self) -> int:
        return self._count

    def __getitem__(self, page: slice) -> list[Pair]:
        if not page.stop:
            return []
        # Twice the runs that would be needed if the pairs were spread evenly.
        runs = 2 * page.stop * self.sides.censuses[0].total.runs // len(self)
        rows = self._of_earliest(runs) if runs <= _MAX_LOOKED_UP else []
        if len(rows) < page.stop:
            rows = self._of_tasks(HAS_TASK)
        return [Pair(PairKind.of(*row[2:]), *row[:2]) for row in rows[page]]

    @cached_property
    def _count(self) -> int:
        return sum(tally.pairs for tally in pair_sides(self.sides).pairs if self.keeps(tally.kind))

    def _of_earliest(self, runs: int) -> list[Any]:
        earliest = self.sides.old.runs.filter(HAS_TASK).order_by("occurred_at", "pk")[:runs]
        tasks = {pk: task for pk, *task in earliest.values_list("pk", "task_type", "task_id")}
        only = Q(
            task_type__in={task_type for task_type, _ in tasks.values()},
            task_id__in={task_id for _, task_id in tasks.values()},
        )
        return [row for row in self._of_tasks(only) if row[0] in tasks]

    def _of_tasks(self, only: Q) -> list[Any]:
        """The rows of `_PAIRS` that it keeps. They are many, but of few kinds."""
        keeps = cache(lambda kind: self.keeps(PairKind.of(*kind)))
        return [row for row in fetch_numbered(_PAIRS, self.sides, Grouping(only)) if keeps(row[2:])]
