"""A worker claims pending traces for a limited time, and then records the revision it analysed."""

from collections.abc import Sequence
from datetime import timedelta
from typing import Any

from django.conf import settings
from django.db import connection, transaction
from django.db.models import F, Q, QuerySet
from django.db.models.functions import Now
from django.dispatch import Signal

from traces_app.database.pending import lock_traces
from traces_app.models import Trace, first_that_fit
from traces_app.text import json_text

_BATCH_TRACES = 200
_BATCH_SPANS = 4000  # bounds a batch's memory, and how long a new run waits behind it
_SMALL_BATCH_SPANS = 600  # below this, a batch's own queries are over a tenth of its cost
_MAX_TURNS = 10_000
# A trace whose leases keep expiring may be killing the worker, so it is then analysed alone.
_MAX_ATTEMPTS_IN_BATCH = 2
_FREE = Q(leased_until=None) | Q(leased_until__lt=Now())

backlog_found = Signal()  # more traces are due than a batch can take

_FINISH = """
    UPDATE traces_app_trace AS trace
    SET analysed_revision = read.revision,
        due_at = CASE
            WHEN trace.revision = read.revision AND NOT read.running THEN NULL
            WHEN trace.complete THEN coalesce(trace.due_at, statement_timestamp())
            ELSE trace.last_received_at + %(quiet)s
        END,
        leased_until = NULL, attempts = 0, analysis_error = read.analysis_error,
        run_id = read.run_id, name = read.name, dialects = read.dialects,
        conversation = read.conversation, turn = read.turn
    FROM json_to_recordset(%(traces)s::json) AS read(
        id bigint, revision int, running bool, analysis_error text,
        run_id bigint, name text, dialects text[], conversation text, turn jsonb
    )
    WHERE trace.id = read.id AND trace.id = ANY(%(pks)s)
"""
_READ = (
    "id",
    "revision",
    "running",
    "analysis_error",
    "run_id",
    "name",
    "dialects",
    "conversation",
    "turn",
)


def claim(traces: QuerySet[Trace]) -> list[Trace]:
    """Lease the next batch of due traces, new spans first. No other worker gets them meanwhile."""
    due = traces.filter(_FREE, due_at__lte=Now()).order_by("can_wait", "due_at")
    if not (waiting := _sizes(due)):
        return []
    # Half is left for other workers, or one would work through the last large batch alone.
    half = sum(trace.span_count for trace in waiting) // 2
    max_spans = min(max(half, _SMALL_BATCH_SPANS), _BATCH_SPANS)
    count = len(first_that_fit(waiting[:_BATCH_TRACES], max_spans))
    if count < len(waiting):
        backlog_found.send(None)
    with transaction.atomic():
        free = with_running_flag(due).select_for_update(skip_locked=True, no_key=True)
        batch = _one_batch(free, count, max_spans)
        Trace.objects.filter(pk__in=[trace.pk for trace in batch]).update(
            leased_until=Now() + timedelta(seconds=settings.ANALYSIS_LEASE_SECONDS),
            attempts=F("attempts") + 1,
        )
    return batch


def any_waiting_for(seconds: float) -> bool:
    """Whether a trace that no worker holds has been due for this long."""
    return Trace.objects.filter(_FREE, due_at__lte=Now() - timedelta(seconds=seconds)).exists()


def enough_for_a_batch() -> bool:
    """Whether the due traces that no worker holds have the spans to fill a small batch."""
    due = Trace.objects.filter(_FREE, due_at__lte=Now())
    return sum(trace.span_count for trace in _sizes(due)) >= _SMALL_BATCH_SPANS


def with_running_flag(traces: QuerySet[Trace]) -> QuerySet[Trace]:
    """Adds `running`: the trace has no root span yet, and spans arrived a moment ago."""
    running = Q(complete=False, last_received_at__gt=Now() - _quiet_time())
    return traces.annotate(running=running)  # type: ignore[no-redef]  # Trace only declares it


def finish(locked: Sequence[Trace]) -> None:
    """Save what was derived. A trace that changed meanwhile, or is still running, stays pending."""
    read = [{column: getattr(trace, column) for column in _READ} for trace in locked]
    pks = [trace.pk for trace in locked]
    values: dict[str, Any] = {"traces": json_text(read), "pks": pks, "quiet": _quiet_time()}
    with connection.cursor() as cursor:
        cursor.execute(_FINISH, values)


@transaction.atomic
def release(claimed: Sequence[Trace], **changes: Any) -> None:
    """Leave the traces pending, for any worker to claim."""
    pks = lock_traces(trace.pk for trace in claimed)
    Trace.objects.filter(pk__in=pks).update(leased_until=None, attempts=0, **changes)


def _sizes(due: QuerySet[Trace]) -> list[Any]:
    """Rows with only `span_count`, for as many traces as two batches could take."""
    return list(due.values_list("span_count", named=True)[: 2 * _BATCH_TRACES])


def _one_batch(due: QuerySet[Trace], count: int, max_spans: int) -> list[Trace]:
    offered = list(due[:count])
    if retried := [trace for trace in offered if trace.attempts >= _MAX_ATTEMPTS_IN_BATCH]:
        return retried[:1]
    batch = list(first_that_fit(offered, max_spans))  # another worker may have taken the first
    last = batch[-1] if len(batch) > 1 else None
    if last and last.conversation:
        # It is taken whole, or each batch of its turns would analyse the whole conversation again.
        turns = due.filter(project=last.project_id, conversation=last.conversation, attempts=0)
        rest = list(turns.exclude(pk__in=[trace.pk for trace in batch])[:_MAX_TURNS])
        batch += first_that_fit(rest, settings.MAX_SPANS_PER_RUN)
    return batch


def _quiet_time() -> timedelta:
    return timedelta(seconds=settings.QUIET_SECONDS)
