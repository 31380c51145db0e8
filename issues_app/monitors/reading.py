"""Reads runs for the monitors, as they would be if nobody had reviewed them."""

from collections.abc import Iterator
from datetime import datetime, timedelta
from typing import Any

from django.db.models import F, Q, QuerySet

from ingest.transcript import Ending
from issues_app.issues.history import FRESH_FOR
from issues_app.models import Checkpoint
from issues_app.monitors.watcher import Observation
from metrics_app.pilot.parts import before_review
from traces_app.models import Project, Run
from traces_app.vocabulary import Outcome

_BATCH_RUNS = 5000
_CLOCK_ERROR = timedelta(days=1)  # a run from further ahead would make all others look old
_ARRIVAL = F("first_trace__first_received_at")

Position = tuple[datetime, int]  # a run's start and its key


def watched_runs(project: Project, after: Position | None = None) -> QuerySet[Run]:
    """In the order in which they started. Runs without times have no such order."""
    runs = project.runs.filter(has_times=True).exclude(ending=Ending.RUNNING)
    if after:
        at, pk = after
        runs = runs.filter(Q(occurred_at__gt=at) | Q(pk__gt=pk), occurred_at__gte=at)
    return runs.order_by("occurred_at", "pk")


def position_of(checkpoint: Checkpoint | None) -> Position | None:
    return (checkpoint.occurred_at, checkpoint.run_pk) if checkpoint else None


def observations(
    project: Project, after: Position | None, restarted_at: datetime | None
) -> Iterator[tuple[Position, Observation]]:
    corrected = map(before_review, ("outcome", "calls_worked", "calls_judged", "has_loop"))
    labels = ("task_type", "environment")
    columns: list[Any] = ["occurred_at", "pk", _ARRIVAL, *labels, "cost", *corrected]
    while True:
        rows = watched_runs(project, after).values_list(*columns, "suspect_if_ungraded")
        batch = list(rows[:_BATCH_RUNS])
        for at, pk, arrival, task_type, environment, cost, *verdict in batch:
            after = at, pk
            if at < arrival + _CLOCK_ERROR:
                run = Observation(at.timestamp(), task_type, environment, _counts(*verdict), cost)
                run.is_fresh = arrival - at < FRESH_FOR
                run.is_history = restarted_at is not None and arrival < restarted_at
                yield after, run
        if len(batch) < _BATCH_RUNS:
            return


def _counts(
    outcome: str, calls_worked: int, calls_judged: int, has_loop: bool | None, suspect: bool
) -> dict[str, tuple[int, int]]:
    return {
        "success": (outcome == Outcome.FAILURE, outcome != Outcome.UNKNOWN),
        "tool_success": (calls_judged - calls_worked, calls_judged),
        "loop_rate": (bool(has_loop), has_loop is not None),
        "suspect_rate": (suspect, 1),
    }
