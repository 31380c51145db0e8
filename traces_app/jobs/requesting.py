"""Asks for jobs, and tells which are still to be done."""

import logging
from datetime import timedelta

from celery import current_app
from django.conf import settings
from django.db import connection, transaction
from django.db.models import F, QuerySet
from django.db.models.functions import Now
from kombu.exceptions import OperationalError

from traces_app.models import Job, Project

JOBS_TASK = "misstep.operations.tasks.start_due_jobs"

_REQUEST = """
    INSERT INTO traces_app_job AS job (project_id, kind, due_at)
    SELECT %s, kind, statement_timestamp() + delay
    FROM unnest(%s::text[], %s::interval[]) AS requested (kind, delay)
    ON CONFLICT (project_id, kind) DO UPDATE
    SET requests = job.requests + 1, due_at = least(job.due_at, excluded.due_at)
"""

logger = logging.getLogger(__name__)


def request_job(project: Project, kind: str) -> None:
    """The job's row stays locked until the commit, so do this last in a transaction."""
    _request(project, [kind])


def request_jobs_that_follow_runs(project: Project) -> None:
    """Call this in each transaction that writes or deletes runs."""
    _request(project, kinds_with("follows_runs"))


def _request(project: Project, kinds: list[str]) -> None:
    delays = [delay_of(kind) for kind in kinds]
    with connection.cursor() as cursor:
        cursor.execute(_REQUEST, [project.pk, kinds, delays])
    if not all(delays):
        transaction.on_commit(wake_jobs, robust=True)


def pending_jobs(project: Project) -> QuerySet[Job]:
    """Those that were requested and have not finished since, whether waiting, running or failed."""
    return project.jobs.filter(requests__gt=F("requests_served"), kind__in=settings.JOB_KINDS)


@transaction.atomic
def hurry_jobs(project: Project) -> int:
    """Make the pending jobs due now, since someone waits for them. Returns how many were not."""
    delayed = pending_jobs(project).filter(due_at__gt=Now()).select_for_update(skip_locked=True)
    return Job.objects.filter(pk__in=delayed.values("pk")).update(due_at=Now())


def wake_jobs() -> None:
    wake_worker(JOBS_TASK)


def wake_worker(task: str) -> None:
    """Tell a worker that there is work. Beat does so too, so a lost message is harmless."""
    try:
        current_app.send_task(task, retry=False, expires=60)
    except OperationalError:
        logger.warning("The broker is down. Pending work is done once it is back.")


def kinds_with(option: str) -> list[str]:
    return [kind for kind, options in settings.JOB_KINDS.items() if options.get(option)]


def delay_of(kind: str) -> timedelta:
    return timedelta(seconds=settings.JOB_KINDS[kind].get("delay_seconds", 0))
