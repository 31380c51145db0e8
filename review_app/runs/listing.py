"""The Runs page, and the views that a team saves of it."""

from dataclasses import dataclass
from typing import Any

from django.contrib import messages
from django.core.paginator import Paginator
from django.http import HttpResponse
from django.shortcuts import redirect, render
from django.views.decorators.http import require_POST

from review_app.reviews.queue import NEEDS_REVIEW, Mode
from review_app.runs.filter_menu import filter_menu
from review_app.runs.place import Place
from traces_app.access import Role, project_page, reviewer_name
from traces_app.filters import BadFilterError, RunFilter
from traces_app.models import Project, Review, Run, Step
from traces_app.models.runs import STRIP_LETTERS
from traces_app.text import preview
from traces_app.vocabulary import FindingKind

PAGE_SIZE = 50
MAX_VIEWS = 50
_BADGES = 2  # in one row, the cause included

_TONES = {letter: look for look, letter in STRIP_LETTERS.items()} | {
    STRIP_LETTERS["message"]: "unknown",
    STRIP_LETTERS["loop"]: "warning",
}
# Findings that say least about a failure come last, since a row has room for few.
_COMMONPLACE = (FindingKind.TOOL_ERROR, FindingKind.PREMATURE_STOP)


@dataclass(frozen=True)
class Row:
    run: Run
    url: str
    hides_review: bool

    @property
    def tones(self) -> list[str]:
        return [_TONES[letter] for letter in self.run.strip]

    @property
    def failed_calls(self) -> int:
        return self.run.calls_judged - self.run.calls_worked

    @property
    def findings(self) -> list[str]:
        return self._findings()[: _BADGES - self.run.reviewed]

    @property
    def other_findings(self) -> list[str]:
        return self._findings()[_BADGES - self.run.reviewed :]

    def _findings(self) -> list[str]:
        return sorted(self.run.finding_kinds, key=lambda kind: kind in _COMMONPLACE)


@project_page(Role.VIEWER)
def runs(request: Any, project: Project) -> HttpResponse:
    place = Place.of(request, queued=False)
    try:
        listed = place.order.apply(place.runs).select_related("cause")
    except BadFilterError as error:
        return render(request, "figures/bad_filter.html", {"problem": error}, status=400)
    page = Paginator(listed, PAGE_SIZE).get_page(request.GET.get("page"))
    hidden = _hidden_reviews(request, project, list(page))
    query = place.query(page=None)
    context = {
        "page": page,
        "rows": [Row(run, place.run_url(run.trace_id), run.pk in hidden) for run in page],
        "matching_steps": _matching_steps(place),
        "has_runs": bool(page) or project.runs.exists(),
        "headings": place.order.headings(),
        "query": query,
        "modes": {mode.value: place.query(mode=mode, page=None) for mode in Mode},
        "to_review": place.runs.filter(NEEDS_REVIEW, reviewed=False).count(),
        "views": project.views.all(),
    }
    return render(request, "runs/list.html", context | filter_menu(place))


@project_page(Role.REVIEWER)
@require_POST
def save_view(request: Any, project: Project) -> HttpResponse:
    """Keeps the filters in the address under a name, in place of any that had the name."""
    place = Place.of(request, queued=False)
    name = preview(request.POST.get("name", ""), 60)
    if not name:
        messages.error(request, "A view needs a name.")
    elif project.views.exclude(name=name).count() >= MAX_VIEWS:
        messages.error(request, f"A project keeps at most {MAX_VIEWS} views. Delete one first.")
    else:
        project.views.update_or_create(name=name, defaults={"query": place.query(page=None)})
    return redirect(place.url("runs"))


@project_page(Role.REVIEWER)
@require_POST
def delete_view(request: Any, project: Project, pk: int) -> HttpResponse:
    project.views.filter(pk=pk).delete()
    return redirect(Place.of(request, queued=False).url("runs"))


def _matching_steps(place: Place) -> int | None:
    """A count of calls opens the runs that hold them, so the list gives that count as well."""
    if "step" not in place.parameters:
        return None
    form = RunFilter(place.parameters, place.project).form
    conditions = form.cleaned_data["step"] if form.is_valid() else []
    if len(conditions) != 1:
        return None
    return Step.objects.filter(*conditions, run__in=place.runs.values("pk")).count()


def _hidden_reviews(request: Any, project: Project, listed: list[Run]) -> set[int]:
    """The runs whose cause this person must not see before they have reviewed them too."""
    if not (project.hide_other_reviews and request.role.can_review):
        return set()
    own = Review.objects.filter(
        trace__run__in=listed, reviewer=reviewer_name(request), replaced_at=None
    )
    spoken = {review.trace.run_id for review in own.select_related("trace") if not review.is_grade}
    return {run.pk for run in listed} - spoken
