"""The Runs page."""

from dataclasses import dataclass
from typing import Any

from django.http import HttpResponse
from django.shortcuts import render
from django.utils.safestring import SafeString, mark_safe

from metrics_app.dashboard.selecting import selects
from review_app.reader import Reader
from review_app.reviews.queue import Mode
from review_app.runs.filter_menu import filter_menu
from review_app.runs.matches import STEPS_LISTED, counted_by
from review_app.runs.paging import page_of
from review_app.runs.place import Place
from review_app.runs.saved_views import view_tabs
from traces_app.access.gates import Role, project_page
from traces_app.filtering.run_filter import runs_with_id
from traces_app.filtering.selection import Selection
from traces_app.models import Project, Run, Step
from traces_app.models.runs import STRIP_LETTERS
from traces_app.text import storable
from traces_app.vocabulary import FindingKind

_BADGES_PER_ROW = 2  # including the cause

_TONES = {letter: look for look, letter in STRIP_LETTERS.items()} | {
    STRIP_LETTERS["message"]: "unknown",
    STRIP_LETTERS["loop"]: "warning",
}
_MARKS = {letter: f'<i class="{tone}"></i>' for letter, tone in _TONES.items()}
# A row has room for few findings, so these less informative ones come last.
_LESS_INFORMATIVE = (FindingKind.TOOL_ERROR, FindingKind.PREMATURE_STOP)


@dataclass(frozen=True)
class Row:
    run: Run
    run_url: str
    hides_review: bool
    matches: list[Step]  # the steps that the filters ask for

    @property
    def url(self) -> str:
        return self.step_url(self.matches[0]) if self.matches else self.run_url

    @property
    def listed_matches(self) -> list[tuple[Step, str]]:
        return [(step, self.step_url(step)) for step in self.matches[:STEPS_LISTED]]

    @property
    def has_more_matches(self) -> bool:
        return len(self.matches) > STEPS_LISTED

    def step_url(self, step: Step) -> str:
        return f"{self.run_url}&at={step.number}"  # a filter is on, so there is a query string

    @property
    def strip(self) -> SafeString:
        """Built in Python, since a template loop over every step would dominate the page's time."""
        return mark_safe("".join(_MARKS[letter] for letter in self.run.strip))

    @property
    def failed_calls(self) -> int:
        return self.run.calls_judged - self.run.calls_worked

    @property
    def findings(self) -> list[str]:
        return self._findings()[: _BADGES_PER_ROW - self.run.reviewed]

    @property
    def other_findings(self) -> list[str]:
        return self._findings()[_BADGES_PER_ROW - self.run.reviewed :]

    def _findings(self) -> list[str]:
        return sorted(self.run.finding_kinds, key=lambda kind: kind in _LESS_INFORMATIVE)


@project_page(Role.VIEWER)
def runs(request: Any, project: Project) -> HttpResponse:
    place = Place.of(request, queued=False)
    listed = page_of(place.runs, place.order, request.GET.get("page", ""))
    page = listed.page
    hidden = _hidden_reviews(Reader.of(request, project, request.role), list(page))
    query = place.query(page=None)
    counted = counted_by(place.parameters) if page else None
    matches = counted.listed(page) if counted else {}
    views, search = list(project.views.all()), request.GET.get("q", "").strip()
    context = {
        "page": page,
        "listed": listed,
        "count": listed.count,
        "rows": [
            Row(run, place.run_url(run.trace_id), run.pk in hidden, matches.get(run.pk, []))
            for run in page
        ],
        "counted": counted,
        "total": counted and not listed.is_long and counted.total(place.runs),
        "searched_by_id": bool(search) and runs_with_id(project, storable(search)) is not None,
        "quoted_search": f'"{search}"',
        "has_runs": bool(page) or project.runs.exists(),
        "headings": place.order.headings(),
        "query": query,
        "modes": {mode.value: place.query(mode=mode, page=None) for mode in Mode},
        "views": views,
        "view_tabs": view_tabs(place, views),
    }
    return render(request, "review_app/runs/list.html", context | filter_menu(place))


@project_page(Role.VIEWER)
@selects
def totals(request: Any, selection: Selection) -> HttpResponse:
    """Such as "21 failed calls in 13 runs", for a list that is too long to wait for it."""
    counted = counted_by(request.GET)
    total = counted and counted.total(selection.runs)
    context = {"counted": counted, "total": total, "count": selection.runs.count()}
    return render(request, "review_app/runs/totals.html", context)


def _hidden_reviews(reader: Reader, listed: list[Run]) -> set[int]:
    """The runs whose cause this person must not see before they have reviewed them too."""
    pks = {run.pk for run in listed} if reader.is_blind else set()
    return pks - set(reader.readable(Run.objects.filter(pk__in=pks)).values_list("pk", flat=True))
