"""A project's runs under some filters, and the address of those runs."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property, lru_cache
from typing import Any
from urllib.parse import urlencode

from django.http import QueryDict
from django.urls import get_script_prefix, reverse

from traces_app.filtering.across_runs import Runs
from traces_app.filtering.fields import read_end, read_moment, texts_of
from traces_app.filtering.names import ALL_OF, FILTERS, NO_VALUE, SCOPE
from traces_app.filtering.run_filter import filter_runs
from traces_app.models import Project

_READABLE = ":,()"  # left unquoted in an address


@dataclass(frozen=True)
class Selection:
    """A figure and its link come from one selection, so they cannot disagree."""

    project: Project
    filters: Mapping[str, tuple[str, ...]] = field(default_factory=dict)

    @classmethod
    def of(cls, project: Project, parameters: Any) -> "Selection":
        """The filters among a request's or a command's parameters. Raises `BadFilterError`."""
        values_of = getattr(parameters, "getlist", parameters.get)
        given = {name: texts_of(values_of(name)) for name in parameters if name in FILTERS}
        selection = cls(project, {name: texts for name, texts in given.items() if texts})
        _ = selection.runs  # so that a bad filter is refused here
        return selection

    @cached_property
    def runs(self) -> Runs:
        """Newest first."""
        return filter_runs(self.project, self.filters)

    @property
    def peers(self) -> Runs:
        """Every run of the chosen task types: the source of learned minimums and median lengths."""
        task_types = self.filters.get("task_type")
        runs = self.project.runs.all()
        return runs.filter(task_type__in=task_types) if task_types else runs

    def get(self, name: str) -> str | None:
        """The filter's value, if it has exactly one."""
        values = self.filters.get(name, ())
        return values[0] if len(values) == 1 else None

    def narrow(self, **conditions: Any) -> "Selection":
        """Adds filters, such as those of one table row. None selects runs without that label."""
        filters = dict(self.filters)
        for name, value in conditions.items():
            texts, had = texts_of(NO_VALUE if value is None else value), filters.get(name, ())
            if name == "since":
                texts = (max(texts + had, key=read_moment),)
            elif name == "until":
                texts = (min(texts + had, key=read_end),)
            elif name in ALL_OF:
                texts = texts_of(had + texts)
            filters[name] = texts
        return Selection(self.project, filters)

    def without(self, *names: str) -> "Selection":
        kept = {name: texts for name, texts in self.filters.items() if name not in names}
        return Selection(self.project, kept) if len(kept) < len(self.filters) else self

    @property
    def query(self) -> str:
        return "&".join(_encoded(name, texts) for name, texts in self.filters.items() if texts)

    def url(self, page: str = "runs") -> str:
        return page_url(self.project, page, self.query)


def page_url(project: Project, page: str, query: str = "") -> str:
    path = _path_of(page, project.name, get_script_prefix())
    return f"{path}?{query}" if query else path


@lru_cache(maxsize=1000)
def _path_of(page: str, project_name: str, _script_prefix: str) -> str:
    """A page of figures has hundreds of links to the same few paths."""
    return reverse(page, kwargs={"project": project_name})


@lru_cache(maxsize=1000)
def _encoded(name: str, texts: tuple[str, ...]) -> str:
    """Those links also share most of their filters."""
    return urlencode({name: texts}, doseq=True, safe=_READABLE)


def scope_query(parameters: QueryDict) -> str:
    """The filters of a request that follow to the next page, as a query string."""
    scope = {name: texts_of(parameters.getlist(name)) for name in SCOPE}
    return urlencode(scope, doseq=True, safe=_READABLE)
