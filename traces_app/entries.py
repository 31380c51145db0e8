"""Outcomes, labels and scores that come after the run, or even before its spans."""

import re
from typing import Any

from django.db import transaction
from django.db.models import Q, QuerySet

from traces_app.models import Project, Run, RunDetail, Score, Trace
from traces_app.pending import lock_traces, mark_pending
from traces_app.text import label, storable
from traces_app.vocabulary import Outcome

_TRACE_ID = re.compile("[0-9a-f]{32}")
_SCORE_FIELDS = ("name", "value", "source", "comment")


class BadTraceIdError(ValueError):
    pass


def clean_trace_id(text: str) -> str:
    trace_id = text.lower()
    if not _TRACE_ID.fullmatch(trace_id) or not trace_id.strip("0"):
        raise BadTraceIdError("A trace id is 32 hexadecimal digits, not all zero.")
    return trace_id


def runs_named(project: Project, trace_id: str) -> QuerySet[Run]:
    """The run that a trace belongs to, if any: each trace of a conversation names its run."""
    return project.runs.filter(traces__project=project, traces__trace_id=storable(trace_id.lower()))


def why_no_run(project: Project, trace_id: str) -> str:
    trace = project.traces.filter(trace_id=storable(trace_id.lower()), span_count__gt=0).first()
    if trace is None:
        return "No spans of this trace have come to this project."
    if trace.due_at:
        return "This trace has come, and awaits analysis."
    if trace.analysis_error:
        return f"This trace could not be analysed. {trace.analysis_error}"
    return "This trace is stored, but it is no run: it shows no agent, tool call or task."


def trace_named(project: Project, trace_id: str) -> Trace:
    """The trace, made empty if its spans have not come yet."""
    return project.traces.get_or_create(trace_id=clean_trace_id(trace_id))[0]


def traces_of_same_run(trace: Trace) -> QuerySet[Trace]:
    same = Q(pk=trace.pk) | Q(run=trace.run_id) if trace.run_id else Q(pk=trace.pk)
    return Trace.objects.filter(same)


@transaction.atomic
def set_outcome(trace: Trace, outcome: Outcome) -> None:
    """State the outcome of the trace's run. `unknown` takes an earlier one back."""
    stated = None if outcome == Outcome.UNKNOWN else outcome
    traces = _locked_run(trace)
    changed = [each.pk for each in traces if each.outcome != stated]
    Trace.objects.filter(pk__in=changed).update(outcome=stated)
    mark_pending(changed)


@transaction.atomic
def set_labels(trace: Trace, labels: dict[str, Any]) -> None:
    """Set labels over what the spans say. None gives the word back to the spans."""
    labels = {
        name: label(value) if isinstance(value, str) else value for name, value in labels.items()
    }
    changed = []
    for each in _locked_run(trace):
        merged = (each.labels or {}) | labels
        kept = {name: value for name, value in merged.items() if value is not None} or None
        if kept != each.labels:
            each.labels = kept
            changed.append(each)
    Trace.objects.bulk_update(changed, ["labels"])
    mark_pending(each.pk for each in changed)


@transaction.atomic
def add_score(
    trace: Trace, name: str, value: float, *, source: str = "", comment: str = ""
) -> Score:
    score = trace.scores.create(
        name=label(name), value=value, source=label(source), comment=storable(comment)
    )
    mark_pending([trace.pk])
    return score


def scores_of(project: Project, trace_id: str) -> list[Score]:
    """The scores of the trace's run, oldest first. Those that came with spans are not saved."""
    trace = project.traces.filter(trace_id=storable(trace_id.lower())).first()
    if trace is None:
        return []
    sent = RunDetail.objects.filter(run=trace.run_id).values_list("scores", flat=True).first()
    return [
        *(
            Score(**{name: score[name] for name in _SCORE_FIELDS}, created_at=None)
            for score in sent or []
        ),
        *Score.objects.filter(trace__in=traces_of_same_run(trace)),
    ]


def _locked_run(trace: Trace) -> QuerySet[Trace]:
    # The entry goes on every trace of the run, so that it holds whichever of them is read.
    pks = lock_traces(traces_of_same_run(trace).values_list("pk", flat=True))
    return Trace.objects.filter(pk__in=pks)
