"""Kinds of filter that refuse a value they cannot read, where the stock ones ignore it."""

import re
from datetime import datetime, time, timedelta
from typing import Any

import django_filters as filters
from django import forms
from django.db.models import QuerySet
from django.utils import timezone
from django.utils.dateparse import parse_date, parse_datetime

NO_VALUE = "(none)"  # asks for the runs that have no such label

_YES_NO = {"true": True, "yes": True, "1": True, "false": False, "no": False, "0": False}
_AGO = re.compile(r"(\d{1,4})([mhdw])")
_UNITS = {"m": "minutes", "h": "hours", "d": "days", "w": "weeks"}
_LOST_PLUS = re.compile(r"(?<=:\d\d) (?=\d\d:?\d\d$)|(?<=\.\d{3}) |(?<=\.\d{6}) ")


class NameFilter(filters.CharFilter):
    def __init__(self, *args: Any, **options: Any) -> None:
        super().__init__(*args, strip=False, **options)

    def filter(self, runs: QuerySet[Any], name: str | None) -> QuerySet[Any]:
        if name == NO_VALUE:
            return runs.filter(**{f"{self.field_name}__isnull": True})
        return super().filter(runs, name)


class YesNoField(forms.Field):
    def to_python(self, value: Any) -> bool | None:
        if value in self.empty_values:
            return None
        if (answer := _YES_NO.get(str(value).lower())) is None:
            raise forms.ValidationError("Say true or false.")
        return answer


class YesNoFilter(filters.BooleanFilter):
    field_class = YesNoField


class MomentField(forms.Field):
    """A date, a date and time, or a time ago. Without a zone, it is in the viewer's."""

    def __init__(self, *, day_is_included: bool = False, **options: Any) -> None:
        super().__init__(**options)
        self.day_is_included = day_is_included

    def to_python(self, value: Any) -> datetime | None:
        if value in self.empty_values:
            return None
        try:
            moment = self._parse(str(value).strip())
        except (ValueError, OverflowError):
            moment = None
        if moment is None or not 1900 < moment.year < 9000:
            raise forms.ValidationError(
                "Give a date (2026-03-01), a time (2026-03-01T14:00Z) or an age (24h, 7d)."
            )
        return timezone.make_aware(moment) if timezone.is_naive(moment) else moment

    def _parse(self, text: str) -> datetime | None:
        if ago := _AGO.fullmatch(text):
            return timezone.now() - timedelta(**{_UNITS[ago[2]]: int(ago[1])})
        if day := parse_date(text):
            return datetime.combine(day + timedelta(days=self.day_is_included), time())
        # A zone's "+" arrives as a space when it was typed into a URL.
        return parse_datetime(_LOST_PLUS.sub("+", text))


class MomentFilter(filters.DateTimeFilter):
    field_class = MomentField
