"""The queue's own pages, and everything that a reviewer posts."""

from collections.abc import Callable
from functools import wraps
from typing import Any

from django.http import Http404, HttpResponse, HttpResponseBadRequest
from django.shortcuts import redirect, render
from django.views.decorators.http import require_POST
from django_htmx.http import push_url

from review_app.reviews import forms, sampling
from review_app.reviews.memory import Action, Memory
from review_app.reviews.panel import cause_groups
from review_app.reviews.queue import Mode, Queue
from review_app.reviews.saving import grade_run, own_review, review_run
from review_app.runs.place import Place, find_run, number_in
from traces_app.access import Role, project_page, reviewer_name
from traces_app.causes import add_cause, project_causes
from traces_app.entries import runs_named
from traces_app.filter_names import FILTERS
from traces_app.filters import BadFilterError
from traces_app.models import Project, Review, Run
from traces_app.reviews import set_final, steps_of_anchors, undo_review, withdraw_review
from traces_app.vocabulary import Outcome

AHEAD_HEADER = "Misstep-Ahead"  # the trace id of the run that was fetched ahead
_QUEUE_FILTERS = set(FILTERS) - {"reviewed", "needs_review"}


def action(view: Callable[..., HttpResponse]) -> Callable[..., Any]:
    """A reviewer's POST. The view gets the place that it was sent from, not the project."""

    @project_page(Role.REVIEWER)
    @require_POST
    @wraps(view)
    def posted(request: Any, project: Project, **kwargs: Any) -> HttpResponse:
        try:
            return view(request, Place.of(request, queued="mode" in request.GET), **kwargs)
        except BadFilterError as error:
            return _refuse(str(error))

    return posted


def queue_bar(request: Any, place: Place, queue: Queue) -> dict[str, Any]:
    """The context of `reviews/queue_bar.html`."""
    is_grading = queue.mode == Mode.GRADE
    filters = [(name, value) for name, value in place.pairs() if value and name in _QUEUE_FILTERS]
    return {
        "queue": queue,
        "progress": queue.progress(),
        "estimate": sampling.success_estimate(queue.runs) if is_grading else None,
        "queue_filters": filters,
        "modes": {mode.value: place.query(mode=mode) for mode in Mode},
        "list_url": place.url("runs", mode=None),
        "query": place.query(),
        "last_action": Memory(request, place.project).last_action,
    }


@project_page(Role.REVIEWER)
def queue_page(request: Any, project: Project) -> HttpResponse:
    """Leads to the next run, or says why there is none."""
    memory = Memory(request, project)
    if not request.GET and memory.queue:
        return redirect(f"{request.path}?{memory.queue}")
    place = Place.of(request, queued=True)
    try:
        queue = _queue(place)
    except BadFilterError as error:
        return render(request, "figures/bad_filter.html", {"problem": error}, status=400)
    memory.queue = place.query()
    if run := queue.take_next():
        return redirect(place.run_url(run.trace_id))
    queue.release()
    undrawn = queue.candidates.exclude(pk__in=queue.runs.order_by().values("pk"))
    context = {
        "has_runs": project.runs.exists(),
        "undrawn": undrawn.count() if queue.mode.purpose else 0,
        "sample_size": sampling.SAMPLE_SIZE,
    }
    return render(request, "reviews/queue.html", context | queue_bar(request, place, queue))


@action
def save(request: Any, place: Place, trace_id: str) -> HttpResponse:
    run, reviewer = find_run(place.project, trace_id), reviewer_name(request)
    earlier = own_review(run, reviewer)
    form = forms.ReviewForm(request.POST, run=run, earlier=earlier, in_queue=bool(place.mode))
    if not form.is_valid():
        return _refuse(forms.problems_of(form))
    review = review_run(run, reviewer, user=request.user, **form.cleaned_data)
    return _saved(request, place, run, review, earlier)


@action
def grade(request: Any, place: Place, trace_id: str) -> HttpResponse:
    run, reviewer = find_run(place.project, trace_id), reviewer_name(request)
    form = forms.GradeForm(request.POST)
    if not form.is_valid():
        return _refuse(forms.problems_of(form))
    earlier = own_review(run, reviewer)
    review = grade_run(run, reviewer, form.cleaned_data["outcome"], user=request.user)
    return _saved(request, place, run, review, earlier)


@action
def skip(request: Any, place: Place, trace_id: str) -> HttpResponse:
    run = find_run(place.project, trace_id)
    _queue(place).skip(run)
    skipped = Action(run.trace_id, place.run_url(run.trace_id), "Skipped a run")
    Memory(request, place.project).push(skipped)
    return _onward(request, place, run)


@action
def unskip(request: Any, place: Place) -> HttpResponse:
    queue = _queue(place)
    queue.unskip(queue.runs)
    return redirect(place.url("queue", mode=queue.mode))


@action
def undo(request: Any, place: Place) -> HttpResponse:
    last = Memory(request, place.project).pop()
    if last is None:
        return _refuse("There is nothing to undo.")
    if last.review_pk is None:
        _queue(place).unskip(runs_named(place.project, last.trace_id))
    elif review := Review.objects.filter(pk=last.review_pk, user=request.user).first():
        undo_review(review)
    return redirect(last.url)


@action
def draw(request: Any, place: Place) -> HttpResponse:
    """Adds `size` runs to the sample. With no size, only starts one where there is none yet."""
    queue, form = _queue(place), forms.DrawForm(request.POST)
    if queue.mode.purpose is None:
        return _refuse("Only the modes sample and grade draw runs.")
    if not form.is_valid():
        return _refuse(forms.problems_of(form))
    size = form.cleaned_data["size"]
    if size or not queue.runs.exists():
        sampling.draw(queue.candidates, queue.mode.purpose, size or sampling.SAMPLE_SIZE)
    return redirect(place.url("queue"))


@action
def make_final(request: Any, place: Place, trace_id: str) -> HttpResponse:
    run = find_run(place.project, trace_id)
    reviews = Review.objects.filter(trace__run=run, pk=number_in(request.POST, "review") or 0)
    review = reviews.first()
    if review is None:
        raise Http404("This run has no such review.")
    if review.replaced_at:
        return _refuse("That review has been changed since. Reload the page to read it.")
    set_final(review, is_final=request.POST.get("final") != "false")
    return redirect(place.run_url(run.trace_id))


@action
def withdraw(request: Any, place: Place, trace_id: str) -> HttpResponse:
    run = find_run(place.project, trace_id)
    withdraw_review(run.first_trace, reviewer_name(request))
    return redirect(place.run_url(run.trace_id))


@action
def new_cause(request: Any, place: Place) -> HttpResponse:
    form = forms.CauseForm(request.POST)
    if not form.is_valid():
        return _refuse(forms.problems_of(form))
    cause = add_cause(place.project, **form.cleaned_data)
    place.project.causes.filter(pk=cause.pk).update(archived=False)
    context = {"cause_groups": cause_groups(project_causes(place.project)), "added": cause}
    return render(request, "reviews/cause_picker.html", context)


def _queue(place: Place) -> Queue:
    return place.queue or place.queue_for(Mode.REVIEW)


def _saved(
    request: Any, place: Place, run: Run, review: Review, earlier: Review | None
) -> HttpResponse:
    if review != earlier:
        url, cause = place.run_url(run.trace_id), review.cause.key if review.cause else ""
        saved = Action(run.trace_id, url, _summary(run, review), review.pk, cause)
        Memory(request, place.project).push(saved)
    return _onward(request, place, run)


def _summary(run: Run, review: Review) -> str:
    anchor = review.origin_anchor or ""
    origin = steps_of_anchors({run.pk: [anchor]}).get((run.pk, anchor)) if anchor else None
    grades: dict[str | None, str] = {Outcome.SUCCESS: "passed", Outcome.FAILURE: "failed"}
    parts = [origin and f"step {origin}", review.cause, grades.get(review.outcome)]
    return f"Saved: {', '.join(str(part) for part in parts if part) or 'no step, no cause'}"


def _onward(request: Any, place: Place, run: Run) -> HttpResponse:
    """In a queue, on to its next run. Elsewhere, back to this one."""
    if place.queue is None:
        return redirect(place.run_url(run.trace_id))
    following = place.queue.take_next(after=run)
    if following is None:
        return redirect(place.url("queue"))
    url = place.run_url(following.trace_id)
    if request.headers.get(AHEAD_HEADER) != following.trace_id:
        return redirect(url)
    # The browser has fetched that run's page already, and lacks only the bar.
    context = queue_bar(request, place, place.queue) | {"run": following}
    response = render(request, "reviews/queue_bar.html", context)
    response[AHEAD_HEADER] = following.trace_id
    return push_url(response, url)


def _refuse(reason: str) -> HttpResponse:
    """Pages show a plain-text refusal in a toast, and keep what was entered."""
    return HttpResponseBadRequest(reason, content_type="text/plain; charset=utf-8")
