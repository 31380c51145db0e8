"""The one set of filters that pages, lists, figures and commands share."""

from collections.abc import Mapping
from typing import Any

import django_filters as filters
from django.contrib.postgres.search import SearchQuery
from django.core.validators import RegexValidator
from django.db.models import Q, QuerySet

from traces_app.across_runs import rarely_empty_tools, with_task_facts
from traces_app.filter_fields import MomentFilter, NameFilter, YesNoFilter
from traces_app.models import Project, Review, Run, RunDetail
from traces_app.search import attribute_word, words_of_query
from traces_app.vocabulary import FindingKind, Outcome, Stop, choices

Runs = QuerySet[Run]


class BadFilterError(ValueError):
    """Says which filter is wrong, and why."""


class RunFilter(filters.FilterSet):
    task_type = NameFilter()
    task_id = NameFilter()
    variant = NameFilter()
    environment = NameFilter()
    model = NameFilter()
    cause = NameFilter("cause__key")
    complexity = filters.CharFilter(method="by_complexity", strip=False)
    outcome = filters.MultipleChoiceFilter(choices=choices(Outcome), distinct=False)
    stop = filters.MultipleChoiceFilter(choices=choices(Stop), distinct=False)
    has_loop = YesNoFilter()
    reviewed = YesNoFilter()
    sampled = YesNoFilter(help_text="Drawn at random for review or grading.")
    needs_review = YesNoFilter(method="by_need_of_review", help_text="Failed or suspect.")
    tool = filters.CharFilter(method="by_tool", strip=False)
    finding = filters.ChoiceFilter(method="by_finding", choices=choices(FindingKind))
    since = MomentFilter("occurred_at", "gte")
    until = MomentFilter("occurred_at", "lt", day_is_included=True)
    q = filters.CharFilter(method="by_words", help_text="Words in the run or its notes, or an id.")
    attribute = filters.CharFilter(
        method="by_attribute",
        help_text="A span or resource attribute, as key=value.",
        validators=[RegexValidator("=", "Write it as key=value.")],
    )

    def __init__(self, data: Any = None, *, project: Project, **options: Any) -> None:
        super().__init__(data, options.pop("queryset", project.runs.all()), **options)
        self.project = project

    def by_complexity(self, runs: Runs, _name: str, band: str) -> Runs:
        return with_task_facts(runs, self.project).filter(Q(complexity=band))

    def by_need_of_review(self, runs: Runs, _name: str, wanted: bool) -> Runs:
        needs_review = Q(outcome=Outcome.FAILURE) | Q(suspect=True)
        return runs.filter(needs_review if wanted else ~needs_review)

    def by_tool(self, runs: Runs, _name: str, tool: str) -> Runs:
        return runs.filter(tools__contains=[tool])

    def by_finding(self, runs: Runs, _name: str, kind: str) -> Runs:
        if kind == FindingKind.UNUSUAL_EMPTY:
            return runs.filter(empty_tools__overlap=rarely_empty_tools(self.project))
        return runs.filter(finding_kinds__contains=[kind])

    def by_words(self, runs: Runs, _name: str, text: str) -> Runs:
        traces = self.project.traces.filter(Q(trace_id=text.lower()) | Q(conversation=text))
        notes = Review.objects.filter(
            trace__project=self.project, replaced_at=None, note__icontains=text
        )
        found = [traces.values("run"), notes.order_by().values("trace__run")]
        if words := words_of_query(text):
            found.append(_runs_with(words))
        return runs.filter(pk__in=found[0].union(*found[1:]))

    def by_attribute(self, runs: Runs, _name: str, pair: str) -> Runs:
        key, _, value = pair.partition("=")
        return runs.filter(pk__in=_runs_with(attribute_word(key, value)))


def filter_runs(project: Project, parameters: Mapping[str, Any]) -> Runs:
    """The project's runs that pass the filters, newest first."""
    run_filter = RunFilter(parameters, project=project)
    if not run_filter.is_valid():
        problems = (f"{name}: {' '.join(errors)}" for name, errors in run_filter.errors.items())
        raise BadFilterError(" ".join(problems))
    return run_filter.qs


def _runs_with(tsquery: str) -> QuerySet[Any]:
    return RunDetail.objects.filter(words=_WordsAsGiven(tsquery)).values("run")


class _WordsAsGiven(SearchQuery):
    """A tsquery that PostgreSQL does not cut into words again."""

    template = "(%(expressions)s)::tsquery"
