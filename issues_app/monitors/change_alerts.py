"""Keeps the stored alerts in step with the incidents that the `Watcher` found.

A replay finds the same incident again, perhaps with other figures. It must keep its alert, or it
would be announced twice.
"""

from collections import Counter
from datetime import UTC, datetime, timedelta
from typing import Any

from django.db.models import Exists, OuterRef, Q, QuerySet
from django.db.models.functions import Coalesce
from django.utils import timezone

from issues_app.issues.history import FRESH_FOR
from issues_app.models import Alert
from issues_app.monitors.replaying import Replay
from issues_app.monitors.watcher import ACCEPTED_AFTER_DAYS, WATCHED, Incident, Watcher
from issues_app.monitors.wording import change_message, measure_of
from issues_app.notifying.announcing import announce, announce_end, end
from metrics_app.pilot.sides import Sides
from metrics_app.statistics.sequential import Shift
from traces_app.filtering.selection import Selection
from traces_app.models import Project, Run

# A late run can take the evidence just below the limit, and the next run above it again.
WITHDRAWN_AFTER = timedelta(hours=1)
_SAME_INCIDENT_WITHIN = timedelta(hours=1)
_RUNS_THAT_NAME_A_RELEASE = 100
_ENDINGS_OF_A_REPLAY = (Alert.Ending.RECOVERED, Alert.Ending.ACCEPTED)


def update_change_alerts(project: Project, replay: Replay) -> None:
    could_recur = Q(ended_at=None) | Q(ended_at__gte=replay.since) if replay.since else Q()
    stored = _change_alerts(project).filter(could_recur)
    if replay.restarted_at:  # earlier alerts are history, and stay as they are
        stored = stored.filter(created_at__gt=replay.restarted_at)
    unmatched = list(stored.order_by("raised_at"))
    to_announce = []
    for incident in sorted(replay.incidents, key=lambda each: each.raised_at):
        if incident.is_history:
            continue
        alert = next((each for each in unmatched if _is_same(each, incident)), None)
        if alert:
            unmatched.remove(alert)
        alert = alert or Alert(project=project, kind=Alert.Kind.CHANGE)
        _describe(alert, incident, replay.watcher)
        if not alert.is_news and _is_news(incident):
            alert.is_news, alert.follows = True, _first_of_same_incident(alert)
            to_announce.append(alert)
        alert.save()
    for alert in to_announce:
        announce(alert)
    for alert in unmatched:
        _withdraw(alert)
    for alert in stored.filter(is_news=True, ending__in=_ENDINGS_OF_A_REPLAY):
        announce_end(alert)
    _delete_those_without_runs(project)


def end_for_restart(project: Project) -> None:
    firing = _change_alerts(project).filter(ended_at=None)
    firing.update(ended_at=timezone.now(), ending=Alert.Ending.RESTARTED)


def _change_alerts(project: Project) -> QuerySet[Alert]:
    return project.alerts.filter(kind=Alert.Kind.CHANGE)


def _is_same(alert: Alert, incident: Incident) -> bool:
    """They are of one stream, and overlap in time."""
    return (
        (alert.task_type, alert.environment) == (incident.task_type, incident.environment)
        and (alert.ended_at is None or _time(incident.since) < alert.ended_at)
        and (incident.ended_at is None or alert.since < _time(incident.ended_at))
    )


def _describe(alert: Alert, incident: Incident, watcher: Watcher) -> None:
    shifts = incident.shifts
    alert.task_type, alert.environment = incident.task_type, incident.environment
    alert.changes = [_change(metric, shifts[metric]) for metric in WATCHED if metric in shifts]
    alert.metric = alert.changes[0]["metric"]
    alert.since, alert.raised_at = _time(incident.since), _time(incident.raised_at)
    alert.variant = _release(alert)
    alert.message = change_message(alert)
    alert.confirmed_at = timezone.now()
    if incident.ended_at is None:
        alert.ended_at = alert.ending = None
    else:
        alert.ended_at = _time(incident.ended_at)
        alert.ending = Alert.Ending.RECOVERED if incident.recovered else Alert.Ending.ACCEPTED
    alert.query = _comparison(alert, shifts[alert.metric], watcher)


def _change(metric: str, shift: Shift) -> dict[str, Any]:
    before, after = (
        (tally.bad if measure_of(metric).lower_is_better else tally.units - tally.bad) / tally.units
        for tally in (shift.before, shift.after)
    )
    return {"metric": metric, "before": before, "after": after, "runs": shift.after.runs}


def _comparison(alert: Alert, shift: Shift, watcher: Watcher) -> str:
    """The query of the Compare page that has this shift's runs on its two sides."""
    runs = Selection(alert.project).narrow(task_type=alert.task_type)
    if sum(each.task_type == alert.task_type for each in watcher.streams.values()) > 1:
        runs = runs.narrow(environment=alert.environment)
    runs = runs.narrow(since=_time(shift.baseline_start.at).isoformat())
    if until := _time(shift.end.at) if shift.end else alert.ended_at:
        runs = runs.narrow(until=until.isoformat())
    return Sides(runs, "before", "after", _time(shift.start.at)).query


def _release(alert: Alert) -> str | None:
    """The variant whose share of the runs grew most with the change, if by a fifth or more."""
    runs = alert.project.runs.filter(task_type=alert.task_type, environment=alert.environment)
    after = _shares(runs.filter(occurred_at__range=(alert.since, alert.raised_at)))
    before = _shares(runs.filter(occurred_at__lt=alert.since))
    growth = {variant: share - before.get(variant, 0) for variant, share in after.items()}
    grown = [variant for variant in growth if variant and growth[variant] >= 0.2]
    return max(grown, key=growth.__getitem__, default=None)


def _shares(runs: QuerySet[Run]) -> dict[str | None, float]:
    latest = Counter(runs.values_list("variant", flat=True)[:_RUNS_THAT_NAME_A_RELEASE])
    return {variant: count / latest.total() for variant, count in latest.items()}


def _is_news(incident: Incident) -> bool:
    """A late outcome may reveal an incident that is long over."""
    now = timezone.now()
    if incident.ended_at is not None:
        return incident.is_news and _time(incident.ended_at) > now - FRESH_FOR
    return incident.is_news and _time(incident.raised_at) > now - timedelta(ACCEPTED_AFTER_DAYS)


def _first_of_same_incident(alert: Alert) -> Alert | None:
    """One outage or release often harms several task types."""
    near = alert.since - _SAME_INCIDENT_WITHIN, alert.since + _SAME_INCIDENT_WITHIN
    same_cause = Q(since__range=near) | (Q(variant=alert.variant) if alert.variant else Q())
    is_firing = Q(ended_at=None) | Q(ended_at__gt=alert.raised_at)
    others = _change_alerts(alert.project).filter(is_news=True, environment=alert.environment)
    others = others.filter(same_cause, is_firing).exclude(ending=Alert.Ending.RESTARTED)
    other = others.order_by("pk").first()
    return other and (other.follows or other)


def _withdraw(alert: Alert) -> None:
    """The replay did not find it again."""
    if not alert.is_news:
        alert.delete()
    elif not alert.ended_at and alert.confirmed_at < timezone.now() - WITHDRAWN_AFTER:
        end(alert, Alert.Ending.WITHDRAWN)


def _delete_those_without_runs(project: Project) -> None:
    """An alert names its task type and release, which must not outlast all of their runs."""
    its_runs = project.runs.filter(
        task_type=OuterRef("task_type"),
        occurred_at__gte=OuterRef("since"),
        occurred_at__lte=Coalesce(OuterRef("ended_at"), "occurred_at"),
    )
    of_its_release = its_runs.filter(variant=OuterRef("variant"))
    is_left = Exists(its_runs) & (Q(variant=None) | Exists(of_its_release))
    _change_alerts(project).exclude(is_left).delete()


def _time(seconds: float) -> datetime:
    return datetime.fromtimestamp(seconds, UTC)
