"""The sections of the sidebar, and which of them a page belongs to."""

from dataclasses import dataclass
from typing import Any

from django import template

from traces_app.access.gates import projects_of
from traces_app.filtering.selection import page_url, scope_query

register = template.Library()

SECTIONS = {
    "overview": "Overview",
    "issues": "Issues",
    "runs": "Runs",
    "queue": "Review",
    "causes": "Causes",
    "tools": "Tools",
    "agents": "Agents",
    "compare": "Compare",
    "setup": "Set-up",
    "settings": "Settings",
}
ISSUES_TABS = {
    "issues": "Issues",
    "alerts": "Alerts",
    "monitors": "Monitors",
    "channels": "Channels",
}
SETTINGS_TABS = {
    "settings": "Labels",
    "settings_task_types": "Task types",
    "checks": "Checks",
    "settings_judging": "Judging",
    "settings_prices": "Prices",
}
ADMIN_TABS = {
    "settings_judge": "Model judge",
    "settings_privacy": "Privacy and retention",
    "settings_members": "Members",
}


@dataclass(frozen=True, slots=True)
class Section:
    name: str
    label: str
    url: str
    current: bool


def _sections(request: Any, labels: dict[str, str]) -> list[Section]:
    """The current section is the one whose path is the longest prefix of the page's path."""
    paths = {name: page_url(request.project, name) for name in labels}
    above = [path for path in paths.values() if request.path.startswith(path)]
    current = max(above, key=len, default=None)
    return [
        Section(name, labels[name], _with_scope(request, name), path == current)
        for name, path in paths.items()
    ]


def _with_scope(request: Any, section: str) -> str:
    parameters = request.GET.copy()
    if section == "overview" and request.path == page_url(request.project, "task_type"):
        parameters.pop("task_type", None)  # from one task type, this link leads up to all of them
    return page_url(request.project, section, scope_query(parameters))


@register.simple_tag(takes_context=True)
def sections(context: template.Context) -> list[Section]:
    request = context["request"]
    listed = _sections(request, SECTIONS)
    return [each for each in listed if each.name != "queue" or request.role.can_review]


@register.simple_tag(takes_context=True)
def issues_tabs(context: template.Context) -> list[Section]:
    return _sections(context["request"], ISSUES_TABS)


@register.simple_tag(takes_context=True)
def settings_tabs(context: template.Context) -> list[Section]:
    request = context["request"]
    return _sections(request, SETTINGS_TABS | (ADMIN_TABS if request.role.can_admin else {}))


@register.simple_tag(takes_context=True)
def project_names(context: template.Context) -> list[str]:
    return list(projects_of(context["request"].user).values_list("name", flat=True)[:50])
