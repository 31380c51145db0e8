"""The Overview's chart: one metric over time, for all runs and for each group, with releases."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import chain, islice
from math import ceil
from typing import NamedTuple
from urllib.parse import urlencode

from django.core.paginator import Page, Paginator
from django.utils import dateformat, timezone

from metrics_app.charts.shapes import Chart, Point, Series
from metrics_app.charts.timelines import position_among, timeline
from metrics_app.dashboard.cells import joined
from metrics_app.dashboard.figure_charts import point_in_time
from metrics_app.figures.adding import Key, SumTable
from metrics_app.figures.breakdown import Breakdown
from metrics_app.figures.definitions import HEADLINE, METRICS, Metric
from metrics_app.figures.groups import Group, group_of
from metrics_app.figures.metrics import part
from metrics_app.figures.periods import Period
from metrics_app.figures.releases import Release, releases_of
from metrics_app.figures.sums import RunSums
from traces_app.filtering.selection import Selection, page_url

LINES_AT_ONCE = 6
_RUNS_PER_POINT = 10  # periods are joined until a point rests on about this many
_MIN_POINTS = 3
_MIN_RUNS_IN_GROUP_POINT = 3  # a group's line has no band to show how uncertain it is
_SUSPECT_RATE = Metric(
    key="suspect_rate",
    name="Suspect runs",
    unit="run",
    caption="of runs look suspect",
    shortfall="suspect run",
    definition="The share of runs with a finding or a complaint that should worry their owner.",
    missing="There are no runs.",
    lower_is_better=True,
)
CHARTED = [*HEADLINE, _SUSPECT_RATE]
_DEFAULTS = [METRICS["success"], METRICS["tool_success"], _SUSPECT_RATE]


@dataclass(frozen=True)
class Timeline:
    metric: Metric
    choices: list[Metric]
    chart: Chart | None
    why_missing: str
    has_estimates: bool
    is_upper_bound: bool
    legend: list[tuple[Series, str]]  # each line, with the address of its page
    groups: Page
    releases: list[Point]  # newest first


class _Line(NamedTuple):
    name: str
    points: Iterator[Point]
    url: str


def timeline_of(breakdown: Breakdown, metric_key: str | None, page: str | None) -> Timeline | None:
    """None where all runs lie in one period."""
    if len(breakdown.periods) < 2:
        return None
    whole, found = breakdown.overall.group, releases_of(breakdown.selection, breakdown.variants)
    markers = [_marker(each, breakdown) for each in found]
    # A point starts with the latest release, so that its effect is not averaged away.
    edge = round(markers[-1].x or 0) if markers else len(breakdown.periods)
    candidates = [metric for metric in CHARTED if metric.key == metric_key] or _DEFAULTS
    for metric in candidates:
        timed, selection = breakdown.timed, breakdown.timed_selection
        points = list(_points(metric, whole, timed, selection, breakdown, edge))
        if len(points) > 1:
            break
    lines = _group_lines(metric, breakdown, edge) if len(breakdown.rows) > 1 else []
    groups = Paginator(lines, LINES_AT_ONCE).get_page(page)
    overall = Series("All runs", points, "text" if lines else "chart-1")
    legend = [(overall, breakdown.selection.url())] + [
        (Series(line.name, list(line.points), f"chart-{number}"), line.url)
        for number, line in enumerate(groups, start=1)
    ]
    shown, chart = [series for series, _ in legend], None
    if len(points) > 1:
        labels = [period.label for period in breakdown.periods]
        title = f"{metric.name} over time"
        chart = timeline(title, labels, shown, markers, from_zero=metric.lower_is_better)
    has_figure = metric.shown(whole).value is not None
    return Timeline(
        metric,
        CHARTED,
        chart,
        why_missing="It has a figure for only one period so far."
        if has_figure
        else metric.why_missing(whole),
        has_estimates=any(point.is_estimate for series in shown for point in series.points),
        is_upper_bound=any(point.is_upper_bound for series in shown for point in series.points),
        legend=legend,
        groups=groups,
        releases=markers[::-1],
    )


def _group_lines(metric: Metric, breakdown: Breakdown, edge: int) -> list[_Line]:
    """Those with enough runs for a line, worst first. Only a line that is shown is worked out."""
    rows_of: dict[str | None, dict[Key, list[int]]] = defaultdict(dict)
    for key, row in breakdown.timed.rows.items():
        rows_of[key[0]][key] = row
    page = "task_type" if breakdown.by == "task_type" else "runs"
    lines = []
    for group in sorted((row.group for row in breakdown.rows), key=lambda g: _rank(metric, g)):
        table = replace(breakdown.timed, rows=rows_of[group.key])
        selection = part(breakdown.timed_selection, breakdown.by, group.key)
        points = _points(metric, group, table, selection, breakdown, edge, _MIN_RUNS_IN_GROUP_POINT)
        if len(first_two := list(islice(points, 2))) == 2:
            url = page_url(selection.project, page, group.query)
            lines.append(_Line(group.key or "Not stated", chain(first_two, points), url))
    return lines


def _rank(metric: Metric, group: Group) -> float:
    value = metric.shown(group).value or 0
    return -value if metric.lower_is_better else value


def _points(
    metric: Metric,
    whole: Group,
    table: SumTable[RunSums],
    selection: Selection,
    breakdown: Breakdown,
    edge: int,
    min_runs: int = 1,
) -> Iterator[Point]:
    """One line. Neighbouring periods are joined where runs are few; one point starts at `edge`."""
    periods = breakdown.periods
    wanted = max(_MIN_POINTS, _runs_behind(metric, whole) // _RUNS_PER_POINT)
    stride = ceil(len(periods) / wanted)
    for start, sums in sorted(table.by(lambda _, place: place - (place - edge) % stride).items()):
        first, last = max(start, 0), min(start + stride, len(periods)) - 1
        period = Period(periods[first].unit, periods[first].start, periods[last].end)
        group = group_of(sums, query=period.of(selection).query)
        label = " to ".join(periods[place].label for place in sorted({first, last}))
        point = point_in_time(selection.project, metric, whole, group, label)
        if point.value is not None and _runs_behind(metric, group) >= min_runs:
            yield replace(point, x=(first + last) / 2)


def _runs_behind(metric: Metric, group: Group) -> int:
    """An estimate rests on the graded runs alone."""
    return min(group.runs, metric.shown(group).n)


def _marker(release: Release, breakdown: Breakdown) -> Point:
    selection = breakdown.selection.without("variant")
    sides = urlencode({"baseline": release.previous, "candidate": release.variant})
    when = dateformat.format(timezone.localtime(release.first_run), "j M, H:i")
    return Point(
        release.variant,
        value=1,
        text=f"first ran {when}. Compare it with {release.previous}",
        url=page_url(selection.project, "compare", joined(sides, selection.query)),
        x=position_among(breakdown.periods, release.first_run),
    )
