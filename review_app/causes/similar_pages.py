"""The page that offers to copy a review to the other runs of its issue."""

from typing import Any

from django.contrib import messages
from django.core.exceptions import ValidationError
from django.core.paginator import Paginator
from django.http import HttpResponse
from django.shortcuts import redirect, render
from django.urls import reverse
from django.views.decorators.cache import never_cache
from django.views.decorators.http import require_safe

from review_app.causes import similar
from review_app.reviews.memory import Action, Memory
from review_app.runs.place import find_run, number_in
from traces_app.access.gates import Role, project_action, project_page, reviewer_name
from traces_app.entries.entering import runs_named
from traces_app.entries.reviews import copies_of
from traces_app.filtering.selection import page_url
from traces_app.models import Project, Run
from traces_app.text import counted, storable

_BATCHES_SHOWN = 10


@project_page(Role.VIEWER)
@require_safe
def groups(request: Any, project: Project) -> HttpResponse:
    """Release 0.1.0 listed groups of similar failures at this address."""
    return redirect(page_url(project, "issues", request.GET.urlencode()))


@project_page(Role.REVIEWER)
@require_safe
def offer(request: Any, project: Project, trace_id: str) -> HttpResponse:
    """The link to similar runs. It loads separately, so that counting them slows no save."""
    run = runs_named(project, trace_id).first()
    try:
        alike = _source(request, run).alike.count() if run else 0
    except ValidationError:
        alike = 0
    return render(request, "review_app/causes/offer_link.html", {"run": run, "alike": alike})


@project_page(Role.REVIEWER)
@require_safe
@never_cache  # or Back would list runs that have been reviewed since
def alike(request: Any, project: Project, trace_id: str) -> HttpResponse:
    run = find_run(project, trace_id)
    batches = similar.batches_of(run, reviewer_name(request))
    context: dict[str, Any] = {
        "run": run,
        "batches": batches[:_BATCHES_SHOWN],
        "copy_count": sum(batch["runs"] for batch in batches),
    }
    try:
        source = _source(request, run)
    except ValidationError as error:
        context["problem"] = error.message
    else:
        page = Paginator(source.alike, similar.MAX_BATCH_SIZE).get_page(request.GET.get("page"))
        context |= {"source": source, "page": page, "matches": source.matches(list(page))}
    return render(request, "review_app/causes/alike.html", context)


@project_action(Role.REVIEWER)
def confirm(request: Any, project: Project, trace_id: str) -> HttpResponse:
    """A row's button posts `only`. The main button posts `together` and every ticked `run`."""
    run = find_run(project, trace_id)
    field = "run" if "together" in request.POST else "only"
    asked = [storable(each) for each in request.POST.getlist(field)]
    if not 1 <= len(asked) <= similar.MAX_BATCH_SIZE:
        messages.error(request, f"Tick from 1 to {similar.MAX_BATCH_SIZE} runs.")
        return _back(request, run)
    try:
        copies = _source(request, run).apply(asked, request.user)
    except ValidationError:
        return _back(request, run)  # that page explains why
    if copies:
        summary = f"Copied your review to {counted(len(copies), 'run')}"
        pks = [copy.pk for copy in copies.values()]
        Memory(request, project).push(Action("copy", summary, run.trace_id, pks))
    if left := len(set(asked)) - len(copies):
        messages.warning(request, f"Skipped {counted(left, 'run')}, reviewed or changed meanwhile.")
    return _back(request, run)


@project_action(Role.REVIEWER)
def undo(request: Any, project: Project, trace_id: str) -> HttpResponse:
    """Undoes the batch that holds the copy named by `batch`. With `all`, undoes every batch."""
    run = find_run(project, trace_id)
    copies = copies_of(run, reviewer_name(request))
    if not request.POST.get("all"):
        named = copies.filter(pk=number_in(request.POST, "batch") or 0)
        copies = copies.filter(created_at__in=named.values("created_at"))
    if undone := similar.undo_copies(copies):
        Memory(request, project).forget_copies([copy.pk for copy in undone.values()])
        messages.success(request, f"Removed your review from {counted(len(undone), 'run')}.")
    else:
        messages.warning(request, "Those copies were already undone or edited.")
    return _back(request, run)


def _source(request: Any, run: Run) -> similar.SourceReview:
    issue_number = number_in(request.GET, "issue") or similar.likeliest_issue(run)
    return similar.SourceReview(run, reviewer_name(request), issue_number)


def _back(request: Any, run: Run) -> HttpResponse:
    return redirect(reverse("alike", args=[run.project.name, run.trace_id], query=request.GET))
