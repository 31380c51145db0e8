"""Checks and saves a team's thresholds, for the page and the API."""

from collections.abc import Mapping
from typing import Any

from django.core.exceptions import ValidationError
from django.db import transaction
from django.utils import timezone

from ingest.exporting.saved_monitors import MAX_MONITORS
from issues_app.models import Alert, Monitor
from issues_app.monitors.wording import measure_of
from traces_app.filtering.names import FILTERS
from traces_app.filtering.run_filter import BadFilterError
from traces_app.filtering.selection import Selection
from traces_app.jobs.requesting import request_job
from traces_app.models import Project
from traces_app.redaction import redacted

DEFAULT_WINDOW_HOURS = 24
DEFAULT_MIN_RUNS = 20
_MAX_QUERY_LENGTH = 2000


@transaction.atomic
def add_monitor(project: Project, filters: Mapping[str, list[str]], **fields: Any) -> Monitor:
    """Adding the same one again changes nothing. Raises `ValidationError`, by field."""
    fields = {"min": None, "max": None, **fields, "query": _query(project, filters)}
    bounds = [name for name in ("min", "max") if fields[name] is not None]
    if len(bounds) != 1:
        raise ValidationError({"min": "Give either min or max."})
    is_rate = measure_of(fields["metric"]).smallest_amount is None
    if not 0 <= fields[bounds[0]] <= (1 if is_rate else 1e12):
        limits = "A rate lies between 0 and 1 (100%)." if is_rate else "Give 0 to 10¹²."
        raise ValidationError({bounds[0]: limits})
    if same := project.monitors.filter(**fields).first():
        return same
    if project.monitors.count() >= MAX_MONITORS:
        raise ValidationError({"metric": f"A project can have at most {MAX_MONITORS} thresholds."})
    monitor = project.monitors.create(**fields)
    request_job(project, "check_thresholds")
    return monitor


@transaction.atomic
def delete_monitor(monitor: Monitor) -> None:
    list(Monitor.objects.select_for_update().filter(pk=monitor.pk))  # it may be raising an alert
    firing = monitor.alerts.filter(ended_at=None)
    firing.update(ended_at=timezone.now(), ending=Alert.Ending.RESTARTED)
    monitor.delete()


def _query(project: Project, filters: Mapping[str, list[str]]) -> str:
    if unknown := sorted(set(filters) - set(FILTERS)):
        raise ValidationError({"filters": f"{unknown[0][:40]!r} is not a filter."})
    if {"since", "until"} & set(filters):
        raise ValidationError({"filters": "Leave out since and until: the window sets the period."})
    cleaned = {name: [redacted(project, text) for text in filters[name]] for name in filters}
    try:
        query = Selection.of(project, cleaned).query
    except BadFilterError as error:
        raise ValidationError({"filters": str(error)}) from None
    if len(query) > _MAX_QUERY_LENGTH:
        raise ValidationError({"filters": f"Filters take at most {_MAX_QUERY_LENGTH} characters."})
    return query
