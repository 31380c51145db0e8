"""Marks traces as pending analysis. The mark is on the trace's row, so it cannot get lost."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass

import msgspec
from django.db import transaction
from django.db.models import Count, F, Func, IntegerField, Q, QuerySet, Subquery, Sum
from django.db.models.functions import Coalesce, Now

from traces_app.database.changes import restart_baselines
from traces_app.jobs.requesting import pending_jobs, wake_worker
from traces_app.models import ANALYSIS_VERSION, Job, Project, Trace
from traces_app.project_settings import ProjectSettings

ANALYSIS_TASK = "metrics_app.tasks.analyse_pending"
_QUEUE_BATCH = 2000


@dataclass(frozen=True)
class Status:
    spans: int
    runs: int
    pending_runs: int
    failed_analyses: int
    pending_jobs: int
    failed_jobs: int


def status(project: Project) -> Status:
    """All from one snapshot, since work passes between pending traces, runs and jobs."""
    jobs = pending_jobs(project)
    counts = Project.objects.filter(pk=project.pk).values("queued_version")
    counted = counts.annotate(
        spans=Sum("traces__span_count", default=0),
        run_count=Count("traces", filter=Q(traces__run=F("traces__pk"))),
        pending_runs=Count("traces", filter=Q(traces__due_at__isnull=False)),
        failed_analyses=Count("traces", filter=Q(traces__analysis_error__isnull=False)),
        pending_jobs=_count_of(jobs),
        failed_jobs=_count_of(jobs.exclude(error=None)),
    ).get()
    # After an upgrade or a change of settings, queuing the traces again is itself a job to do.
    is_outdated = counted["queued_version"] < ANALYSIS_VERSION
    return Status(
        spans=counted["spans"],
        runs=counted["run_count"],
        pending_runs=counted["pending_runs"],
        failed_analyses=counted["failed_analyses"],
        pending_jobs=counted["pending_jobs"] + is_outdated,
        failed_jobs=counted["failed_jobs"],
    )


def _count_of(jobs: QuerySet[Job]) -> Coalesce:
    count = Func("pk", function="count", output_field=IntegerField())
    return Coalesce(Subquery(jobs.values(count=count)), 0)


def wake_analysis() -> None:
    wake_worker(ANALYSIS_TASK)


def mark_pending(trace_pks: Iterable[int]) -> None:
    """Have these traces analysed again now. Those with no spans yet wait for them."""
    with transaction.atomic():
        traces = Trace.objects.filter(pk__in=lock_traces(trace_pks), span_count__gt=0)
        traces.update(revision=F("revision") + 1, due_at=Now(), can_wait=False)
        transaction.on_commit(wake_analysis, robust=True)


@transaction.atomic
def hurry_postponed(traces: QuerySet[Trace]) -> int:
    """Make the postponed turns of long runs due now, since someone waits. Returns how many."""
    postponed = traces.filter(complete=True, due_at__gt=Now())
    free = postponed.select_for_update(skip_locked=True, no_key=True).values("pk")
    return Trace.objects.filter(pk__in=free).update(due_at=Now())


def lock_traces(trace_pks: Iterable[int]) -> list[int]:
    """Lock the traces that still exist, in the order that all writers use."""
    traces = Trace.objects.filter(pk__in=list(trace_pks)).order_by("project_id", "trace_id")
    return list(traces.select_for_update(no_key=True).values_list("pk", flat=True))


def change_settings(project: Project, change: Callable[[ProjectSettings], ProjectSettings]) -> None:
    """Apply `change` to the latest settings, and have the project's runs judged by the result."""
    with transaction.atomic():
        latest = Project.objects.select_for_update(no_key=True).get(pk=project.pk)
        changed = change(latest.settings)
        project.settings_json = msgspec.json.decode(msgspec.json.encode(changed))
        if changed == latest.settings:
            return
        project.queued_version = 0
        project.save(update_fields=["settings_json", "queued_version"])
    queue_all(project)


def queue_all(project: Project) -> None:
    """Queue every trace for analysis at a low priority, in batches so that no sender waits."""
    restart_baselines(project)
    after = 0
    # In order of arrival, which is how their rows lie on disk. Trace ids are random.
    pks = project.traces.filter(span_count__gt=0).order_by("pk").values_list("pk", flat=True)
    while batch := list(pks.filter(pk__gt=after)[:_QUEUE_BATCH]):
        with transaction.atomic():
            locked = Trace.objects.filter(pk__in=lock_traces(batch))
            locked.filter(due_at__isnull=False).update(revision=F("revision") + 1)
            locked.filter(due_at=None).update(
                revision=F("revision") + 1, due_at=Now(), can_wait=True
            )
        after = batch[-1]
    # Recorded only at the end, so that `queue_outdated` repeats this if it was interrupted.
    same_settings = Project.objects.filter(pk=project.pk, settings_json=project.settings_json)
    same_settings.update(queued_version=ANALYSIS_VERSION)
    transaction.on_commit(wake_analysis, robust=True)


def queue_outdated() -> None:
    """Catch up after an upgrade, or after a change of settings that was interrupted."""
    for project in Project.objects.filter(queued_version__lt=ANALYSIS_VERSION):
        queue_all(project)
