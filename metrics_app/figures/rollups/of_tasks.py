"""Rollups of the runs that have a task id.

What such a run adds depends on the other runs of its task, whenever they ran. So these rollups
are recomputed for a whole task type, and a type that has changed is added up live meanwhile.
"""

from collections.abc import Collection
from dataclasses import dataclass
from datetime import datetime
from typing import ClassVar

from django.db.models import Q

from metrics_app.figures.adding import Shape
from metrics_app.figures.rollups.coverage import Coverage, coverage_of_tasks
from metrics_app.figures.rollups.rollup import Rollup
from traces_app.filtering.across_runs import HAS_TASK, Rows, of_the_same_tasks, with_minimums
from traces_app.filtering.selection import Selection


@dataclass(frozen=True)
class TaskRollup(Rollup[Shape]):
    """Sums by period, of runs that also have a `complexity`, and a `minimum` of their own task."""

    JOINS_RUNS: ClassVar[bool] = True

    def coverage(self, selection: Selection, cuts: Collection[datetime]) -> Coverage:
        return coverage_of_tasks(selection, cuts)

    def runs(self, selection: Selection, only: Q) -> Rows:
        runs, peers = selection.runs.filter(HAS_TASK, only), selection.peers
        if only or selection.filters.keys() - {"task_type"}:
            peers = peers.filter(of_the_same_tasks(runs))
        return with_minimums(runs, peers, {})
