"""The monitor for a sender that was steady and has stopped. It goes by time of arrival."""

from datetime import UTC, datetime

import msgspec
from django.db.models import Max
from django.db.models.functions import TruncMinute
from django.utils import timezone

from issues_app.models import Alert, Watch
from issues_app.monitors.wording import moment
from issues_app.notifying.announcing import announce, end
from metrics_app.statistics.silence import Arrivals
from traces_app.models import Project


def check_silence(project: Project, state: Watch) -> bool:
    """Returns whether time alone could now raise an alert. The caller saves the state."""
    arrivals = _with_new_arrivals(project, state)
    now = timezone.now()
    is_silent = arrivals.is_silent(now.timestamp())
    firing = project.alerts.filter(kind=Alert.Kind.SILENCE, ended_at=None).first()
    if firing and not is_silent:
        end(firing, Alert.Ending.RECOVERED)
    elif is_silent and not firing:
        since = datetime.fromtimestamp(arrivals.latest or 0, UTC)
        message = f"No run has arrived since {moment(since)}, though some usually do at this time."
        alert = project.alerts.create(
            kind=Alert.Kind.SILENCE,
            metric="silence",
            message=message,
            since=since,
            raised_at=now,
            is_news=True,
        )
        announce(alert)
    return arrivals.can_tell and not is_silent


def arrivals_of(state: Watch | None) -> Arrivals:
    return msgspec.convert(state.arrivals, Arrivals) if state else Arrivals()


def _with_new_arrivals(project: Project, state: Watch) -> Arrivals:
    arrivals = arrivals_of(state)
    # A restored export keeps the times at which its traces came to another project.
    new = project.traces.filter(
        pk__gt=state.last_trace_pk, first_received_at__gte=project.created_at
    )
    minutes = new.values(minute=TruncMinute("first_received_at")).annotate(last=Max("pk"))
    for minute, last in minutes.order_by("minute").values_list("minute", "last"):
        state.last_trace_pk = max(state.last_trace_pk, last)
        if not project.simulated:
            arrivals.add(minute.timestamp())
    state.arrivals = msgspec.to_builtins(arrivals)
    return arrivals
