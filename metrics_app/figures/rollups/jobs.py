"""The background jobs that fill a project's rollups, and recompute them when runs change."""

from collections.abc import Iterator
from contextlib import contextmanager
from datetime import UTC, datetime, timedelta

from django.db import transaction

from metrics_app.figures.rollups.coverage import ROLLUP_VERSION
from metrics_app.figures.rollups.due import QUIET_TIME, Due, due_in
from metrics_app.models import ChangedHour, RolledProject, RollupRow
from traces_app.database.locks import lock_rollups
from traces_app.database.raw_queries import fetch
from traces_app.jobs.requesting import pending_jobs, request_job
from traces_app.models import Project

MIN_RUNS = 5000  # a smaller project is quick to add up live, and stores no rollups
_LONG_AGO = datetime.fromtimestamp(0, UTC)  # a mark of this age is due at once

_MARK_EVERY_HOUR = """
    INSERT INTO metrics_app_changedhour (project_id, hour, changed_at, task_type)
    SELECT DISTINCT project_id, date_trunc('hour', occurred_at, 'UTC'), %s,
        CASE WHEN task_id NOTNULL THEN task_type END
    FROM traces_app_run WHERE project_id = %s
"""


def update_rollups(project: Project) -> timedelta | None:
    """It runs in a worker, which has spans to analyse, so it leaves long work to `fill_rollups`.

    It also runs unasked, since a draw for a sample marks hours and requests no job.
    """
    if not _start_if_large(project):
        return None
    is_filling = pending_jobs(project).filter(kind="fill_rollups").exists()
    if not is_filling and (due := due_in(project)).is_little():
        _recompute(due)
    else:
        request_job(project, "fill_rollups")
    is_behind = ChangedHour.objects.filter(project=project).exists()
    return QUIET_TIME if is_behind else timedelta(minutes=1)


def fill_rollups(project: Project) -> None:
    _recompute(due_in(project))


@transaction.atomic
def hurry_rollups(project: Project) -> None:
    """Have whatever changed recomputed, even if it is still changing."""
    changed = ChangedHour.objects.filter(project=project).values("hour").distinct()
    marks = [ChangedHour(project=project, changed_at=_LONG_AGO, **mark) for mark in changed]
    # This one hurries the task types whose hours have been recomputed already.
    marks.append(ChangedHour(project=project, changed_at=_LONG_AGO, hour=_LONG_AGO))
    ChangedHour.objects.bulk_create(marks)
    request_job(project, "update_rollups")


@transaction.atomic
def _start_if_large(project: Project) -> bool:
    """Returns whether the project has rollups. They start empty, with every hour marked."""
    rolled = RolledProject.objects.filter(project=project)
    if rolled.filter(version=ROLLUP_VERSION).exists():
        return True
    lock_rollups(project)
    for model in (ChangedHour, RollupRow, RolledProject):
        model.objects.filter(project=project).delete()
    if not project.runs.order_by()[MIN_RUNS - 1 :].exists():
        return False
    rolled.create(project=project, version=ROLLUP_VERSION)
    fetch(_MARK_EVERY_HOUR, [_LONG_AGO, project.pk])
    return True


def _recompute(due: Due) -> None:
    # Imported here, so that a worker loads the figures only for a large project.
    from metrics_app.figures.rollups.storing import roll_up_day, roll_up_task_types

    for day, hours in due.hours.items():
        with _locked(due.project) as rolled:
            if rolled:
                roll_up_day(rolled, day, hours)
    if due.task_types:
        with _locked(due.project) as rolled:
            if rolled:
                roll_up_task_types(rolled, due.task_types)


@contextmanager
def _locked(project: Project) -> Iterator[RolledProject | None]:
    """Gives None if the project has been deleted meanwhile."""
    with transaction.atomic():
        lock_rollups(project)
        yield RolledProject.objects.filter(project=project, version=ROLLUP_VERSION).first()
