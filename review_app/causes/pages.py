"""The Ranking and Notes tabs of the Causes page."""

from dataclasses import dataclass
from typing import Any

from django.contrib import messages
from django.core.paginator import Paginator
from django.http import HttpResponse
from django.shortcuts import redirect, render
from django.views.decorators.http import require_safe
from rest_framework.fields import BooleanField

from metrics_app.charts.plots import count_bars
from metrics_app.charts.shapes import Chart, Series, count_point
from metrics_app.dashboard.panels import are_many
from metrics_app.dashboard.selecting import selects
from metrics_app.figures.causes import CauseCost, Share, count_untimed_reviewed_failures
from review_app.causes import charts, notes
from review_app.causes.coverage import CauseBasis, coverage, suggestions_taken
from review_app.causes.origins import where_failures_begin
from review_app.causes.ranking import Ranking, rank_causes
from review_app.reader import Reader
from review_app.reviews.memory import Action, Memory
from review_app.reviews.panel import cause_groups
from review_app.runs.place import number_in
from traces_app.access.gates import Role, project_action, project_page
from traces_app.entries.causes import GROUP_NAMES, causes_by_key, project_causes
from traces_app.filtering.selection import Selection, page_url
from traces_app.models import Cause, Project
from traces_app.vocabulary import CauseGroup

_MAX_CHARTED_CAUSES = 5
_MAX_TASK_TYPES = 15
_MAX_BARS = 7
_MAX_EXAMPLES = 6
_MAX_UNSORTED_NOTES = 5
_NOTES_PER_PAGE = 30


@dataclass(frozen=True)
class Row:
    cause: Cause
    ranked: CauseCost | None  # None where only successful runs have the cause
    basis: CauseBasis | None
    is_chosen: bool
    query: str  # of this page, with the cause chosen

    @property
    def group_name(self) -> str:
        return GROUP_NAMES[CauseGroup(self.cause.group)]


def render_tab(
    request: Any, selection: Selection, tab: str, context: dict[str, Any]
) -> HttpResponse:
    """Renders `causes/<tab>.html`, and adds what `causes/frame.html` needs to its context."""
    frame = {
        "tab": tab,
        "selection": selection,
        "tab_query": selection.without("cause", "sampled", "disagreed_on").query,
        "project_is_empty": not selection.project.runs.exists(),
        "reader": reader_of(request),
    }
    return render(request, f"review_app/causes/{tab}.html", frame | context)


def reader_of(request: Any) -> Reader:
    return Reader.of(request, request.project, request.role)


@project_page(Role.VIEWER)
@require_safe
@selects
def causes(request: Any, selection: Selection) -> HttpResponse:
    project, reader = selection.project, reader_of(request)
    listed = project_causes(project)
    rankings, (covered, bases) = rank_causes(selection, listed), coverage(selection)
    rows = _rows(selection, rankings.overall, bases, listed)
    ranked, is_large = rankings.overall.causes, are_many(covered.failures.count)
    chosen = [row for row in rows if row.is_chosen]
    charted = ([row.ranked for row in chosen if row.ranked] or ranked)[:_MAX_CHARTED_CAUSES]
    unsorted = notes.unsorted_notes(selection.without("cause"), reader)
    untimed = selection.narrow(went_wrong=True, reviewed=True, has_times=False)
    context = {
        "rankings": rankings,
        "coverage": covered,
        "taken": None if is_large else suggestions_taken(selection),
        **({} if is_large else _origins_and_examples(request, selection)),
        "rows": rows,
        "chosen": chosen,
        "columns": charted,
        "task_types": rankings.by_task_type[:_MAX_TASK_TYPES],
        "time_chart": charts.over_time(project, rankings, charted, with_rest=not chosen),
        "untimed": count_untimed_reviewed_failures(selection),
        "untimed_query": untimed.query,
        "unsorted": notes.with_origins(unsorted[:_MAX_UNSORTED_NOTES]),
        "cause_groups": cause_groups(listed),
        "random_only": selection.get("sampled") == "true",
        "all_query": selection.without("sampled").query,
        "random_query": selection.narrow(sampled=True).query,
        "any_cause_query": selection.without("cause").query,
        "waiting_query": selection.without("cause").narrow(needs_review=True, reviewed=False).query,
        "queue_query": selection.without("cause", "sampled", "reviewed").query,
    }
    return render_tab(request, selection, "causes", context)


@project_page(Role.VIEWER)
@require_safe
@selects
def suggestions_panel(request: Any, selection: Selection) -> HttpResponse:
    context = {"taken": suggestions_taken(selection)}
    return render(request, "review_app/causes/suggestions.html", context)


@project_page(Role.VIEWER)
@require_safe
@selects
def origins_panel(request: Any, selection: Selection) -> HttpResponse:
    context = _origins_and_examples(request, selection)
    return render(request, "review_app/causes/origins.html", context)


@project_page(Role.VIEWER)
@require_safe
@selects
def notes_page(request: Any, selection: Selection) -> HttpResponse:
    only_unsorted = request.GET.get("unsorted") in BooleanField.TRUE_VALUES
    reviews = notes.unsorted_notes if only_unsorted else notes.notes
    paginator = Paginator(reviews(selection, reader_of(request)), _NOTES_PER_PAGE)
    page = paginator.get_page(request.GET.get("page"))
    context = {
        "page": page,
        "notes": notes.with_origins(page),
        "only_unsorted": only_unsorted,
        "cause_groups": cause_groups(project_causes(selection.project)),
    }
    return render_tab(request, selection, "notes", context)


@project_action(Role.REVIEWER)
@selects
def sort_note(request: Any, selection: Selection) -> HttpResponse:
    project, reader = selection.project, reader_of(request)
    unsorted = notes.unsorted_notes(Selection(project), reader)
    review = unsorted.filter(pk=number_in(request.POST, "review") or 0).first()
    cause = causes_by_key(project).get(request.POST.get("cause", ""))
    if review is None:
        messages.error(request, "That review has changed since you opened this page.")
    elif cause is None:
        messages.error(request, "Choose a cause from the list.")
    else:
        saved = notes.sort_note(review, cause, reader.name, request.user)
        summary = f"Gave a review the cause {cause.name}"
        Memory(request, project).push(Action("save", summary, review.trace.trace_id, [saved.pk]))
        messages.success(request, f"{summary}.")
    page = "cause_notes" if request.POST.get("tab") == "notes" else "causes"
    return redirect(page_url(project, page, request.GET.urlencode()))


def _origins_and_examples(request: Any, selection: Selection) -> dict[str, Any]:
    project, reader = selection.project, reader_of(request)
    origins = where_failures_begin(selection)
    return {
        "selection": selection,
        "reader": reader,
        "origins": origins,
        "origin_charts": [
            _bars(project, "Position in the run", origins.by_position),
            _bars(project, "Tool", origins.by_tool),
            _bars(project, "Agent", origins.by_agent),
        ],
        "examples": notes.with_origins(notes.recent_reviews(selection, reader)[:_MAX_EXAMPLES]),
    }


def _rows(
    selection: Selection, overall: Ranking, reviewed: list[CauseBasis], listed: list[Cause]
) -> list[Row]:
    by_key = {cause.key: cause for cause in listed}
    ranked, bases = overall.by_key, {each.key: each for each in reviewed}
    asked = [by_key[key] for key in selection.filters.get("cause", ()) if key in by_key]
    chosen = {cause.merged_into_id or cause.pk for cause in asked}
    unranked = sorted(
        bases.keys() - ranked, key=lambda key: (-bases[key].other_reviewed.count, key)
    )
    return [
        Row(
            by_key[key],
            ranked.get(key),
            bases.get(key),
            is_chosen=by_key[key].pk in chosen,
            query=selection.narrow(cause=key).query,
        )
        for key in [*ranked, *unranked]
        if key in by_key
    ]


def _bars(project: Project, title: str, shares: list[Share]) -> tuple[Chart, int]:
    """The chart, and how many bars it leaves out."""
    points = [
        count_point(share.label, share.runs, page_url(project, "runs", share.query))
        for share in shares[:_MAX_BARS]
    ]
    return count_bars(title, Series("Runs", points)), len(shares[_MAX_BARS:])
