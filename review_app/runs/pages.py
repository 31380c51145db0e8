"""The tabs of the run page: transcript, comparison and waterfall."""

from collections.abc import Callable
from contextlib import suppress
from functools import wraps
from typing import Any

from django.core.paginator import Paginator
from django.http import Http404, HttpResponse
from django.shortcuts import redirect, render

from review_app.reviews.forms import CauseForm
from review_app.reviews.memory import Memory
from review_app.reviews.panel import cause_picker
from review_app.reviews.queue import Mode
from review_app.reviews.queue_pages import AHEAD_HEADER, queue_bar
from review_app.runs import waterfall as span_rows
from review_app.runs.alignment import align, nearest_success, other_trials, with_differences
from review_app.runs.differences import FullSteps
from review_app.runs.excerpts import spans_with_steps
from review_app.runs.head import analysis_state, head_of
from review_app.runs.matches import first_match
from review_app.runs.place import Place, find_run, number_in
from review_app.runs.reference import reference_of
from review_app.runs.transcript import ShownTranscript
from traces_app.access.gates import Role, project_page
from traces_app.entries.entering import find_trace, runs_named
from traces_app.filtering.across_runs import with_trial_numbers
from traces_app.filtering.run_filter import BadFilterError
from traces_app.models import Project, Run
from traces_app.text import json_text, storable

_ROWS = 200  # on one page of a comparison or a waterfall
_TRIALS_OFFERED = 12
_TABS = ("run", "run_compare", "run_waterfall")

Context = dict[str, Any]


def tab(view: Callable[[Any, Place, Run], Context]) -> Callable[..., Any]:
    """Draws `runs/<the view's name>.html` with what the view gives, inside the run's frame."""

    @project_page(Role.VIEWER)
    @wraps(view)
    def page(request: Any, project: Project, trace_id: str, queued: bool = False) -> HttpResponse:
        place = Place.of(request, queued=queued and request.role.can_review)
        try:
            run = find_run(project, trace_id)
            frame = _frame(request, place, run) | _way_on(request, place, run)
        except Http404:
            return _no_run_yet(request, project, trace_id)
        except BadFilterError:
            return redirect(place.url("queue"))  # which says what is wrong
        context = frame | {"tab": view.__name__} | view(request, place, run)
        return render(request, f"review_app/runs/{view.__name__}.html", context)

    return page


@tab
def transcript(request: Any, place: Place, run: Run) -> Context:
    return _transcript(request, place, run)


@project_page(Role.REVIEWER)
def ahead(request: Any, project: Project, trace_id: str) -> HttpResponse:
    """The page that will follow this run in its queue, with a gap for the queue's bar."""
    place, following = Place.of(request, queued=True), None
    with suppress(BadFilterError):
        following = place.queue and place.queue.look_ahead(find_run(project, trace_id))
    if not following:
        return HttpResponse(status=204)
    run = find_run(project, following.trace_id)
    context = _frame(request, place, run) | _transcript(request, place, run)
    context |= {"tab": "transcript", "queue": place.queue, "is_ahead": True}
    response = render(request, "review_app/runs/transcript.html", context)
    response[AHEAD_HEADER] = run.trace_id
    return response


@tab
def compare(request: Any, place: Place, run: Run) -> Context:
    asked = request.GET.get("with", "").strip()
    other = runs_named(run.project, asked).first() if asked else nearest_success(run)
    trials = with_trial_numbers(other_trials(run)).order_by("-outcome", "variant", "occurred_at")
    context = {"other": other, "asked": storable(asked), "trials": trials[:_TRIALS_OFFERED]}
    if other is None:
        return context
    rows = align(list(run.steps.all()), list(other.steps.all()))
    rows = with_differences(rows, FullSteps(run), FullSteps(other))
    first = next((at for at, row in enumerate(rows) if row.differs), None)
    page = Paginator(rows, _ROWS).get_page(request.GET.get("part") or (first or 0) // _ROWS + 1)
    return context | {
        "page": page,
        "first_difference": None if first is None else rows[first],
        "differences": sum(row.differs for row in rows),
    }


@tab
def waterfall(request: Any, place: Place, run: Run) -> Context:
    spans, step_of = spans_with_steps(run)
    page = Paginator(span_rows.bars(spans), _ROWS).get_page(request.GET.get("part"))
    return {"page": page, "rows": [(bar, step_of.get(bar.span.span_id)) for bar in page]}


def _transcript(request: Any, place: Place, run: Run) -> Context:
    shown = ShownTranscript(request, run, place.mode)
    asked = number_in(request.GET, "at") or (None if place.mode else first_match(place, run))
    start = min(asked or shown.likeliest_origin or 1, run.step_count)
    return shown.context(start) | {
        "reviews": shown.reviews,
        "suggestions": shown.suggestions,
        "reference": reference_of(run),
        "run_findings": run.findings.filter(step=None),
        **cause_picker(shown.causes),
        "cause_form": CauseForm(),
        "is_grading": place.mode == Mode.GRADE,
        "script_data": json_text(_script_data(request, shown, start) | {"opens": bool(asked)}),
    }


def _script_data(request: Any, shown: ShownTranscript, start: int) -> Context:
    run, own = shown.run, shown.reviews.own
    findings = run.findings.filter(overruled=False, step__isnull=False)
    return {
        "start": start,
        "stepCount": run.step_count,
        "flagged": sorted({*findings.values_list("step", flat=True), *shown.suggested_steps}),
        "draftKey": f"{request.user.pk}.{run.project.pk}.{run.trace_id}",
        "version": own.pk if own else None,
        "saved": shown.reviews.saved_state(),
    }


def _frame(request: Any, place: Place, run: Run) -> Context:
    """What surrounds every tab."""
    return head_of(run, place.mode) | {
        "run": run,
        "tabs": {name: place.run_url(run.trace_id, name) for name in _TABS},
        "step_url": place.run_url(run.trace_id, at=""),  # a step's number completes it
        "query": place.query(),
        "carried": place.pairs(),
        "list_url": place.url("runs", mode=None),
        "last_action": Memory(request, run.project).last_action,
    }


def _way_on(request: Any, place: Place, run: Run) -> Context:
    """The queue, which now holds the run for this person, or else the list's neighbours."""
    if queue := place.queue:
        holder = queue.hold(run)
        held_by = None if holder == request.user else holder
        return queue_bar(request, place, queue) | {"held_by": held_by}
    try:
        neighbours = place.order.neighbours(place.runs, run)
    except BadFilterError:
        return {}
    previous, following = (each and place.run_url(each) for each in neighbours)
    return {"previous_url": previous, "next_url": following}


def _no_run_yet(request: Any, project: Project, trace_id: str) -> HttpResponse:
    trace = find_trace(project, trace_id)
    if trace is None:
        raise Http404("No run of this project has that trace id.")
    stamp = analysis_state(project.traces.filter(pk=trace.pk))["stamp"]
    return render(request, "review_app/runs/no_run.html", {"trace": trace, "stamp": stamp})
