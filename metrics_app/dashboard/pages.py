"""The Overview, Task type, Tools and Agents pages."""

from typing import Any

from django.db.models import Count, Min
from django.db.models.functions import Now
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.utils import timezone
from django.views.decorators.http import require_safe

from metrics_app.dashboard import figure_charts, panels
from metrics_app.dashboard.cells import cell_of
from metrics_app.dashboard.filter_words import describe_range
from metrics_app.dashboard.next_steps import next_steps
from metrics_app.dashboard.selecting import selects
from metrics_app.dashboard.timeline import timeline_of
from metrics_app.figures import causes
from metrics_app.figures.breakdown import Breakdown, break_down
from metrics_app.figures.definitions import HEADLINE, METRICS
from metrics_app.figures.extents import count_runs
from metrics_app.figures.fix_first import fix_first
from metrics_app.figures.groups import overall_for_tools
from metrics_app.figures.handoffs import handoffs
from metrics_app.figures.metrics import By
from metrics_app.figures.tools import tools
from metrics_app.statistics.rates import proportion
from traces_app.access.gates import Role, project_page
from traces_app.filtering.selection import Selection
from traces_app.vocabulary import Outcome, ToolRole

_TOP_CAUSES = 5
_OVERVIEW_SPLITS: list[By] = ["task_type", "complexity", "variant", "model"]
_TASK_TYPE_SPLITS: list[By] = ["complexity", "variant", "model"]


@project_page(Role.VIEWER)
@require_safe
@selects
def overview(request: HttpRequest, selection: Selection) -> HttpResponse:
    breakdown = break_down(selection, _split(request, _OVERVIEW_SPLITS))
    group = breakdown.overall.group
    # Where every run has a grade, the search for one without would read them all.
    has_ungraded, is_large = breakdown.table.total().ungraded > 0, panels.are_many(group.runs)
    context = {
        "is_large": is_large,
        "splits": _OVERVIEW_SPLITS,
        "fix_first": None if is_large else fix_first(selection),
        "timeline": timeline_of(breakdown, request.GET.get("metric"), request.GET.get("lines")),
        "has_ungraded": has_ungraded,
        **(panels.likely_failures(selection, group) if has_ungraded and not is_large else {}),
        "steps": next_steps(selection, group),
    }
    return render(
        request, "metrics_app/figures/overview.html", context | _with_breakdown(breakdown)
    )


@project_page(Role.VIEWER)
@require_safe
@selects
def task_type(request: HttpRequest, selection: Selection) -> HttpResponse:
    if selection.get("task_type") is None:
        return redirect(selection.url("overview"))
    breakdown = break_down(selection, _split(request, _TASK_TYPE_SPLITS))
    project, group, periods = selection.project, breakdown.overall.group, breakdown.over_time()
    charts = [
        (metric, figure_charts.over_time(project, metric, group, periods, height=140))
        for metric in HEADLINE
    ]
    context = {
        "name": selection.get("task_type"),
        "overview_url": selection.without("task_type").url("overview"),
        "splits": _TASK_TYPE_SPLITS,
        "time_charts": [(metric, chart) for metric, chart in charts if chart],
        "stops_chart": figure_charts.stops(selection, group),
        "origins_chart": figure_charts.origins(project, causes.origins(selection)),
    }
    return render(
        request, "metrics_app/figures/task_type.html", context | _with_breakdown(breakdown)
    )


@project_page(Role.VIEWER)
@require_safe
@selects
def tools_page(request: HttpRequest, selection: Selection) -> HttpResponse:
    group, found = overall_for_tools(selection), tools(selection)
    settings = selection.project.settings
    context = {
        "group": group,
        "tool_cell": cell_of(METRICS["tool_success"], group),
        "recovery_cell": cell_of(METRICS["recovery"], group),
        "tools": [(tool, settings.tools.get(tool.name or "")) for tool in found.tools],
        "tools_left_out": found.tools_left_out,
        "roles": list(ToolRole),
        "claimed": proportion(group.claimed_over_failure, group.runs),
        **({} if panels.are_many(group.runs) else panels.after_calls(selection)),
    }
    return render(
        request, "metrics_app/figures/tools.html", context | _common(selection, group.runs)
    )


@project_page(Role.VIEWER)
@require_safe
@selects
def agents(request: HttpRequest, selection: Selection) -> HttpResponse:
    context = {"handoffs": handoffs(selection), "metrics": METRICS}
    return render(
        request,
        "metrics_app/figures/agents.html",
        context | _common(selection, count_runs(selection)),
    )


def _split(request: HttpRequest, splits: list[By]) -> By:
    return next((by for by in splits if by == request.GET.get("by")), splits[0])


def _with_breakdown(breakdown: Breakdown) -> dict[str, Any]:
    group, trends, span = breakdown.overall.group, breakdown.overall.trends, breakdown.span
    return _common(breakdown.selection, group.runs) | {
        "breakdown": breakdown,
        "data_period": describe_range(*map(timezone.localdate, span)) if span else "",
        "group": group,
        "causes": causes.cause_costs(breakdown.selection, breakdown.table.total())[:_TOP_CAUSES],
        "failed": group.success.complement().hits,
        "failed_query": breakdown.selection.narrow(outcome=Outcome.FAILURE).query,
        "headline": HEADLINE,
        "cells": {key: cell_of(metric, group) for key, metric in METRICS.items()},
        "trends": trends,
    }


def _common(selection: Selection, runs: int) -> dict[str, Any]:
    project = selection.project
    pending = project.traces.filter(due_at__lte=Now())
    return {
        "selection": selection,
        "runs": runs,
        "has_runs": runs > 0,
        "project_is_empty": not runs and not project.runs.exists(),
        "pending": pending.aggregate(traces=Count("pk"), since=Min("due_at")),
    }
