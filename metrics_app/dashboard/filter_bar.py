"""What the filter bar shows: the period, a picker for each label in use, and chips for the rest."""

import re
from collections import Counter
from collections.abc import Collection
from dataclasses import dataclass
from typing import Any

from django.http import QueryDict

from metrics_app.dashboard.filter_words import describe_filter, describe_period, is_backwards
from metrics_app.figures.extents import extents
from metrics_app.figures.metrics import natural_order
from traces_app.filtering.names import FILTERS, NO_VALUE
from traces_app.filtering.selection import Selection
from traces_app.models import Project

PERIODS = {"24h": "24 hours", "7d": "7 days", "30d": "30 days", "": "All time"}
_PICKERS = {
    "task_type": "All task types",
    "variant": "All variants",
    "environment": "All environments",
    "model": "All models",
}
_DATE_FIELDS = {"since": "From", "until": "Until"}
_DATE = re.compile(r"\d{4}-\d\d-\d\d")
_PAGING = ("page", "cursor", "after", "before")  # meaningless once the filters change
_MAX_OPTIONS = 100


@dataclass(frozen=True, slots=True)
class Link:
    text: str
    query: str
    current: bool = False


@dataclass(frozen=True, slots=True)
class Picker:
    name: str
    everything: str
    options: list[str]
    chosen: str | None


@dataclass(frozen=True, slots=True)
class DateField:
    name: str
    title: str
    value: str

    @property
    def input_type(self) -> str:
        """A date input would drop a time or an age, so those are shown as text."""
        return "text" if self.value and not _DATE.fullmatch(self.value) else "date"


def filter_bar(project: Project, given: QueryDict, hidden: Collection[str]) -> dict[str, Any]:
    """`hidden` filters stay in force but are not shown: the page has its own control for them."""
    given = _without(given, *_PAGING)
    pickers = [
        Picker(name, _PICKERS[name], _with(options, given.get(name)), given.get(name))
        for name, options in _labels_in_use(project).items()
        if name not in hidden and len(options) > 1 and len(given.getlist(name)) <= 1
    ]
    period = None if given.get("until") else given.get("since", "")
    custom_period = "" if period in PERIODS else describe_period(given)
    controlled = {*hidden, *(picker.name for picker in pickers)}
    if period in PERIODS or custom_period:
        controlled |= {name for name in _DATE_FIELDS if len(given.getlist(name)) == 1}
    return {
        "periods": [
            Link(text, _with_period(given, since), since == period)
            for since, text in PERIODS.items()
        ],
        "custom_period": custom_period,
        "is_backwards": is_backwards(given),
        "date_fields": [
            DateField(name, title, (given.get(name) or "") if custom_period else "")
            for name, title in _DATE_FIELDS.items()
        ],
        "carried_by_dates": _pairs(_without(given, *_DATE_FIELDS)),
        "pickers": pickers,
        "carried": _pairs(_without(given, *(picker.name for picker in pickers))),
        "chips": [
            Link(describe_filter(name, value), _without_value(given, name, value))
            for name, value in _pairs(given)
            if name in FILTERS and name not in controlled
        ],
        "is_filtered": any(name in FILTERS and name not in hidden for name, _ in _pairs(given)),
        "cleared": _without(given, *(set(FILTERS) - set(hidden))).urlencode(),
    }


def _labels_in_use(project: Project) -> dict[str, list[str]]:
    """The most common values of each label."""
    counts: dict[str, Counter[str | None]] = {name: Counter() for name in _PICKERS}
    for labels, extent in extents(Selection(project), *_PICKERS).items():
        for name, label in zip(_PICKERS, labels, strict=True):
            counts[name][label] += extent.runs
    return {name: _most_common(values) for name, values in counts.items()}


def _most_common(counts: Counter[str | None]) -> list[str]:
    values = sorted((value for value, _ in counts.most_common(_MAX_OPTIONS)), key=natural_order)
    return [value or NO_VALUE for value in values]


def _with(options: list[str], chosen: str | None) -> list[str]:
    return [chosen, *options] if chosen and chosen not in options else options


def _pairs(given: QueryDict) -> list[tuple[str, str]]:
    return [(name, value) for name, values in given.lists() for value in values if value]


def _without(given: QueryDict, *names: str) -> QueryDict:
    rest = given.copy()
    for name in names:
        rest.pop(name, None)
    return rest


def _without_value(given: QueryDict, name: str, value: str) -> str:
    rest = given.copy()
    rest.setlist(name, [other for other in given.getlist(name) if other != value])
    return rest.urlencode()


def _with_period(given: QueryDict, since: str) -> str:
    rest = _without(given, "since", "until")
    if since:
        rest["since"] = since
    return rest.urlencode()
