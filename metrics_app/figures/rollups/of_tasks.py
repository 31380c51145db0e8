"""Rollups of the runs that have a task id.

What such a run adds depends on the other runs of its task, whenever they ran. So these rollups
are recomputed for a whole task type, and a type that has changed is added up live meanwhile.
"""

from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, field
from datetime import datetime
from itertools import combinations
from typing import Any, ClassVar, Generic

from django.db.models import F, Q

from metrics_app.figures.adding import Shape, SumTable, adding_sql
from metrics_app.figures.rollups.coverage import ALL_LIVE, LABELS, Coverage, coverage_of_tasks
from metrics_app.figures.rollups.rollup import Rollup
from traces_app.database.raw_queries import Statement, sql_of
from traces_app.filtering.across_runs import (
    HAS_TASK,
    Rows,
    among,
    reads_complexity,
    with_minimums,
    with_their_tasks,
)
from traces_app.filtering.fields import read_end, read_moment
from traces_app.filtering.names import NO_VALUE
from traces_app.filtering.selection import Selection

# A task has one type, but its runs may differ in each of these.
_DIVIDERS = ("variant", "environment", "model", "complexity")
DIVISIONS = [each for n in range(len(_DIVIDERS) + 1) for each in combinations(_DIVIDERS, n)]


@dataclass(frozen=True)
class TaskRollup(Rollup[Shape]):
    """Sums by period, of runs that also have a `complexity`, and a `minimum` of their own task."""

    JOINS_RUNS: ClassVar[bool] = True

    def coverage(self, selection: Selection, cuts: Collection[datetime]) -> Coverage:
        return coverage_of_tasks(selection, cuts)

    def runs(self, selection: Selection, only: Q) -> Rows:
        runs, peers = selection.runs.filter(HAS_TASK, only), selection.peers
        if only:
            peers = peers.filter(among(F("task_key"), runs.order_by().values("task_key")))
        return with_minimums(runs, peers, {})


@dataclass(frozen=True)
class TaskTotals(Generic[Shape]):
    """Sums over tasks, such as the squares of their successes.

    Those of a task's parts do not add up to those of the whole task. So they are stored for all
    time, and once for each of the `DIVISIONS`. A shorter period is added up live.
    """

    name: str
    shape: type[Shape]
    # Gives a row for each task, and for each value of the expressions that it gets as keywords.
    per_task: Callable[..., Rows]
    keys: Mapping[str, type] = field(default_factory=dict)  # columns of those rows, to group by

    def add_up(self, selection: Selection, **groups: Any) -> SumTable[Shape]:
        """Grouped by its keys, and then by these expressions over a run."""
        selection = _without_idle_limits(selection)
        division = _division_of(selection, groups)
        stored, live = ALL_LIVE if division is None else coverage_of_tasks(selection)
        rollup, keys = self.stored_as(division or ()), list(self.keys)
        parts = [] if stored is None else [rollup.stored_sql(stored, keys, groups)]
        parts += [] if live is None else [self.live_sql(selection, live, groups)]
        return rollup.joined(parts, [*keys, *groups], is_stored=live is None)

    def stored_as(self, division: Sequence[str]) -> Rollup[Shape]:
        name = " ".join([self.name, *division])
        return TaskRollup(name, self.shape, {**self.keys, "complexity": str})

    def live_sql(self, selection: Selection, only: Q, groups: Mapping[str, Any]) -> Statement:
        runs = selection.runs.filter(HAS_TASK, only).order_by()
        if reads_complexity(groups):
            runs = with_their_tasks(runs, selection.peers.filter(only))
        tasks, values = sql_of(self.per_task(runs, **groups))
        return adding_sql(self.shape, tasks, [*self.keys, *groups]), values


def _without_idle_limits(selection: Selection) -> Selection:
    """Drops a period that leaves out no run, such as the last 30 days of a younger project."""
    filters = selection.filters
    outside = [Q(occurred_at__lt=read_moment(text)) for text in filters.get("since", ())]
    outside += [Q(occurred_at__gte=read_end(text)) for text in filters.get("until", ())]
    ends = selection.project.runs.values_list("pk")  # in order of time, so that its index is used
    if any(ends.filter(each).first() for each in outside):
        return selection
    return selection.without("since", "until")


def _division_of(selection: Selection, groups: Mapping[str, Any]) -> tuple[str, ...] | None:
    """The division in which each task of each group is one row. None if there is no such one."""
    if not all(isinstance(each, F) for each in groups.values()):
        return None
    grouped = {each.name for each in groups.values()}
    if not (grouped <= {"task_type", *_DIVIDERS} and selection.filters.keys() <= set(LABELS)):
        return None
    filtered = selection.filters.keys() - grouped - {"task_type"}
    if any(selection.get(name) in (None, NO_VALUE) for name in filtered):
        return None  # it keeps several values, and a task may have run under more than one
    return tuple(name for name in _DIVIDERS if name in grouped | filtered)
