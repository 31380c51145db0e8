"""Parts of a page that need their own pass over the runs, fetched once the page is on screen."""

from typing import Any

from django import forms
from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django_htmx.http import replace_url

from metrics_app.dashboard import figure_charts
from metrics_app.dashboard.selecting import selects
from metrics_app.figures import compounding as reliability
from metrics_app.figures.actions import actions
from metrics_app.figures.consistency import consistency
from metrics_app.figures.definitions import RESPONSE_NAMES, SEND_OUTCOMES
from metrics_app.figures.fix_first import fix_first
from metrics_app.figures.grid import MAX_ROWS
from metrics_app.figures.groups import Group, overall_of_own_sums
from metrics_app.figures.recovery import recovery
from metrics_app.figures.tools import failing_tools
from metrics_app.risk.stored import current_scorer, reasons_for
from traces_app.access.gates import Role, project_page
from traces_app.filtering.selection import Selection, page_url

_MANY_RUNS = 2000
_LIKELY_FAILURES = 5


def are_many(runs: int) -> bool:
    """A page over this many runs leaves its slower parts to panels."""
    return runs >= _MANY_RUNS


class WhatIfForm(forms.Form):
    """In percent, as people type it."""

    if_step = forms.FloatField(min_value=0, max_value=100, required=False)
    if_target = forms.FloatField(min_value=0, max_value=100, required=False)

    def shares(self) -> dict[str, float]:
        given = {
            "q": self.cleaned_data.get("if_step"),
            "target": self.cleaned_data.get("if_target"),
        }
        return {name: value / 100 for name, value in given.items() if value is not None}


@project_page(Role.VIEWER)
@selects
def fix_first_panel(request: HttpRequest, selection: Selection) -> HttpResponse:
    return render(
        request, "metrics_app/figures/fix_first.html", {"fix_first": fix_first(selection)}
    )


@project_page(Role.VIEWER)
@selects
def likely_failures_panel(request: HttpRequest, selection: Selection) -> HttpResponse:
    context = likely_failures(selection, overall_of_own_sums(selection))
    return render(request, "metrics_app/figures/likely_failures.html", context)


def likely_failures(selection: Selection, group: Group) -> dict[str, Any]:
    """The riskiest of the runs that nobody has graded."""
    ungraded = selection.narrow(has_grade=False, reviewed=False)
    riskiest = ungraded.runs.exclude(detail=None).order_by("-risk", "-pk").select_related("detail")
    scorer = current_scorer(selection.project.pk)
    listed = riskiest.defer("detail__words")[:_LIKELY_FAILURES]
    with_reasons = [(run, reasons_for(run, scorer)) for run in listed]
    return {
        "group": group,
        "query": f"{ungraded.query}&sort=-risk",
        "risky": [(run, reasons) for run, reasons in with_reasons if reasons],
    }


@project_page(Role.VIEWER)
@selects
def after_calls_panel(request: HttpRequest, selection: Selection) -> HttpResponse:
    context = {"group": overall_of_own_sums(selection), **after_calls(selection)}
    return render(request, "metrics_app/figures/after_calls.html", context)


def after_calls(selection: Selection) -> dict[str, Any]:
    episodes, choices = recovery(selection), actions(selection)
    return {
        "recovery": episodes,
        "responses": RESPONSE_NAMES,
        "recovery_tables": {
            "kind of failure": episodes.by_failure,
            "tool": episodes.by_tool[:MAX_ROWS],
            "task type": episodes.by_task_type[:MAX_ROWS],
        },
        "actions": choices,
        "offers_chart": figure_charts.by_tools_offered(selection.project, choices),
    }


@project_page(Role.VIEWER)
@selects
def tools_panel(request: HttpRequest, selection: Selection) -> HttpResponse:
    return render(
        request, "metrics_app/figures/top_tools.html", {"tools": failing_tools(selection)}
    )


@project_page(Role.VIEWER)
@selects
def actions_panel(request: HttpRequest, selection: Selection) -> HttpResponse:
    return render(request, "metrics_app/figures/actions.html", {"actions": actions(selection)})


@project_page(Role.VIEWER)
@selects
def compounding_panel(request: HttpRequest, selection: Selection) -> HttpResponse:
    form = WhatIfForm(request.GET)
    is_valid = form.is_valid()
    fit = next(iter(reliability.compounding(selection, **form.shares()).task_types), None)
    context = {
        "selection": selection,
        "fit": fit,
        "chart": fit and figure_charts.compounding(selection.project, fit),
        "is_valid": is_valid,
        "send_outcomes": SEND_OUTCOMES,
    }
    response = render(request, "metrics_app/figures/compounding.html", context)
    if request.headers.get("HX-Trigger") == "what-if":  # so that a reload keeps the question
        replace_url(response, page_url(selection.project, "task_type", request.GET.urlencode()))
    return response


@project_page(Role.VIEWER)
@selects
def consistency_panel(request: HttpRequest, selection: Selection) -> HttpResponse:
    found = consistency(selection)
    context = {
        "consistency": found,
        "chart": figure_charts.pass_k(selection.project, found) if len(found.pass_k) > 1 else None,
    }
    return render(request, "metrics_app/figures/consistency.html", context)
