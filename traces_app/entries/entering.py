"""Outcomes, labels and scores that come after the run, or even before its spans."""

import re
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Any

from django.db import transaction
from django.db.models import Q, QuerySet, Subquery

from traces_app.database.changes import restart_baselines
from traces_app.database.pending import lock_traces, mark_pending
from traces_app.models import Project, Run, RunDetail, Score, Trace
from traces_app.redaction import redacted
from traces_app.text import label, storable
from traces_app.vocabulary import Outcome

_TRACE_ID = re.compile("[0-9a-f]{32}")
_SCORE_FIELDS = ("name", "value", "source", "comment", "created_at")  # null if from a span


class BadTraceIdError(ValueError):
    pass


@dataclass(frozen=True, slots=True)
class Entry:
    """An outcome or labels that override what a run's spans say."""

    trace: Trace
    outcome: Outcome | None = None  # `unknown` removes an earlier one
    labels: dict[str, Any] = field(default_factory=dict)  # a value of None removes the override


def clean_trace_id(text: str) -> str:
    trace_id = text.lower()
    if not _TRACE_ID.fullmatch(trace_id) or not trace_id.strip("0"):
        raise BadTraceIdError("A trace id is 32 hexadecimal digits, not all zero.")
    return trace_id


def runs_named(project: Project, trace_id: str) -> QuerySet[Run]:
    """The run that a trace belongs to, if any. Any trace of a conversation will do."""
    return project.runs.filter(traces__project=project, traces__trace_id=storable(trace_id.lower()))


def find_trace(project: Project, trace_id: str) -> Trace | None:
    return project.traces.filter(trace_id=storable(trace_id.lower())).first()


def why_no_run(project: Project, trace_id: str) -> str:
    trace = find_trace(project, trace_id)
    if trace is None or not trace.span_count:
        return "No spans of this trace have arrived in this project."
    if trace.due_at:
        return "This trace has arrived and is waiting for analysis."
    if trace.analysis_error:
        return f"This trace could not be analysed. {trace.analysis_error}"
    return "This trace is stored, but it is not a run: it has no agent, tool call or task."


def trace_named(project: Project, trace_id: str) -> Trace:
    """The trace with this id. An empty one is created if its spans have not arrived yet."""
    return project.traces.get_or_create(trace_id=clean_trace_id(trace_id))[0]


def traces_of_same_run(trace: Trace) -> QuerySet[Trace]:
    """Looks the run up afresh, since an analysis may have changed it after the trace was read."""
    run = Subquery(Trace.objects.filter(pk=trace.pk).values("run"))
    return Trace.objects.filter(Q(pk=trace.pk) | Q(run=run))


def set_outcome(trace: Trace, outcome: Outcome) -> None:
    enter([Entry(trace, outcome=outcome)])


def set_labels(trace: Trace, labels: dict[str, Any]) -> None:
    enter([Entry(trace, labels=labels)])


@transaction.atomic
def enter(entries: Sequence[Entry]) -> None:
    """Apply one project's entries in order, in a fixed number of queries.

    Each is written to every trace of its run, so that it applies whichever trace is read.
    """
    if any(entry.labels for entry in entries):
        project = entries[0].trace.project
        entries = [replace(each, labels=_storable_labels(project, each.labels)) for each in entries]
    places = defaultdict(list)  # entry indexes by trace key; a run has its first trace's key
    for place, entry in enumerate(entries):
        for key in {entry.trace.pk, entry.trace.run_id or entry.trace.pk}:
            places[key].append(place)
    named = Trace.objects.filter(Q(pk__in=list(places)) | Q(run__in=list(places)))
    changed, has_new_type = [], False
    for trace in Trace.objects.filter(pk__in=lock_traces(named.values_list("pk", flat=True))):
        before = trace.outcome, trace.labels
        for place in sorted({*places[trace.pk], *places[trace.run_id]}):
            _apply(entries[place], trace)
        if (trace.outcome, trace.labels) != before:
            changed.append(trace)
            has_new_type |= bool(trace.run_id) and _type_in(trace.labels) != _type_in(before[1])
    if has_new_type:
        restart_baselines(changed[0].project)
    if changed:
        Trace.objects.bulk_update(changed, ["outcome", "labels"])
        mark_pending(trace.pk for trace in changed)


def _type_in(labels: dict[str, Any] | None) -> str | None:
    return labels.get("task_type") if labels else None


def _apply(entry: Entry, trace: Trace) -> None:
    if entry.outcome is not None:
        trace.outcome = None if entry.outcome == Outcome.UNKNOWN else entry.outcome
    labels = (trace.labels or {}) | entry.labels
    trace.labels = {name: value for name, value in labels.items() if value is not None} or None


def _storable_labels(project: Project, labels: dict[str, Any]) -> dict[str, Any]:
    return {
        name: label(redacted(project, value)) if isinstance(value, str) else value
        for name, value in labels.items()
    }


@transaction.atomic
def add_score(
    trace: Trace, name: str, value: float, *, source: str = "", comment: str = ""
) -> Score:
    score = trace.scores.create(value=value, **score_texts(trace.project, name, source, comment))
    mark_pending([trace.pk])
    return score


def score_texts(project: Project, name: str, source: str, comment: str) -> dict[str, str]:
    """A score's text fields as they are stored. Its comment is content, like a prompt."""
    return {
        "name": label(redacted(project, name)),
        "source": label(redacted(project, source)),
        "comment": redacted(project, comment) if project.keep_content else "",
    }


def scores_of(project: Project, trace_id: str) -> list[Score]:
    """The scores of the trace's run, oldest first. Those from spans are not database rows."""
    trace = find_trace(project, trace_id)
    if trace is None:
        return []
    sent = RunDetail.objects.filter(run=trace.run_id).values_list("scores", flat=True).first()
    return [
        *(Score(**{name: score.get(name) for name in _SCORE_FIELDS}) for score in sent or []),
        *Score.objects.filter(trace__in=traces_of_same_run(trace)),
    ]
