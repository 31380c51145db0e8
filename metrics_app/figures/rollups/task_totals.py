"""Sums over tasks, such as the squares of their successes.

Those of a task's parts do not add up to those of the whole task. So they are stored for all
time, once for each of the `DIVISIONS`, and for the time since any hour. The rest is added up live.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import combinations
from typing import Any, Generic

from django.db.models import Aggregate, F, Q

from metrics_app.figures.adding import Shape, SumTable, adding_sql, grouped_sql, terms_of
from metrics_app.figures.rollups.coverage import ALL_LIVE, HOUR_OF_RUN, LABELS, coverage_of_tasks
from metrics_app.figures.rollups.of_tasks import TaskRollup
from metrics_app.figures.rollups.rollup import DIVIDING_LABELS, Rollup
from traces_app.database.raw_queries import Statement, sql_of
from traces_app.filtering.across_runs import (
    HAS_TASK,
    Rows,
    of_the_same_tasks,
    reads_complexity,
    with_their_tasks,
)
from traces_app.filtering.fields import read_end, read_moment
from traces_app.filtering.names import NO_VALUE
from traces_app.filtering.selection import Selection

# A task has one type, but its runs may differ in each of these.
_DIVIDERS = (*DIVIDING_LABELS, "complexity")
DIVISIONS = [each for n in range(len(_DIVIDERS) + 1) for each in combinations(_DIVIDERS, n)]

# A task's totals since one of its hours hold from there back to its previous hour. So they are
# added in the one and taken away in the other, and the rows since any hour count each task once.
_ADDED_AND_TAKEN_AWAY = """
    SELECT * FROM (
        SELECT type AS task_type, hour, lead(hour) OVER backwards AS previous, {totals}
        FROM ({by_hour}) AS by_hour WINDOW backwards AS (PARTITION BY task ORDER BY hour DESC)
    ) AS since, LATERAL (VALUES (hour, 1), (previous, -1)) AS signed (period, sign)
    WHERE period NOTNULL
"""


@dataclass(frozen=True)
class TaskTotals(Generic[Shape]):
    name: str
    shape: type[Shape]
    task: Any  # the expression that tells tasks apart
    totals: Mapping[str, Aggregate]  # counts and sums over a task's runs, which `shape` reads
    counts: Q = HAS_TASK  # the runs that are added up
    keys: Mapping[str, type] = field(default_factory=dict)  # those totals to group by

    def add_up(self, selection: Selection, **groups: Any) -> SumTable[Shape]:
        """Grouped by its keys, and then by these expressions over a run."""
        selection = _without_idle_limits(selection)
        if "since" in selection.filters and _division_of(selection.without("since"), groups) == ():
            return self._add_up_since(selection, groups)
        division = _division_of(selection, groups)
        stored, live = ALL_LIVE if division is None else coverage_of_tasks(selection)
        rollup, keys = self.stored_as(division or ()), list(self.keys)
        parts = [] if stored is None else [rollup.stored_sql(stored, keys, groups)]
        parts += [] if live is None else [self.live_sql(selection, live, groups)]
        return rollup.joined(parts, [*keys, *groups], is_stored=live is None)

    def _add_up_since(self, selection: Selection, groups: Mapping[str, Any]) -> SumTable[Shape]:
        """A task with a live run is counted anew, and what the stored rows say of it is undone."""
        (stored, live), names = coverage_of_tasks(selection), [*self.keys, *groups]
        if stored is None:
            parts = [self.live_sql(selection, Q(), groups)]
        else:
            parts = [self.since.stored_sql(stored, list(self.keys), groups)]
        if live:
            tasks = of_the_same_tasks(selection.runs.filter(HAS_TASK, live))
            parts.append(self.live_sql(selection, tasks, groups))
            parts.append(self._times("-1", self.live_sql(selection, tasks & ~live, groups), names))
        table = self.since.joined(parts, names, is_stored=live is None)
        left = {key: sums for key, sums in table.rows.items() if max(sums) > 0}
        return replace(table, rows=left)

    def stored_as(self, division: Sequence[str]) -> Rollup[Shape]:
        name = " ".join([self.name, *division])
        return TaskRollup(name, self.shape, {**self.keys, "complexity": str})

    @cached_property
    def since(self) -> Rollup[Shape]:
        return TaskRollup(f"{self.name} since", self.shape, self.keys)

    def of_each_task(self, runs: Rows, **groups: Any) -> Rows:
        """A row for each task, and for each value of these expressions."""
        tasks = runs.filter(self.counts).order_by().values(task=self.task, **groups)
        return tasks.annotate(**self.totals)

    def live_sql(self, selection: Selection, only: Q, groups: Mapping[str, Any]) -> Statement:
        runs = selection.runs.filter(only)
        if reads_complexity(groups):
            runs = with_their_tasks(runs, selection.peers.filter(only))
        tasks, values = sql_of(self.of_each_task(runs, **groups))
        return adding_sql(self.shape, tasks, [*self.keys, *groups]), values

    def hours_sql(self, runs: Rows) -> Statement:
        """The hourly rows of `since`, for the runs of whole task types."""
        by_hour, values = sql_of(self.of_each_task(runs, type=F("task_type"), hour=HOUR_OF_RUN))
        totals = (f"(sum({name}) OVER backwards)::bigint AS {name}" for name in self.totals)
        signed = _ADDED_AND_TAKEN_AWAY.format(by_hour=by_hour, totals=", ".join(totals))
        keys = ["period", "task_type", *self.keys]
        return self._times("sign", (adding_sql(self.shape, signed, [*keys, "sign"]), values), keys)

    def _times(self, factor: str, added: Statement, keys: Sequence[str]) -> Statement:
        sql, values = added
        sums = [f"sum({factor} * sum_{n}) AS sum_{n}" for n in range(len(terms_of(self.shape)))]
        return grouped_sql(f"({sql}) AS added", keys, sums), values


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
