"""The chart of causes over time."""

from urllib.parse import urlencode

from metrics_app.charts.plots import rate_lines
from metrics_app.charts.shapes import Chart, Point, Series
from metrics_app.figures.causes import CauseCost
from review_app.causes.ranking import Ranking, Rankings
from traces_app.filtering.fields import MAX_VALUES
from traces_app.filtering.selection import page_url
from traces_app.models import Project
from traces_app.text import counted, shorten
from traces_app.web.formatting import percent, points

_LEGEND_LENGTH = 32
_BAR_KEYS = ("name", "x", "y", "customdata", "hovertext", "hoverinfo")


def over_time(
    project: Project, rankings: Rankings, shown: list[CauseCost], *, with_rest: bool
) -> Chart | None:
    """The success that each cause costs, as stacked bars. None with fewer than two periods.

    If a period has no success rate, the bars show each cause's share of the failures instead.
    """
    periods = rankings.over_time
    reviewed = [period for period in periods if period.causes]
    if len(reviewed) < 2 or not shown:
        return None
    shows_cost = all(period.success.value is not None for period in reviewed)
    layers = [
        (shorten(cause.name, _LEGEND_LENGTH), {cause.key}, f"chart-{place}")
        for place, cause in enumerate(shown, start=1)
    ]
    rest = rankings.overall.by_key.keys() - {cause.key for cause in shown}
    if with_rest and 0 < len(rest) <= MAX_VALUES:  # a link can name only this many causes
        layers.append(("Other causes", rest, "border-strong"))
    runs_url = page_url(project, "runs")
    series = [
        Series(name, [_point(runs_url, each, name, keys, shows_cost) for each in periods], colour)
        for name, keys, colour in layers
    ]
    measure = "The most that each cause could gain" if shows_cost else "Share of reviewed failures"
    return _as_stacked_bars(rate_lines(f"{measure}, by {rankings.period}", *series, height=250))


def _point(runs_url: str, period: Ranking, name: str, keys: set[str], shows_cost: bool) -> Point:
    found = [cause for cause in period.causes if cause.key in keys]
    if not found:
        return Point(period.key or "", None, "", "")
    value = sum((cause.cost if shows_cost else cause.share).value or 0 for cause in found)
    hits = sum(cause.share.hits or 0 for cause in found)
    size = f"up to {points(value)}" if shows_cost else percent(value)
    basis = f"{hits} of {counted(period.failures_with_cause, 'reviewed failure')}"
    url = f"{runs_url}?{period.query}&{urlencode([('cause', cause.key) for cause in found])}"
    return Point(period.key or "", value, f"{name}: {size}, from {basis}", url)


def _as_stacked_bars(lines: Chart) -> Chart:
    """The same points as bars, since the causes of a period add up."""
    traces = lines.figure["data"][-len(lines.series) :]
    bars = [
        {key: trace[key] for key in _BAR_KEYS} | {"type": "bar", "marker": {"color": series.colour}}
        for trace, series in zip(traces, lines.series, strict=True)
    ]
    layout = lines.figure["layout"] | {
        "barmode": "stack",
        "bargap": 0.35,
        "showlegend": True,
        "yaxis": {"tickformat": ".0%", "rangemode": "tozero", "nticks": 5},
    }
    return Chart(lines.title, lines.series, {"data": bars, "layout": layout}, lines.height)
