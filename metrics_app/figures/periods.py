"""Divides a time range into hours, days, weeks, months or years of the viewer's zone.

A run without times of its own belongs to no period: the day of its import is not when it ran.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from datetime import UTC, date, datetime, time, timedelta
from functools import cached_property
from itertools import pairwise, takewhile
from typing import Literal

from django.contrib.postgres.fields import ArrayField
from django.db.models import Case, DateTimeField, Func, IntegerField, Value, When
from django.utils import dateformat, timezone

from metrics_app.figures.extents import time_span
from traces_app.filtering.selection import Selection

Unit = Literal["hour", "day", "week", "month", "year"]

_LONGEST_STRETCH: dict[Unit, timedelta] = {
    "hour": timedelta(hours=36),
    "day": timedelta(days=45),
    "week": timedelta(weeks=40),
    "month": timedelta(days=3 * 365),
    "year": timedelta.max,
}
_LABELS = {"hour": "j M, H:i", "day": "j M", "week": "j M", "month": "M Y", "year": "Y"}


@dataclass(frozen=True)
class Period:
    unit: Unit
    start: datetime
    end: datetime

    @cached_property
    def label(self) -> str:
        return dateformat.format(self.start, _LABELS[self.unit])

    @property
    def since(self) -> str:
        return (self.start if self.unit == "hour" else self.start.date()).isoformat()

    def of(self, selection: Selection) -> Selection:
        until = self.end if self.unit == "hour" else self.end.date() - timedelta(days=1)
        return selection.narrow(since=self.since, until=until.isoformat())


def only_timed(selection: Selection, untimed_runs: int) -> Selection:
    """What a period's link must narrow. The filter is added only where it makes a difference."""
    return selection.narrow(has_times=True) if untimed_runs else selection


def periods_between(first: datetime, last: datetime) -> list[Period]:
    """With no gaps."""
    unit = next(unit for unit, longest in _LONGEST_STRETCH.items() if last - first <= longest)
    periods = []
    for start, end in pairwise(_edges(unit, timezone.localtime(first))):
        if start.timestamp() > last.timestamp():
            break
        periods.append(Period(unit, start, end))
    return periods


def midnights(selection: Selection) -> list[datetime]:
    """From the one before the first of these runs, to the one before the last."""
    if not (ends := time_span(selection)):
        return []
    first, last = ends
    return list(takewhile(lambda edge: edge <= last, _edges("day", timezone.localtime(first))))


def period_index(periods: list[Period]) -> Case:
    """In SQL, the index of a run's period in the list, or null. The edges match `Period.of`."""
    later_starts = Value(cuts_of(periods), ArrayField(DateTimeField()))
    index = Func("occurred_at", later_starts, function="width_bucket", output_field=IntegerField())
    return Case(When(has_times=True, then=index))


def cuts_of(periods: list[Period]) -> list[datetime]:
    """The moments at which `period_index` changes."""
    return [each.start for each in periods[1:]]


def _edges(unit: Unit, first: datetime) -> Iterator[datetime]:
    if unit == "hour":
        # Counted in UTC, because a local hour can come twice or not at all.
        hour = first.replace(minute=0, second=0, microsecond=0).astimezone(UTC)
        while True:
            yield timezone.localtime(hour)
            hour += timedelta(hours=1)
    day = _first_day(unit, first.date())
    stride = timedelta(days={"day": 1, "week": 7, "month": 31, "year": 366}[unit])
    while True:
        yield timezone.make_aware(datetime.combine(day, time()))
        day = _first_day(unit, day + stride)


def _first_day(unit: Unit, day: date) -> date:
    if unit == "week":
        return day - timedelta(days=day.weekday())
    return {"month": day.replace(day=1), "year": day.replace(month=1, day=1)}.get(unit, day)
