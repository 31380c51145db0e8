"""How an issue's runs are spread over time, task types and variants."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from django.db.models import Count

from metrics_app.charts.shapes import Chart, Point, Series
from metrics_app.charts.timelines import bars_over_time, position_among
from metrics_app.figures.extents import extents
from metrics_app.figures.periods import Period, period_index, periods_between
from metrics_app.figures.releases import releases
from metrics_app.statistics.rates import Rate, proportion
from traces_app.filtering.across_runs import Runs
from traces_app.filtering.selection import Selection
from traces_app.models import Issue, IssueEvent
from traces_app.text import counted
from traces_app.web.formatting import label, number, percent

_MAX_ROWS = 8
_MARKED = {
    IssueEvent.Kind.RESOLVED.value: "user",
    IssueEvent.Kind.VERIFIED.value: "ok",
    IssueEvent.Kind.REGRESSED.value: "error",
}

Counts = dict[str, Counter[Any]]  # runs by task type, by variant and by period


@dataclass(frozen=True)
class Share:
    name: str | None
    rate: Rate  # of the runs with this name, those in the issue
    query: str


@dataclass(frozen=True)
class Spread:
    """Every rate is among the runs of the task types in which the issue was seen."""

    overall: Rate
    chart: Chart | None
    task_types: list[Share]
    variants: list[Share]


def _periods_of_its_types(issue: Issue) -> list[Period]:
    by_type = extents(Selection(issue.project), "task_type", where="has_times")
    own = [extent for (name,), extent in by_type.items() if name in issue.task_types]
    if not own:
        return []
    return periods_between(min(each.first for each in own), max(each.last for each in own))


def spread_of(issue: Issue, own: Selection, events: Sequence[IssueEvent]) -> Spread:
    """`own` selects the issue's runs."""
    peers = own.project.runs.filter(task_type__in=issue.task_types)
    periods = _periods_of_its_types(issue)
    hits, totals = _count(own.runs, periods), _count(peers, periods)
    chart = None
    if len(periods) > 1 and hits["period"].keys() - {None}:
        bars = [
            _bar(own, period, hits["period"][index], totals["period"][index])
            for index, period in enumerate(periods)
        ]
        title = f"Runs in this issue, by {periods[0].unit}"
        chart = bars_over_time(title, Series("Runs", bars), _markers(own, periods, events))
    return Spread(
        proportion(
            hits["task_type"].total(), max(each["task_type"].total() for each in (hits, totals))
        ),
        chart,
        _shares(own, "task_type", hits, totals),
        _shares(own, "variant", hits, totals) if totals["variant"].keys() - {None} else [],
    )


def _count(runs: Runs, periods: list[Period]) -> Counts:
    counts: Counts = {"task_type": Counter(), "variant": Counter(), "period": Counter()}
    rows = runs.order_by().annotate(period=period_index(periods)).values(*counts)
    for row in rows.annotate(runs=Count("pk")):
        for by, counter in counts.items():
            counter[row[by]] += row["runs"]
    return counts


def _shares(own: Selection, by: str, hits: Counts, totals: Counts) -> list[Share]:
    """Those with the most runs in the issue. A variant without any shows what fixed it."""
    runs = hits[by] | totals[by]  # the larger count, since runs may arrive between the two
    names = sorted(runs, key=lambda name: (-hits[by][name], -runs[name], name or ""))
    return [
        Share(name, proportion(hits[by][name], runs[name]), own.narrow(**{by: name}).query)
        for name in names[:_MAX_ROWS]
    ]


def _bar(own: Selection, period: Period, hits: int, runs: int) -> Point:
    text = "no runs of its task types"
    if runs:
        text = f"{number(hits)} of {counted(runs, 'run')} ({percent(hits / runs)})"
    return Point(period.label, hits, text, period.of(own.narrow(has_times=True)).url())


def _markers(own: Selection, periods: list[Period], events: Sequence[IssueEvent]) -> list[Point]:
    """New variants, and the moments at which the issue was resolved, verified or regressed."""
    markers = [
        Point(
            release.variant,
            0,
            "a new variant",
            own.narrow(variant=release.variant).url(),
            x=position_among(periods, release.first_run),
        )
        for release in releases(Selection(own.project))
        if release.first_run >= periods[0].start
    ]
    markers += [
        Point(
            label(event.kind),
            0,
            event.text,
            f"#event-{event.pk}",
            x=position_among(periods, event.created_at),
            colour=_MARKED[event.kind],
        )
        for event in events
        if event.kind in _MARKED and event.created_at >= periods[0].start
    ]
    return sorted(markers, key=lambda marker: marker.x or 0)
