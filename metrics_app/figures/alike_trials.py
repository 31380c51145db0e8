"""Widens intervals where tasks were tried several times, since their trials tend to end alike."""

# ruff: noqa: RUF009 (these calls make dataclass fields)

from dataclasses import dataclass, replace
from itertools import chain
from typing import Any

from django.db.models import Count, F, Q, Sum

from metrics_app.figures.adding import Sums, SumTable, clustered
from metrics_app.figures.efficiency import WITHOUT_TASK
from metrics_app.figures.rollups.task_totals import TaskTotals
from metrics_app.figures.sums import KNOWN_STOPS, RUNS, Cuts, OwnSums
from metrics_app.statistics.rates import Clusters, Rate, clustered_proportion
from traces_app.filtering.metric_filters import JUDGED
from traces_app.filtering.selection import Selection
from traces_app.vocabulary import RIGHT_STOPS, Outcome, Stop

_REFERENCE, _RULES = Q(has_reference=True), Q(has_reference=False)
_HITS_AND_TRIALS = {
    "success": (
        Count("task_key", filter=Q(outcome=Outcome.SUCCESS)),
        Count("task_key", filter=JUDGED),
    ),
    "loops": (Count("task_key", filter=Q(has_loop=True)), Count("has_loop")),
    "stops": (
        Count("task_key", filter=Q(stop__in=sorted(RIGHT_STOPS))),
        Count("task_key", filter=~Q(stop=Stop.UNKNOWN)),
    ),
    "calls": (Sum("calls_worked"), Sum("calls_judged")),
    "reference": (
        Sum("choices_right", filter=_REFERENCE, default=0),
        Sum("choices_judged", filter=_REFERENCE, default=0),
    ),
    "rules": (
        Sum("choices_right", filter=_RULES, default=0),
        Sum("choices_judged", filter=_RULES, default=0),
    ),
}


@dataclass(frozen=True, slots=True)
class TaskSums(Sums):
    """Each task is a cluster. A run with no task id is a task of its own."""

    success: Clusters = clustered("success_hits", "success_trials")
    loops: Clusters = clustered("loops_hits", "loops_trials")
    stops: Clusters = clustered("stops_hits", "stops_trials")
    calls: Clusters = clustered("calls_hits", "calls_trials")
    reference: Clusters = clustered("reference_hits", "reference_trials")
    rules: Clusters = clustered("rules_hits", "rules_trials")


TASKS = TaskTotals(
    "tasks",
    TaskSums,
    task=F("task_key"),
    totals={
        f"{name}_{part}": total
        for name, pair in _HITS_AND_TRIALS.items()
        for part, total in zip(("hits", "trials"), pair, strict=True)
    },
)


def sum_tasks(selection: Selection, cuts: Cuts = None, **keys: Any) -> SumTable[TaskSums]:
    """Grouped as by `sum_runs`. Empty if no task has an id."""
    table = TASKS.add_up(selection, **keys)
    if not any(map(any, table.rows.values())):
        return SumTable(TaskSums, {})
    others = RUNS.add_up(selection, where=WITHOUT_TASK, cuts=cuts, **keys).by(lambda *key: key)
    return table.plus((key, _as_tasks(sums)) for key, sums in others.items())


def _as_tasks(runs: OwnSums) -> list[int]:
    """A row of `TaskSums` in which each of these runs is a task."""

    def single(hits: int, trials: int) -> Clusters:
        return Clusters(trials, hits, trials, hits, hits, trials)

    stops = {stop: getattr(runs, stop) for stop in KNOWN_STOPS}
    return list(
        chain(
            single(runs.successes, runs.judged),
            single(runs.loops, runs.loops + runs.no_loops),
            single(sum(stops[stop] for stop in RIGHT_STOPS), sum(stops.values())),
            *(runs.calls, runs.choices_by_reference, runs.choices_by_rules),
        )
    )


def widened(rate: Rate, tasks: Clusters) -> Rate:
    """The figure of a single task speaks only of that task, so its interval stays."""
    by_task = clustered_proportion(tasks)
    if tasks.clusters < 2 or rate.low is None or rate.high is None:
        return rate
    return replace(
        rate, low=min(rate.low, by_task.low or 0), high=max(rate.high, by_task.high or 0)
    )
