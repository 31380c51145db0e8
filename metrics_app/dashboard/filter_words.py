"""Says in words what a filter does, for chips and for the line under a page's heading."""

import re
from contextlib import suppress
from datetime import date, datetime

from django import forms
from django.http import QueryDict
from django.utils import dateformat, timezone
from django.utils.dateparse import parse_date

from metrics_app.figures.definitions import METRICS
from traces_app.filtering.fields import read_end, read_moment
from traces_app.web.formatting import label

_AGE = re.compile(r"(\d{1,4})([mhdw])")
_AGE_UNITS = {"m": "minute", "h": "hour", "d": "day", "w": "week"}
_NAMES = {
    "q": "Search",
    "counted_in": "Counted in",
    "fell_short": "Counts against",
    "unknown_in": "Could not be judged for",
    "waste": "Wasted steps on",
    "missed": "Missed a call of",
    "trials": "Trials with an outcome",
    "has_reference": "Has expected actions",
    "claimed_over_failure": "Claimed success after a failed call",
    "signal": "Sign of failure",
    "no_signal": "Without the sign",
    "has_grade": "Has a grade",
    "opinion": "The judge's opinion",
    "opinion_model": "The judge's model",
    "tests_judge": "Counts in the judge's record",
    "answered": "The judge answered the check",
    "sampled": "Drawn at random",
}
_TAKE_A_METRIC = ("counted_in", "fell_short", "unknown_in")
_METRIC_NAMES = {key: metric.name.lower() for key, metric in METRICS.items()} | {
    "action_upper_bound": "action selection, judged by rules",
    "missed_actions": "expected actions",
    "silent_failures": "tool success, silently",
}


def describe_filter(name: str, value: str) -> str:
    if name in _TAKE_A_METRIC:
        value = _METRIC_NAMES.get(value, value)
    elif name in ("step", "origin"):
        value = value.replace(",", ", ").replace(":", " ").replace("|", " or ")
    elif name != "q":
        value = {"true": "yes", "false": "no"}.get(value, value)
    return f"{_NAMES.get(name) or label(name)}: {value}"


def describe_period(given: QueryDict) -> str:
    """Such as "10 Dec to 15 Dec 2026". Empty where no period is chosen, or it cannot be read."""
    since, until = given.get("since") or "", given.get("until") or ""
    with suppress(forms.ValidationError):
        if since and until:
            start, end = _point(since), _point(until)
            if isinstance(start, date) and isinstance(end, date):
                return describe_range(start, end)
            return f"{_written(start)} to {_written(end)}"
        if since and _AGE.fullmatch(since):
            return f"the last {_age(since)}"
        if since or until:
            return f"{'from' if since else 'until'} {_written(_point(since or until))}"
    return ""


def describe_range(start: date, end: date) -> str:
    if start == end:
        return _written(end)
    return f"{_written(start, with_year=start.year != end.year)} to {_written(end)}"


def is_backwards(given: QueryDict) -> bool:
    """Whether the period ends before it starts, so that no run can be in it."""
    with suppress(forms.ValidationError):
        return read_moment(given.get("since") or "") >= read_end(given.get("until") or "")
    return False


def _point(text: str) -> date | str:
    """A date, a time in the viewer's zone, or words such as "3 days ago"."""
    moment = read_moment(text)
    if _AGE.fullmatch(text):
        return f"{_age(text)} ago"
    return parse_date(text.strip()) or timezone.localtime(moment)


def _age(text: str) -> str:
    amount = int(text[:-1])
    return f"{amount} {_AGE_UNITS[text[-1]]}{'' if amount == 1 else 's'}"


def _written(point: date | str, *, with_year: bool = True) -> str:
    if isinstance(point, str):
        return point
    day = "j M Y" if with_year else "j M"
    return dateformat.format(point, f"{day}, H:i" if isinstance(point, datetime) else day)
