"""Filter types that refuse a value they cannot parse. django-filter's own would ignore it."""

import csv
import io
import re
from collections.abc import Callable, Iterable, Mapping
from contextlib import suppress
from datetime import datetime, time, timedelta
from functools import reduce
from math import isnan
from operator import and_, or_
from typing import Any

import django_filters as filters
from django import forms
from django.db.models import Q
from django.utils import timezone
from django.utils.dateparse import parse_date, parse_datetime

from traces_app.filtering.across_runs import Range, Runs, within
from traces_app.filtering.names import ANY_OF, NO_VALUE
from traces_app.models import Project
from traces_app.text import storable

MAX_VALUES = 50

_YES_NO = {"true": True, "yes": True, "1": True, "false": False, "no": False, "0": False}
_RANGE = re.compile(r"([0-9]{1,9})(?:-([0-9]{1,9})|([+ ]))?")  # "+" arrives as a space from a URL
_AGO = re.compile(r"(\d{1,4})([mhdw])")
_UNITS = {"m": "minutes", "h": "hours", "d": "days", "w": "weeks"}
_LOST_PLUS = re.compile(r"(?<=:\d\d) (?=\d\d:?\d\d$)|(?<=\.\d{3}) |(?<=\.\d{6}) ")


def read_yes_no(text: str) -> bool:
    if (answer := _YES_NO.get(text.lower())) is None:
        raise forms.ValidationError("Give true or false.")
    return answer


def read_range(text: str) -> Range:
    if not (found := _RANGE.fullmatch(text)):
        raise forms.ValidationError("Give a number (5), a range (5-9) or a minimum (10+).")
    return int(found[1]), None if found[3] else int(found[2] or found[1])


def write_range(low: int, high: int | None) -> str:
    return f"{low}+" if high is None else str(low) if low == high else f"{low}-{high}"


def one_of(words: Iterable[str]) -> Callable[[str], str]:
    allowed = list(words)

    def read(text: str) -> str:
        if text not in allowed:
            raise forms.ValidationError(f"Choose from {', '.join(allowed)}.")
        return text

    return read


def read_pair(text: str) -> tuple[str, str]:
    key, equals, value = text.partition("=")
    if not equals:
        raise forms.ValidationError("Write it as key=value.")
    return key, value


def read_parts(text: str) -> list[str]:
    """Splits a line of CSV, so a part with a comma can be quoted. Empty if it is not valid CSV."""
    try:
        return next(csv.reader([text]))
    except csv.Error:
        return []


def write_parts(parts: Iterable[str]) -> str:
    line = io.StringIO()
    csv.writer(line).writerow(parts)
    return line.getvalue().removesuffix("\r\n")


def read_score(text: str) -> tuple[str, float, float]:
    name, _, span = text.rpartition(":")
    with suppress(forms.ValidationError):
        if name:
            return name, *read_interval(span)
    raise forms.ValidationError("Write it as name:low..high. Either end may be left out.")


def read_interval(text: str) -> tuple[float, float]:
    low, dots, high = text.replace(" ", "+").partition("..")
    with suppress(ValueError):
        ends = float(low or "-inf"), float(high or "inf")
        if dots and not any(map(isnan, ends)):
            return ends
    raise forms.ValidationError("Write it as low..high. Either end may be left out.")


def read_moment(text: str, *, day_is_included: bool = False) -> datetime:
    """A date, a date and time, or a time ago. Without a zone, it is in the viewer's."""
    try:
        moment = _parse_moment(text.strip(), day_is_included)
    except (ValueError, OverflowError):
        moment = None
    if moment is None or not 1900 < moment.year < 9000:
        raise forms.ValidationError(
            "Give a date (2026-03-01), a time (2026-03-01T14:00Z) or an age (24h, 7d)."
        )
    return timezone.make_aware(moment) if timezone.is_naive(moment) else moment


def read_end(text: str) -> datetime:
    return read_moment(text, day_is_included=True)


def _parse_moment(text: str, day_is_included: bool) -> datetime | None:
    if ago := _AGO.fullmatch(text):
        return timezone.now() - timedelta(**{_UNITS[ago[2]]: int(ago[1])})
    if day := parse_date(text):
        return datetime.combine(day + timedelta(days=day_is_included), time())
    # A zone's "+" arrives as a space when it was typed into a URL.
    return parse_datetime(_LOST_PLUS.sub("+", text))


class ValuesField(forms.Field):
    """All the values of one parameter, each parsed by `read`. Empty values are left out."""

    widget = forms.MultipleHiddenInput

    def __init__(self, *, read: Callable[[str], Any], **options: Any) -> None:
        super().__init__(**options)
        self.read = read

    def to_python(self, value: Any) -> list[Any]:
        texts = texts_of(value)
        if len(texts) > MAX_VALUES:
            raise forms.ValidationError(f"Give at most {MAX_VALUES} values.")
        return [self.read(text) for text in texts]


def texts_of(value: Any) -> tuple[str, ...]:
    """One value or several, as the strings that a URL would contain."""
    values = value if isinstance(value, list | tuple) else [value]
    texts = (str(each).lower() if isinstance(each, bool) else each for each in values)
    return tuple(dict.fromkeys(storable(str(text)) for text in texts if text not in (None, "")))


class ValuesFilter(filters.Filter):
    field_class = ValuesField


class Condition(ValuesFilter):
    """Reads each of its values, and keeps the runs for which `holds(project, value)`."""

    def __init__(
        self, holds: Callable[[Project, Any], Q], read: Callable[[str], Any] = str
    ) -> None:
        super().__init__(read=read)
        self.holds = holds

    def filter(self, runs: Runs, values: list[Any]) -> Runs:
        if not values:
            return runs
        conditions = [self.holds(self.parent.project, value) for value in values]
        return runs.filter(reduce(or_ if self.field_name in ANY_OF else and_, conditions))


def has_label(column: str, name: str) -> Q:
    return Q(**{column: name}) | (Q(**{column: None}) if name == NO_VALUE else Q())


def label_is(column: str) -> Condition:
    return Condition(lambda _, name: has_label(column, name))


def column_is(column: str, read: Callable[[str], Any]) -> Condition:
    return Condition(lambda _, value: Q(**{column: value}), read)


def array_has(column: str) -> Condition:
    return Condition(lambda _, name: Q(**{f"{column}__contains": [name]}))


def number_within(column: str) -> Condition:
    return Condition(lambda _, span: within(column, span), read_range)


def named(conditions: Mapping[str, Q]) -> Condition:
    return Condition(lambda _, name: conditions[name], one_of(conditions))


def whether(condition: Q) -> Condition:
    return Condition(lambda _, wanted: condition if wanted else ~condition, read_yes_no)
