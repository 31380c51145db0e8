"""Rates or counts on one axis of time, with the moments at which something changed."""

from bisect import bisect_right
from collections.abc import Sequence
from datetime import datetime
from math import ceil, floor

from metrics_app.charts.plots import Json, band, label_axis, line, plain, trace
from metrics_app.charts.shapes import Chart, Point, Series
from metrics_app.figures.periods import Period
from traces_app.text import shorten

_HEIGHT = 230
_BARS_HEIGHT = 170
_MARKER_NAME_LENGTH = 20
_MIN_TENTHS = 2  # the least of the axis that is shown, so that noise does not look like a cliff


def timeline(
    title: str,
    labels: Sequence[str],
    series: Sequence[Series],
    markers: Sequence[Point],
    *,
    from_zero: bool,
) -> Chart:
    """The first series is the total, and gets a band. A point's `x` is a place among the labels.

    The axis reaches from 100% down to the lowest value, or `from_zero` up to the highest.
    """
    total, *groups = series
    low, high = _extent(series, from_zero)
    span = high - low
    lines = [*(line(each, width=1.5, size=5) for each in groups), line(total, width=2.5)]
    for drawn, each in zip(lines, [*groups, total], strict=True):
        name = plain(shorten(each.name, 60))
        drawn["hovertext"] = [f"{name}<br>{text}" for text in drawn["hovertext"]]
    changes = Series("New variant", markers, "text-2")
    flags = [_flags(changes, high + 0.12 * span, len(labels) / 2)] if markers else []
    tick = 0.05 if span < 0.25 else 0.1 if span < 0.55 else 0.2
    ticks = [n * tick for n in range(ceil(low / tick - 1e-9), floor(high / tick + 1e-9) + 1)]
    layout = {
        "xaxis": label_axis([Point(label, None, "", "") for label in labels]),
        "yaxis": {
            "tickformat": ".0%",
            "tickvals": ticks,
            "range": [low - 0.04 * span, high + (0.17 if markers else 0.04) * span],
        },
        "shapes": [_rule(marker) for marker in markers],
    }
    figure = {"data": [band(total) | {"opacity": 0.08}, *lines, *flags], "layout": layout}
    return Chart(title, [*series, changes] if markers else series, figure, _HEIGHT)


def bars_over_time(title: str, series: Series, markers: Sequence[Point]) -> Chart:
    """A count for each period. A marker's `x` is a place among those periods."""
    most = max(1, *(point.value or 0 for point in series.points))
    changes = Series("Change", markers, "text-2")
    flags = [_flags(changes, 1.14 * most, len(series.points) / 2)] if markers else []
    tick = ceil(most / 4)
    layout = {
        "xaxis": label_axis(series.points),
        "yaxis": {
            "tickvals": list(range(0, int(most) + 1, tick)),
            "range": [0, (1.2 if markers else 1.04) * most],
        },
        "shapes": [_rule(marker) for marker in markers],
    }
    bars = trace(series, type="bar", width=0.7, marker={"color": series.colour})
    figure = {"data": [bars, *flags], "layout": layout}
    return Chart(title, [series, changes] if markers else [series], figure, _BARS_HEIGHT)


def position_among(periods: Sequence[Period], moment: datetime) -> float:
    """On a chart's axis, where a period is one unit wide and has its index in the middle."""
    index = max(0, bisect_right([each.start for each in periods], moment) - 1)
    passed = (moment - periods[index].start) / (periods[index].end - periods[index].start)
    return index - 0.5 + min(max(passed, 0.01), 0.99)


def _extent(series: Sequence[Series], from_zero: bool) -> tuple[float, float]:
    """Includes the band of the total, so that the axis never hides how uncertain a figure is."""
    points = [point for each in series for point in each.points]
    ends = [end for point in series[0].points for end in (point.low, point.high)]
    values = [value or 0 for value in (*ends, *(point.value for point in points))]
    if from_zero:
        return 0, max(_MIN_TENTHS, ceil(max(values) * 10)) / 10
    return min(10 - _MIN_TENTHS, floor(min(values) * 10)) / 10, 1


def _flags(changes: Series, height: float, middle: float) -> Json:
    points = changes.points[::-1]  # where names collide, the browser keeps the first: the newest
    flags = trace(
        Series(changes.name, points, changes.colour),
        mode="markers+text",
        y=[height] * len(points),
        text=[plain(shorten(point.label, _MARKER_NAME_LENGTH)) for point in points],
        textposition=[f"middle {'left' if (p.x or 0) > middle else 'right'}" for p in points],
        textfont={"color": "text"},
    )
    flags["marker"] |= {"symbol": "diamond", "size": 10}
    return flags


def _rule(marker: Point) -> Json:
    return {
        "type": "line",
        "layer": "below",
        "x0": marker.x,
        "x1": marker.x,
        "yref": "paper",
        "y0": 0,
        "y1": 0.95,
        "line": {"color": "text-muted", "width": 1, "dash": "dash"},
    }
