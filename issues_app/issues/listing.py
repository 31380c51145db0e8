"""Issues with their figures, for pages, the API and the gate."""

from collections.abc import Collection
from dataclasses import dataclass
from datetime import datetime, timedelta

from django.contrib.postgres.fields import ArrayField
from django.db.models import Count, DateTimeField, Func, IntegerField, Min, Value

from issues_app.issues.costs import CostBasis, costs_of, tally_issues
from metrics_app.figures.extents import time_span
from traces_app.filtering.issue_filter import issue_numbered
from traces_app.filtering.selection import Selection
from traces_app.models import Issue, IssueRun, Project, Run

TREND_PERIODS = 14
_LONGEST_TREND = timedelta(days=28)


@dataclass(frozen=True, slots=True)
class Trend:
    """Runs in equal periods up to the latest run. There are none if runs have no times."""

    start: datetime | None
    period: timedelta
    counts: list[int]

    @property
    def period_seconds(self) -> float:
        return self.period.total_seconds()


@dataclass(frozen=True, slots=True)
class IssueSummary:
    issue: Issue
    runs: int
    cost: float | None  # the share of all runs that fail because of it
    cost_basis: CostBasis
    trend: Trend
    brought_by: str | None  # a variant
    task_types: dict[str, int]  # most runs first
    is_new: bool  # the selected variant brought it, or it has never been seen outside the selection
    query: str


def get_issue(project: Project, number: int) -> Issue:
    """The issue with this number, or the one that it was merged into."""
    return issue_numbered(project, number).select_related("project", "assignee").get()


def issues_of(
    selection: Selection, status: str | Collection[str] | None = None
) -> list[IssueSummary]:
    """Costliest first. Under filters, only the issues that have a run among those selected."""
    issues = selection.project.issues.filter(merged_into=None).select_related("assignee")
    if status:
        issues = issues.filter(status__in=[status] if isinstance(status, str) else status)
    summaries = _summaries(selection, list(issues))
    return sorted(
        (each for each in summaries if each.runs or not selection.filters),
        key=lambda each: (-(each.cost or 0), -each.runs, each.issue.number),
    )


def summary_of(issue: Issue, selection: Selection | None = None) -> IssueSummary:
    return _summaries(selection or Selection(issue.project), [issue])[0]


def examples_of(issue: Issue, limit: int = 5) -> list[IssueRun]:
    """Its latest runs, of different tasks as far as possible."""
    latest = issue.issue_runs.select_related("run").order_by("-occurred_at", "-run_id")
    rows = list(latest[: limit * 10])
    first_of_task = {row.run.task_key or row.run_id: row for row in reversed(rows)}
    distinct = {row.run_id for row in first_of_task.values()}
    return sorted(rows, key=lambda row: row.run_id not in distinct)[:limit]


def issues_of_run(run: Run) -> list[IssueRun]:
    return list(run.issue_runs.select_related("issue").order_by("issue__number"))


def _summaries(selection: Selection, issues: list[Issue]) -> list[IssueSummary]:
    if not issues:
        return []
    pks = [issue.pk for issue in issues]
    found = tally_issues(pks, selection.runs if selection.filters else None)
    tallies = {pk: found[pk] for pk in pks}
    costs, trends = costs_of(selection, tallies), _trends(selection, pks)
    new = _only_seen_in(selection, issues, {pk: tallies[pk].members.total() for pk in pks})
    return [
        IssueSummary(
            issue,
            tallies[issue.pk].members.total(),
            *costs[issue.pk],
            trends[issue.pk],
            issue.first_variant,
            dict(tallies[issue.pk].members.most_common()),
            issue.pk in new or issue.first_variant in selection.filters.get("variant", ()),
            selection.narrow(issue=issue.number).query,
        )
        for issue in issues
    ]


def _trends(selection: Selection, issue_pks: list[int]) -> dict[int, Trend]:
    if not (span := time_span(selection)):
        return {pk: Trend(None, timedelta(0), []) for pk in issue_pks}
    first, last = span
    period = max(min(last - first, _LONGEST_TREND) / TREND_PERIODS, timedelta(seconds=1))
    period += timedelta(microseconds=1)  # so that rounding leaves no run out
    starts = [last - period * before for before in range(TREND_PERIODS, 0, -1)]
    rows = IssueRun.objects.filter(issue__in=issue_pks, occurred_at__range=(starts[0], last))
    if selection.filters:
        rows = rows.filter(run__in=selection.runs.order_by().values("pk"))
    edges = Value(starts[1:], ArrayField(DateTimeField()))
    index = Func("occurred_at", edges, function="width_bucket", output_field=IntegerField())
    trends = {pk: Trend(starts[0], period, [0] * TREND_PERIODS) for pk in issue_pks}
    for pk, place, count in rows.values_list("issue", index).annotate(Count("run")):
        trends[pk].counts[place] = count
    return trends


def _only_seen_in(selection: Selection, issues: list[Issue], runs: dict[int, int]) -> set[int]:
    """The issues whose runs are all selected, and whose first run has not been deleted."""
    with_runs = {pk for pk, count in runs.items() if count}
    if not selection.filters:
        return with_runs
    rows = IssueRun.objects.filter(issue__in=with_runs).values_list("issue")
    whole = {pk: rest for pk, *rest in rows.annotate(Count("run"), Min("occurred_at"))}
    return {each.pk for each in issues if whole.get(each.pk) == [runs[each.pk], each.first_seen]}
