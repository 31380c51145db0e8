"""Exports and restores a project's thresholds and alerts. Channels are secrets, and left out."""

from datetime import datetime

import msgspec
from django.utils import timezone

from ingest.exporting.saved import SavedProject
from ingest.exporting.saved_monitors import SavedAlert, SavedMonitor
from traces_app.database.changes import restart_baselines
from traces_app.models import Project
from traces_app.text import storable_value


def saved_monitors(project: Project) -> list[SavedMonitor]:
    rows = project.monitors.values(*SavedMonitor.__struct_fields__)
    return msgspec.convert(list(rows), list[SavedMonitor])


def saved_alerts(project: Project) -> list[SavedAlert]:
    rows = project.alerts.values(*SavedAlert.__struct_fields__)
    return msgspec.convert(list(rows), list[SavedAlert])


def restore_monitors(project: Project, saved: SavedProject) -> None:
    """Alerts come back ended, since the monitors that raised them start afresh here."""
    for monitor in saved.monitors:
        if not project.monitors.filter(**_fields(monitor)).exists():
            project.monitors.create(**_fields(monitor))
    if saved.alerts and not project.alerts.exists():
        restart_baselines(project)
        for alert in saved.alerts:
            ended = {} if alert.ended_at else {"ended_at": timezone.now(), "ending": "restarted"}
            project.alerts.create(**_fields(alert) | ended)


def _fields(saved: msgspec.Struct) -> dict[str, object]:
    fields: dict[str, object] = storable_value(msgspec.to_builtins(saved, builtin_types=[datetime]))
    return fields
