"""The Compare page, its panels, and the list of pairs behind each of its figures."""

from collections.abc import Callable
from dataclasses import asdict
from functools import wraps
from typing import Any

from django.core.paginator import Paginator
from django.http import HttpRequest, HttpResponse
from django.http.response import HttpResponseBase
from django.shortcuts import redirect, render
from django.utils import timezone

from metrics_app.dashboard.selecting import View, selects
from metrics_app.figures.extents import count_runs
from metrics_app.pilot import charts, comparing, context
from metrics_app.pilot.critic import RISK, judge_critic
from metrics_app.pilot.measures import change_row
from metrics_app.pilot.pair_list import PairList
from metrics_app.pilot.pairing import PairKind
from metrics_app.pilot.scores import score_names
from metrics_app.pilot.sides import Sides, variants_of
from metrics_app.pilot.usage_table import usage_row
from traces_app.access.gates import Role, project_page
from traces_app.filtering.run_filter import BadFilterError
from traces_app.filtering.selection import Selection, page_url
from traces_app.models import Project
from traces_app.text import storable

_SIDE_PARAMETERS = ("baseline", "candidate", "split")
_LISTED_TYPES = 40
_LISTED_VARIANTS = 200
_PAIRS_A_PAGE = 50
_CELL_NAMES = {
    "both_succeed": "Both succeed",
    "disrupted": "Disrupted",
    "recovered": "Recovered",
    "both_fail": "Both fail",
    "unknown": "Outcome unknown",
}
# The list of pairs takes each of these as a parameter, which may repeat.
_PAIR_FILTERS: dict[str, Callable[[PairKind], str | None]] = {
    "cell": lambda pair: pair.cell,
    "first_intervention": context.first_intervention_band,
    "interventions": context.interventions_band,
}


def _with_sides(view: View) -> View:
    """The view gets the two sides of the URL. Without them, it is back to the Compare page."""

    @wraps(view)
    def given_sides(request: HttpRequest, selection: Selection) -> HttpResponseBase:
        try:
            return view(request, _sides(request.GET.dict(), selection))
        except BadFilterError:
            return redirect(page_url(selection.project, "compare", request.GET.urlencode()))

    return project_page(Role.VIEWER)(selects(given_sides))


@project_page(Role.VIEWER)
def former_panel(request: HttpRequest, project: Project) -> HttpResponse:
    """Release 0.1.0 gave parts of Compare addresses of their own."""
    return redirect(page_url(project, "compare", request.GET.urlencode()))


@project_page(Role.VIEWER)
@selects
def compare(request: HttpRequest, selection: Selection) -> HttpResponse:
    variants = list(variants_of(selection.project))
    page: dict[str, Any] = {"selection": selection, "variants": variants[-_LISTED_VARIANTS:]}
    if not variants:
        return render(request, "metrics_app/pilot/compare.html", page)
    asked = {name: request.GET[name] for name in _SIDE_PARAMETERS if request.GET.get(name)}
    names_variants = "baseline" in asked or "candidate" in asked
    by_date = "split" in request.GET or (len(variants) < 2 and not names_variants)
    if by_date:
        asked = {"split": asked.get("split") or _middle_of(selection)}
    else:
        asked = dict(zip(("candidate", "baseline"), reversed(variants), strict=False)) | asked
    page["by_date"] = by_date
    try:
        sides = _sides(asked, selection)
    except BadFilterError as error:
        page |= {"problem": error, "sides": asked}
        return render(request, "metrics_app/pilot/compare.html", page, status=400)

    found = comparing.what_changed(sides)
    page |= {
        "sides": sides,
        "found": found,
        "changes": [(each, change_row(asdict(each))) for each in found.changes],
        **_paired_parts(sides),
    }
    if not by_date:
        page["variants"] = list(dict.fromkeys([*page["variants"], sides.baseline, sides.candidate]))
        page["swapped"] = Sides(sides.selection, sides.candidate, sides.baseline)
    return render(request, "metrics_app/pilot/compare.html", page)


def _middle_of(selection: Selection) -> str:
    """When half of the runs had started: at midnight, if that leaves runs on both sides."""
    times = selection.runs.order_by("occurred_at").values_list("occurred_at", flat=True)
    if not (count := count_runs(selection)):
        return timezone.localdate().isoformat()
    middle = timezone.localtime(times[count // 2])
    midnight = middle.replace(hour=0, minute=0, second=0, microsecond=0)
    return (midnight if times[count // 4] < midnight else middle).isoformat()


def _paired_parts(sides: Sides) -> dict[str, Any]:
    comparison = comparing.compare(sides)
    task_types = comparison.task_types[:_LISTED_TYPES]
    succeeded = ["disrupted", "both_succeed"]
    return {
        "pilot": comparison,
        "task_types": [(each, sides.query_with(task_type=each.task_type)) for each in task_types],
        "break_even": charts.break_even(
            comparison, task_types, lambda name: sides.pairs_url(task_type=name)
        ),
        "harm": charts.harm(
            comparison.by_first_intervention,
            lambda band: sides.pairs_url(first_intervention=band, cell=succeeded),
        ),
        "usage": [usage_row(vars(each)) for each in comparison.usage],
        "baseline_query": sides.old.query,
    }


@_with_sides
def critic_panel(request: HttpRequest, sides: Sides) -> HttpResponse:
    variants = [sides.baseline, sides.candidate]
    names = list(dict.fromkeys([*score_names(sides.both), RISK]))
    chosen = request.GET.get("critic")
    name = chosen if chosen in names else next(iter(names), None)
    critic = judge_critic(sides.selection, variants, name) if name else None
    project = sides.selection.project
    page = {
        "sides": sides,
        "critic": critic,
        "scores": [(name, sides.query_with(critic=name)) for name in names],
        "calibration": critic
        and charts.calibration(critic, lambda query: page_url(project, "runs", query)),
    }
    return render(request, "metrics_app/pilot/critic.html", page)


@_with_sides
def pairs(request: HttpRequest, sides: Sides) -> HttpResponse:
    def is_listed(pair: PairKind) -> bool:
        if pair.cell == "unknown" and "cell" not in wanted:
            return False
        return all(_PAIR_FILTERS[name](pair) in values for name, values in wanted.items())

    wanted = {name: request.GET.getlist(name) for name in _PAIR_FILTERS if name in request.GET}
    listed: Any = PairList(sides, is_listed)
    page = Paginator(listed, _PAIRS_A_PAGE).get_page(request.GET.get("page"))
    runs = sides.selection.project.runs.in_bulk(
        [pk for pair in page for pk in (pair.baseline, pair.candidate)]
    )
    rows = [
        (pair.kind.cell, _CELL_NAMES[pair.kind.cell], runs[pair.baseline], runs[pair.candidate])
        for pair in page
        if pair.baseline in runs and pair.candidate in runs
    ]
    shown = {"sides": sides, "page": page, "rows": rows, "cells": _CELL_NAMES}
    return render(
        request, "metrics_app/pilot/pairs.html", shown | {"chosen": request.GET.getlist("cell")}
    )


def _sides(asked: dict[str, Any], selection: Selection) -> Sides:
    return Sides.of(selection, *(storable(asked.get(name, "")) for name in _SIDE_PARAMETERS))
