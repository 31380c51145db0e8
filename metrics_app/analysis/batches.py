"""Analyses pending traces a batch at a time. Workers and commands run this same code."""

import logging
import time
from collections.abc import Callable, Sequence
from copy import copy
from itertools import groupby
from operator import attrgetter

from django.db import InterfaceError, OperationalError, transaction
from django.db.models import Q, QuerySet

from metrics_app.analysis.claims import claim, finish, release
from metrics_app.analysis.examining import examine_traces
from metrics_app.analysis.garbage import without_garbage_collection
from metrics_app.analysis.grouping import regroup
from metrics_app.analysis.postponing import postpone_long_runs
from metrics_app.analysis.reading import Reading
from metrics_app.analysis.writing import replace_runs, rows_of
from traces_app.database.changes import note_changed_runs
from traces_app.database.pending import hurry_postponed, lock_traces
from traces_app.database.raw_queries import fetch
from traces_app.database.ungrouped import queue_for_grouping
from traces_app.jobs.requesting import request_jobs_that_follow_runs
from traces_app.models import Project, Run, Trace
from traces_app.text import preview

_MAX_ATTEMPTS = 5
_POLL_SECONDS = 0.05

logger = logging.getLogger(__name__)


class _DeletedMeanwhileError(Exception):
    pass


@without_garbage_collection()
def analyse_next_batch(among: QuerySet[Trace] | None = None) -> int:
    """Claim and analyse one batch, of any project by default. Returns how many traces it had."""
    batch = claim(Trace.objects.all() if among is None else among)
    by_project = attrgetter("project_id")
    for _, traces in groupby(sorted(batch, key=by_project), key=by_project):
        _analyse_or_record_failure(list(traces))
    return len(batch)


def drain(project: Project, on_progress: Callable[[int], None] | None = None) -> None:
    """Return once all of the project that is due now has been analysed, here or by any worker.

    `on_progress` is told how many traces are left.
    """
    analyse_now(project.traces.all(), on_progress)


def analyse_now(traces: QuerySet[Trace], on_progress: Callable[[int], None] | None = None) -> None:
    ((now,),) = fetch("SELECT statement_timestamp()")
    due_or_postponed = Q(due_at__lte=now) | Q(complete=True, last_received_at__lte=now)
    due = traces.filter(due_or_postponed, due_at__isnull=False)
    left = due.count()
    while left:
        if not (analysed := analyse_next_batch(traces)) and not hurry_postponed(traces):
            time.sleep(_POLL_SECONDS)  # a worker has claimed the rest
        # Counting after every batch would take quadratic time on a large backlog.
        left = left - analysed if 0 < analysed < left else due.count()
        if on_progress:
            on_progress(left)


def _analyse_or_record_failure(traces: Sequence[Trace]) -> None:
    """If a batch fails, each half is tried alone, until the failing trace is found."""
    if traces[0].attempts >= _MAX_ATTEMPTS:
        _record_failure(
            traces[0], "The worker stopped each time it tried. It may need more memory."
        )
        return
    try:
        _analyse([copy(trace) for trace in traces])
    except (OperationalError, InterfaceError):
        raise  # the database is at fault, so the trace is tried again when its lease ends
    except (_DeletedMeanwhileError, Project.DoesNotExist):
        release(traces)
    except Exception as error:
        if len(traces) > 1:
            _analyse_or_record_failure(traces[: len(traces) // 2])
            _analyse_or_record_failure(traces[len(traces) // 2 :])
        else:
            logger.exception("Trace %s could not be analysed.", traces[0].trace_id)
            _record_failure(traces[0], f"{type(error).__name__}: {error}")


def _analyse(claimed: Sequence[Trace]) -> None:
    # Read after the claim, so that any later change of settings raises the revision again.
    project = Project.objects.get(pk=claimed[0].project_id)
    reading = Reading(project)
    reading.open(claimed)
    if not (claimed := postpone_long_runs(project, claimed, reading)):
        return
    with transaction.atomic():
        grouping = regroup(project, claimed, reading)
        reading.open_runs(grouping.runs)
        tables = rows_of([examine_traces(traces, reading) for traces in grouping.runs], project)

        # Senders and reviewers wait for these locks, so they are taken after the slow work.
        pks = {trace.pk for traces in [claimed, *grouping.runs] for trace in traces}
        if len(lock_traces(pks)) < len(pks):
            raise _DeletedMeanwhileError
        finish(claimed)
        Trace.objects.bulk_update(grouping.moved, ["run"], batch_size=500)
        replace_runs(grouping.outdated_runs, tables)
        written = (traces[0].pk for traces in grouping.runs)
        queue_for_grouping(project, {*grouping.outdated_runs, *written})
        note_changed_runs(project, [row["occurred_at"] for row in tables[Run]])
        request_jobs_that_follow_runs(project)


def _record_failure(trace: Trace, error: str) -> None:
    trace.analysis_error = preview(error)
    with transaction.atomic():
        if lock_traces([trace.pk]):
            trace.refresh_from_db(fields=["run"])  # it keeps its last good analysis
            finish([trace])
