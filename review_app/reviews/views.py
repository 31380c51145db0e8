"""The POST requests of the run page and the queue."""

from collections.abc import Callable
from functools import wraps
from typing import Any

from django.contrib import messages
from django.http import Http404, HttpResponse, HttpResponseBadRequest, JsonResponse
from django.shortcuts import redirect, render

from metrics_app.analysis import analyse_now
from review_app.reader import Reader
from review_app.reviews import forms, sampling
from review_app.reviews.conflicts import describe_conflict
from review_app.reviews.memory import Action, Memory
from review_app.reviews.panel import RunReviews, cause_picker
from review_app.reviews.queue import NEEDS_REVIEW
from review_app.reviews.queue_pages import go_to_next
from review_app.reviews.saving import own_review, review_run
from review_app.reviews.undoing import set_final_undoably, undo_action
from review_app.runs.place import Place, find_run, number_in
from traces_app.access.gates import Role, project_action, reviewer_name
from traces_app.entries.causes import add_cause, project_causes
from traces_app.entries.draws import never_had_a_chance
from traces_app.entries.entering import traces_of_same_run
from traces_app.entries.reviews import revise_review, withdraw_review
from traces_app.filtering.run_filter import BadFilterError
from traces_app.models import Project, Review, Run
from traces_app.vocabulary import Outcome

_GRADES: dict[str | None, str] = {Outcome.SUCCESS: "passed", Outcome.FAILURE: "failed"}


def action(view: Callable[..., HttpResponse]) -> Callable[..., Any]:
    """Declares a POST view for reviewers. It gets the `Place` that the request came from."""

    @project_action(Role.REVIEWER)
    @wraps(view)
    def posted(request: Any, project: Project, **kwargs: Any) -> HttpResponse:
        try:
            return view(request, Place.of(request, queued="mode" in request.GET), **kwargs)
        except BadFilterError as error:
            return _refuse(str(error))

    return posted


@action
def save(request: Any, place: Place, trace_id: str) -> HttpResponse:
    run, reviewer = find_run(place.project, trace_id), reviewer_name(request)
    earlier = own_review(run, reviewer)
    form = forms.ReviewForm(request.POST, run=run, earlier=earlier, in_queue=bool(place.mode))
    if not form.is_valid():
        return _refuse(forms.problems_of(form))
    if earlier and (conflict := _conflict(request, run, earlier, form.cleaned_data)):
        return conflict
    review = review_run(run, reviewer, user=request.user, **form.cleaned_data)
    if review != earlier:
        _remember_save(request, place, run, review, form.origin_step)
    if place.queue and not review.is_complete:
        _say_if_still_waiting(request, run)
    return go_to_next(request, place, run)


@action
def grade(request: Any, place: Place, trace_id: str) -> HttpResponse:
    run, reviewer = find_run(place.project, trace_id), reviewer_name(request)
    form = forms.GradeForm(request.POST)
    if not form.is_valid():
        return _refuse(forms.problems_of(form))
    earlier, given = own_review(run, reviewer), {"user": request.user, **form.cleaned_data}
    review = revise_review(earlier, **given) if earlier else review_run(run, reviewer, **given)
    if review != earlier:
        _remember_save(request, place, run, review)
    return go_to_next(request, place, run)


@action
def skip(request: Any, place: Place, trace_id: str) -> HttpResponse:
    run = find_run(place.project, trace_id)
    place.queue_or_default.skip(run)
    skipped = Action("skip", "Skipped a run", run.trace_id, url=place.run_url(run.trace_id))
    Memory(request, place.project).push(skipped)
    return go_to_next(request, place, run)


@action
def unskip(request: Any, place: Place) -> HttpResponse:
    queue = place.queue_or_default
    queue.unskip(queue.runs)
    return redirect(place.url("queue", mode=queue.mode))


@action
def undo(request: Any, place: Place) -> HttpResponse:
    last = Memory(request, place.project).pop()
    if last is None:
        return _refuse("There is nothing to undo.")
    here = place.url("queue") if place.mode else place.run_url(last.trace_id)
    if not undo_action(request, last):
        problem = f"Could not undo “{last.summary}”, because that review has changed since."
        messages.warning(request, problem)
        return redirect(here)
    messages.success(request, f"Undid “{last.summary}”.")
    return redirect(last.url or here)


@action
def draw(request: Any, place: Place) -> HttpResponse:
    """Adds `size` runs to the sample. With no size, only starts one where there is none yet."""
    queue, form = place.queue_or_default, forms.DrawForm(request.POST)
    if queue.mode.purpose is None:
        return _refuse("Only the modes sample and grade draw runs.")
    if not form.is_valid():
        return _refuse(forms.problems_of(form))
    size, runs = form.cleaned_data["size"], queue.candidates
    if form.cleaned_data["only_new"]:
        runs = runs.filter(never_had_a_chance(place.project))
    if size or not queue.runs.exists():
        sampling.draw(place.project, runs, queue.mode.purpose, size or sampling.SAMPLE_SIZE)
    return redirect(place.url("queue"))


@action
def make_final(request: Any, place: Place, trace_id: str) -> HttpResponse:
    run = find_run(place.project, trace_id)
    readable = Reader.of(request, place.project, request.role).readable(Run.objects.all())
    reviews = Review.objects.filter(trace__run__in=readable.filter(pk=run.pk))
    review = reviews.filter(pk=number_in(request.POST, "review") or 0).first()
    if review is None:
        raise Http404("This run has no such review.")
    if review.replaced_at:
        return _refuse("That review has been changed since. Reload the page to read it.")
    set_final_undoably(request, review, is_final=request.POST.get("final") != "false")
    return redirect(place.run_url(run.trace_id))


@action
def withdraw(request: Any, place: Place, trace_id: str) -> HttpResponse:
    run, reviewer = find_run(place.project, trace_id), reviewer_name(request)
    url = place.run_url(run.trace_id)
    if review := own_review(run, reviewer):
        withdraw_review(run.first_trace, reviewer)
        withdrawn = Action("withdraw", "Withdrew your review", run.trace_id, [review.pk], url)
        Memory(request, place.project).push(withdrawn)
    return redirect(url)


@action
def new_cause(request: Any, place: Place) -> HttpResponse:
    """Adds a cause and redraws the picker. A name that is in use picks the existing cause."""
    form = forms.CauseForm(request.POST)
    if not form.is_valid():
        return _refuse(forms.problems_of(form))
    cause = add_cause(place.project, **form.cleaned_data)
    if cause.archived:
        return _refuse(
            f"“{cause.name}” is an archived cause. "
            "Restore it in the list of causes, or choose another name."
        )
    context = cause_picker(project_causes(place.project)) | {"added": cause}
    return render(request, "review_app/reviews/cause_picker.html", context)


def _conflict(
    request: Any, run: Run, current: Review, posted: dict[str, Any]
) -> HttpResponse | None:
    """A refusal with the current review, if the form began from a version that it replaced."""
    version = number_in(request.POST, "version")
    if "version" not in request.POST or version == current.pk:
        return None
    opened = Review.objects.filter(pk=version or 0, trace__run=run).first() or Review()
    if message := describe_conflict(opened, current, posted):
        saved = RunReviews(run, current.reviewer, blind=True).saved_state()
        return JsonResponse({"message": message, "version": current.pk, "saved": saved}, status=409)
    return None


def _say_if_still_waiting(request: Any, run: Run) -> None:
    """Overruling can clear a suspect run. Analyse it first, so that the queue knows if it did."""
    analyse_now(traces_of_same_run(run.first_trace))
    if Run.objects.filter(NEEDS_REVIEW, pk=run.pk, reviewed=False).exists():
        messages.info(
            request,
            "The finding is overruled, but this run still needs a review. "
            "Mark where it went wrong, pass it or skip it.",
        )


def _remember_save(
    request: Any, place: Place, run: Run, review: Review, origin_step: int | None = None
) -> None:
    parts = [
        origin_step and f"step {origin_step}",
        review.cause,
        _GRADES.get(review.outcome),
        review.note and "a note",
        review.overruled and "overruled findings",
    ]
    summary = f"Saved: {', '.join(str(part) for part in parts if part) or 'your review'}"
    cause = review.cause.key if review.cause else ""
    saved = Action("save", summary, run.trace_id, [review.pk], place.run_url(run.trace_id), cause)
    Memory(request, place.project).push(saved)


def _refuse(reason: str) -> HttpResponse:
    """Pages show a plain-text refusal in a toast, and keep what was entered."""
    return HttpResponseBadRequest(reason, content_type="text/plain; charset=utf-8")
