"""Claims due jobs and runs them. Workers, the job process and commands all use this code."""

import logging
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from datetime import timedelta
from uuid import uuid4

from django.conf import settings
from django.db import DatabaseError, InterfaceError, connection, transaction
from django.db.models import Case, Exists, OuterRef, Q, QuerySet, When
from django.db.models.functions import Now
from django.utils.module_loading import import_string

from traces_app.jobs.requesting import delay_of, hurry_jobs, kinds_with, pending_jobs
from traces_app.models import Job, Project, Trace
from traces_app.text import preview

_LONGEST_PAUSE = timedelta(hours=1)
_LONGEST_WAIT_FOR_BACKLOG = timedelta(seconds=30)
_POLL_SECONDS = 0.1

logger = logging.getLogger(__name__)


def due_jobs() -> QuerySet[Job]:
    """Those that can be claimed now."""
    is_free = Q(leased_until=None) | Q(leased_until__lt=Now())
    return Job.objects.filter(is_free, due_at__lte=Now(), kind__in=settings.JOB_KINDS)


def jobs_to_start() -> QuerySet[Job]:
    """The due jobs, except those that would soon have to run again for their project's backlog."""
    backlog = Trace.objects.filter(project=OuterRef("project"), due_at__lte=Now())
    can_wait = Q(kind__in=kinds_with("follows_runs"), due_at__gt=Now() - _LONGEST_WAIT_FOR_BACKLOG)
    return due_jobs().exclude(can_wait & Q(Exists(backlog)))


def run_next_job(among: QuerySet[Job]) -> bool:
    """Claim and run the one that has been due longest. Returns False if there was none."""
    job = _claim(among)
    if job is None:
        return False
    try:
        with _renewing_lease(job):
            again_in = import_string(settings.JOB_KINDS[job.kind]["function"])(job.project)
    except Exception as error:
        logger.exception("The job %r of project %s failed.", job.kind, job.project_id)
        error_text = preview(f"{type(error).__name__}: {error}")
        _held(job).update(error=error_text, leased_until=Now() + _lease_time(job), lease_id=None)
    else:
        _finish(job, again_in)
    return True


def finish_jobs(project: Project, *, as_server: bool = False) -> None:
    """Return once the project's pending jobs have run, here or in any other process.

    For commands, since no worker may be running. A job that fails is left for its next attempt.
    """
    # While runs keep arriving some job is always pending, so each needs to finish only once.
    wanted: dict[int, int] = {}
    has_not_failed = Q(error=None, attempts__lte=1)
    jobs = pending_jobs(project).exclude(kind__in=() if as_server else kinds_with("server_only"))
    while True:
        unfinished = []
        for job in jobs.filter(has_not_failed | Q(pk__in=due_jobs())):
            if job.requests_served < wanted.setdefault(job.pk, job.requests):
                unfinished.append(job.pk)
        if not unfinished:
            return
        hurry_jobs(project)
        if not run_next_job(due_jobs().filter(pk__in=unfinished)):
            time.sleep(_POLL_SECONDS)  # another process holds them


@transaction.atomic
def _claim(among: QuerySet[Job]) -> Job | None:
    job = among.order_by("due_at").select_for_update(skip_locked=True).first()
    if job:
        job.attempts += 1
        job.lease_id = uuid4()
        Job.objects.filter(pk=job.pk).update(
            attempts=job.attempts, lease_id=job.lease_id, leased_until=Now() + _lease_time(job)
        )
    return job


def _finish(job: Job, again_in: timedelta | None) -> None:
    """A function that returns a time is run again after it, and is not pending until then."""
    requested_meanwhile = When(requests__gt=job.requests, then=Now() + delay_of(job.kind))
    _held(job).update(
        requests_served=job.requests,
        due_at=Case(
            requested_meanwhile,
            default=None if again_in is None else Now() + again_in,
            output_field=Job._meta.get_field("due_at"),
        ),
        leased_until=None,
        lease_id=None,
        attempts=0,
        error=None,
    )


@contextmanager
def _renewing_lease(job: Job) -> Iterator[None]:
    """A job may take any time, and yet the job of a killed process is soon free again."""
    ended = threading.Event()

    def renew() -> None:
        while not ended.wait(settings.ANALYSIS_LEASE_SECONDS / 3):
            with suppress(DatabaseError, InterfaceError):  # the next round tries again
                _held(job).update(leased_until=Now() + _lease_time(job))
            connection.close()

    threading.Thread(target=renew, name="renew lease", daemon=True).start()
    try:
        yield
    finally:
        ended.set()


def _held(job: Job) -> QuerySet[Job]:
    """Its row, unless the lease ran out and another process has claimed it."""
    return Job.objects.filter(pk=job.pk, lease_id=job.lease_id)


def _lease_time(job: Job) -> timedelta:
    """It doubles with each attempt, which spaces out a job that raises or kills its process."""
    doublings = min(job.attempts - 1, 16)
    return min(timedelta(seconds=settings.ANALYSIS_LEASE_SECONDS) * 2**doublings, _LONGEST_PAUSE)
