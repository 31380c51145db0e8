"""Deletes runs and projects completely, in short transactions that block no sender or worker."""

from collections.abc import Collection, Iterator
from dataclasses import dataclass
from datetime import timedelta

from django.db import transaction
from django.db.models import Count, Exists, F, OuterRef, Q, QuerySet, Sum
from django.db.models.functions import Now

from traces_app.database.changes import note_deleted_runs
from traces_app.database.locks import lock_conversations, lock_issues, lock_rollups
from traces_app.jobs.requesting import request_jobs_that_follow_runs
from traces_app.models import Lease, Project, Review, RiskModel, SpanKey, Trace, first_that_fit
from traces_app.text import counted

MAX_RETENTION_DAYS = 36_500
_BATCH_TRACES = 200
_BATCH_SPANS = 20_000


@dataclass(frozen=True, slots=True)
class Amount:
    runs: int = 0
    traces: int = 0
    spans: int = 0

    def __add__(self, other: "Amount") -> "Amount":
        return Amount(self.runs + other.runs, self.traces + other.traces, self.spans + other.spans)

    def __str__(self) -> str:
        counts = {"run": self.runs, "trace": self.traces, "span": self.spans}
        return ", ".join(counted(count, noun) for noun, count in counts.items())


def delete_trace(trace: Trace) -> Amount:
    """Delete a trace, and the rest of its run if it belongs to one."""
    deleted = _delete(trace.project, trace.project.traces.all(), [trace.pk])
    _forget_deleted_runs(trace.project)
    return deleted


def delete_traces(project: Project, traces: QuerySet[Trace]) -> Amount:
    """In batches. The queryset must hold either all the traces of a run, or none of them."""
    deleted = sum((amount for amount, _ in _in_batches(project, traces)), Amount())
    _forget_deleted_runs(project)
    return deleted


def delete_project(project: Project) -> Amount:
    """If this is interrupted, the project is left with fewer runs, each of them whole."""
    traces = project.traces.all()
    deleted = delete_traces(project, traces)
    with transaction.atomic():
        lock_rollups(project)
        sent_meanwhile = list(traces.values_list("pk", flat=True))
        deleted += _delete(project, traces, sent_meanwhile)
        # From here on, a sender's new trace waits, and then fails because its project is gone.
        list(Project.objects.filter(pk=project.pk).select_for_update())
        SpanKey.objects.filter(trace_id__in=traces.values("pk")).delete()
        Project.objects.filter(pk=project.pk).delete()
    return deleted


def count_expired(project: Project) -> Amount:
    """What the age limit would delete now. The project need not be saved."""
    return amount_of(_expired(project))


def delete_expired(project: Project, after: int = 0) -> Iterator[tuple[Amount, int]]:
    """Delete batch by batch. Each yields its amount, and the `after` to resume from."""
    return _in_batches(project, _expired(project), after)


@transaction.atomic
def _forget_deleted_runs(project: Project) -> None:
    """The risk and the monitors learned from them. The age limit deletes too often to do this."""
    RiskModel.objects.filter(pk=project.pk).exclude(weights_checksum=0).update(settings_checksum=0)
    note_deleted_runs(project)
    request_jobs_that_follow_runs(project)


def _expired(project: Project) -> QuerySet[Trace]:
    """A run's age is that of its latest span. It is kept while someone has it open in a queue."""
    if project.retention_days is None:
        return Trace.objects.none()
    age_limit = timedelta(days=min(project.retention_days, MAX_RETENTION_DAYS))
    kept = Q(last_received_at__gte=Now() - age_limit)
    kept |= Q(Exists(Lease.objects.filter(trace=OuterRef("pk"), until__gt=Now())))
    if project.retain_reviewed:
        kept |= Q(Exists(Review.objects.filter(trace=OuterRef("pk"), replaced_at=None)))
    kept_turns = Trace.objects.filter(kept, run=OuterRef("run"))
    return project.traces.filter(~kept, ~Exists(kept_turns))


def _in_batches(
    project: Project, traces: QuerySet[Trace], after: int = 0
) -> Iterator[tuple[Amount, int]]:
    """In order of arrival, so that a batch's rows lie together on disk."""
    in_order = traces.order_by("pk").only("span_count", "project")
    while offered := list(in_order.filter(pk__gt=after)[:_BATCH_TRACES]):
        batch = first_that_fit(offered, _BATCH_SPANS)
        after = batch[-1].pk
        yield _delete(project, traces, [trace.pk for trace in batch]), after


@transaction.atomic
def _delete(project: Project, allowed: QuerySet[Trace], trace_pks: Collection[int]) -> Amount:
    """Delete the whole runs of these traces, as far as they are `allowed` once locked.

    The locks are taken in the usual order: issues, conversations, then traces.
    """
    lock_issues(project)
    names = _whole_runs(trace_pks).values_list("conversation", "trace_id")
    lock_conversations(project, {conversation or trace_id for conversation, trace_id in names})
    in_order = _whole_runs(trace_pks).order_by("trace_id").select_for_update()
    locked = list(in_order.values_list("pk", flat=True))
    to_delete = list(allowed.filter(pk__in=locked).values_list("pk", flat=True))
    traces = Trace.objects.filter(pk__in=to_delete)
    amount = amount_of(traces)
    SpanKey.objects.filter(trace_id__in=to_delete).delete()
    quoting = project.issues.filter(quoted_trace__in=to_delete)
    quoting.update(title=F("plain_title"), quoted_trace=None)
    traces.delete()
    request_jobs_that_follow_runs(project)
    return amount


def _whole_runs(trace_pks: Collection[int]) -> QuerySet[Trace]:
    named = Trace.objects.filter(pk__in=trace_pks)
    runs = list(named.exclude(run=None).values_list("run", flat=True))
    return Trace.objects.filter(Q(pk__in=trace_pks) | Q(run__in=runs))


def amount_of(traces: QuerySet[Trace]) -> Amount:
    counts = traces.aggregate(
        runs=Count("pk", filter=Q(run=F("pk"))),
        traces=Count("pk"),
        spans=Sum("span_count", default=0),
    )
    return Amount(**counts)
