"""`{% load issues %}`: parts of the issue pages, and issues on the pages of other apps."""

from typing import Any

from django import template
from django.utils.html import format_html
from django.utils.safestring import SafeString

from issues_app.board import list_page
from issues_app.board.run_issues import issues_shown
from issues_app.issues.listing import Trend
from issues_app.monitors.wording import headline
from traces_app.filtering.selection import Selection
from traces_app.models import Project, Run

register = template.Library()

_BAR_WIDTH, _BAR_HEIGHT = 5, 22


@register.inclusion_tag("issues_app/run_issues.html", takes_context=True)
def run_issues(context: template.Context, run: Run) -> dict[str, Any]:
    return issues_shown(context["request"], run)


@register.simple_tag
def has_open_issues(selection: Selection) -> bool:
    issues = selection.project.issues.filter(merged_into=None)
    return issues.filter(status__in=list_page.UNRESOLVED).exists()


@register.inclusion_tag("issues_app/top_issues.html", takes_context=True)
def top_issues(context: template.Context, selection: Selection) -> dict[str, Any]:
    return {"request": context["request"], **list_page.top_issues(selection)}


@register.inclusion_tag("issues_app/alerts/firing.html")
def firing_alerts(project: Project) -> dict[str, Any]:
    firing = list(project.alerts.filter(ended_at=None))
    return {"project": project, "count": len(firing), "headline": firing and headline(firing[0])}


@register.simple_tag
def sparkline(trend: Trend) -> SafeString:
    """A bar for each period. A period without runs gets a faint mark."""
    most = max(trend.counts, default=0) or 1
    bars, gaps = [], []
    for index, count in enumerate(trend.counts):
        start = f"M{(index + 0.5) * _BAR_WIDTH:g} {_BAR_HEIGHT}"
        if count:
            bars.append(f"{start}v-{max(2, round(_BAR_HEIGHT * count / most))}")
        else:
            gaps.append(f"{start}v-1")
    return format_html(
        '<svg class="sparkline" viewBox="0 0 {} {}" preserveAspectRatio="none" role="img" '
        'aria-label="Runs over time: {}"><path d="{}"/><path class="gaps" d="{}"/></svg>',
        len(trend.counts) * _BAR_WIDTH,
        _BAR_HEIGHT,
        ", ".join(map(str, trend.counts)),
        "".join(bars),
        "".join(gaps),
    )
