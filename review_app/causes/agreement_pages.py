"""The Agreement tab, and its button that makes a review final."""

from typing import Any

from django.contrib import messages
from django.core.paginator import Paginator
from django.http import HttpResponse
from django.shortcuts import redirect
from django.views.decorators.http import require_safe

from metrics_app.dashboard.selecting import selects
from review_app.causes.agreement import agreement, disputed_runs, side_by_side
from review_app.causes.pages import reader_of, render_tab
from review_app.reviews.undoing import set_final_undoably
from review_app.runs.place import number_in
from traces_app.access.gates import Role, project_action, project_page
from traces_app.filtering.review_filters import project_reviews
from traces_app.filtering.selection import Selection, page_url
from traces_app.models import Project

_RUNS_PER_PAGE = 20


@project_page(Role.VIEWER)
@require_safe
@selects
def agreement_page(request: Any, selection: Selection) -> HttpResponse:
    found = agreement(selection)
    disputed = list(disputed_runs(selection, reader_of(request)).values_list("pk", flat=True))
    page = Paginator(disputed, _RUNS_PER_PAGE).get_page(request.GET.get("page"))
    runs = selection.project.runs.in_bulk(list(page))
    context = {
        "agreement": found,
        "page": page,
        "disagreements": side_by_side(runs[pk] for pk in page if pk in runs),
        "hidden": max(0, found.disagreements - len(disputed)),
    }
    return render_tab(request, selection, "agreement", context)


@project_action(Role.REVIEWER)
def settle(request: Any, project: Project) -> HttpResponse:
    readable = reader_of(request).readable(project.runs.all())
    reviews = project_reviews(project).filter(trace__run__in=readable)
    review = reviews.filter(pk=number_in(request.POST, "review") or 0).first()
    if review is None:
        messages.error(
            request, "That review has changed since you opened this page. Read it again."
        )
    else:
        is_final = request.POST.get("final") != "false"
        messages.success(request, f"{set_final_undoably(request, review, is_final=is_final)}.")
    return redirect(page_url(project, "agreement", request.GET.urlencode()))
