"""What a chart shows. Its figure and its table for screen readers are made from the same points."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from metrics_app.statistics.rates import Rate
from traces_app.text import counted
from traces_app.web.formatting import digits_for, percent


@dataclass(frozen=True, slots=True)
class Point:
    label: str
    value: float | None
    text: str  # the value in words, with its n
    url: str  # of exactly the runs behind it
    low: float | None = None
    high: float | None = None
    x: float | None = None  # on an axis of numbers; without it, points are evenly spaced
    colour: str | None = None  # a design token, such as "error"
    is_estimate: bool = False
    is_upper_bound: bool = False


@dataclass(frozen=True, slots=True)
class Series:
    name: str
    points: Sequence[Point]
    colour: str = "chart-1"


@dataclass(frozen=True, slots=True)
class Chart:
    title: str
    series: Sequence[Series]
    figure: dict[str, Any]
    height: int


def rate_point(label: str, rate: Rate, url: str, unit: str = "run", **more: Any) -> Point:
    text = f"nothing to judge in {counted(rate.n, unit)}" if rate.n else "nothing to judge"
    if rate.value is not None:
        digits = digits_for(rate.low or 0, rate.high or 0)
        interval = f"{percent(rate.low, digits)} to {percent(rate.high, digits)}"
        text = f"{percent(rate.value, digits)} of {counted(rate.n, unit)} ({interval})"
    return Point(label, rate.value, text, url, rate.low, rate.high, **more)


def count_point(label: str, runs: int, url: str, **more: Any) -> Point:
    return Point(label, runs, counted(runs, "run"), url, **more)
