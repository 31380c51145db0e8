"""The sections of the sidebar, and which of them a page belongs to."""

from dataclasses import dataclass

from django import template
from django.urls import NoReverseMatch, reverse

from traces_app.access import projects_of

register = template.Library()

SECTIONS = {
    "overview": "Overview",
    "runs": "Runs",
    "queue": "Review",
    "causes": "Causes",
    "tools": "Tools",
    "compare": "Compare",
    "setup": "Set-up",
    "settings": "Settings",
}


@dataclass(frozen=True, slots=True)
class Section:
    name: str
    label: str
    url: str
    current: bool


def _url(name: str, project: str) -> str:
    try:
        return reverse(name, kwargs={"project": project})
    except NoReverseMatch:
        return "#"


@register.simple_tag(takes_context=True)
def sections(context: template.Context) -> list[Section]:
    """A page belongs to the section whose address is the longest start of its own."""
    request = context["request"]
    urls = {name: _url(name, request.project.name) for name in SECTIONS}
    above = [url for url in urls.values() if request.path.startswith(url)]
    current = max(above, key=len, default=None)
    return [Section(name, SECTIONS[name], url, url == current) for name, url in urls.items()]


@register.simple_tag(takes_context=True)
def project_names(context: template.Context) -> list[str]:
    return list(projects_of(context["request"].user).values_list("name", flat=True)[:50])
