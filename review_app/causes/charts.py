"""The chart of causes over time."""

from metrics_app.charts.plots import rate_lines
from metrics_app.charts.shapes import Chart, Point, Series, counting
from review_app.causes.ranking import RankedCause, Ranking, Rankings
from traces_app.formatting import percent, points
from traces_app.models import Project
from traces_app.selection import page_url
from traces_app.text import shorten

_LEGEND_LENGTH = 32
_BAR_KEYS = ("name", "x", "y", "customdata", "hovertext", "hoverinfo")


def over_time(project: Project, rankings: Rankings, shown: list[RankedCause]) -> Chart | None:
    """Stacked costs, or shares where a period has no failure rate. It needs two periods."""
    periods = rankings.over_time
    reviewed = [period for period in periods if period.causes]
    if len(reviewed) < 2 or not shown:
        return None
    by_cost = all(period.success.value is not None for period in reviewed)
    series = [
        Series(
            shorten(cause.name, _LEGEND_LENGTH),
            [_point(project, period, cause, by_cost) for period in periods],
            f"chart-{place}",
        )
        for place, cause in enumerate(shown, start=1)
    ]
    measure = "Success that each cause could gain" if by_cost else "Share of reviewed failures"
    return _stacked(rate_lines(f"{measure}, by {rankings.period}", *series, height=250))


def _point(project: Project, period: Ranking, cause: RankedCause, by_cost: bool) -> Point:
    label, found = period.key or "", period.by_key.get(cause.key)
    if found is None:
        return Point(label, None, "", "")
    rate = found.cost if by_cost else found.share
    size = f"up to {points(rate.value)}" if by_cost else percent(rate.value)
    basis = f"{found.share.hits} of {counting(found.share.n, 'reviewed failure')}"
    text = f"{shorten(cause.name, _LEGEND_LENGTH)}: {size}, from {basis}"
    return Point(label, rate.value, text, page_url(project, "runs", found.query))


def _stacked(lines: Chart) -> Chart:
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
