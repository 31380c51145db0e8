"""A team's fixed thresholds, each on one metric of the latest runs under some filters."""

from dataclasses import dataclass
from datetime import timedelta
from math import exp

from django.db import transaction
from django.db.models import F
from django.http import QueryDict
from django.utils import timezone

from issues_app.issues.history import FRESH_FOR
from issues_app.models import Alert, Monitor
from issues_app.monitors.wording import measure_of
from issues_app.notifying.announcing import announce, end
from metrics_app.figures.groups import only_failures_seen
from metrics_app.figures.tallies import tallies_of_runs
from metrics_app.gate import Threshold
from metrics_app.pilot.measures import MEASURES
from metrics_app.pilot.observing import Observed, observe
from metrics_app.statistics.rates import wilson
from metrics_app.statistics.trials import pass_k
from traces_app.filtering.run_filter import BadFilterError
from traces_app.filtering.selection import Selection
from traces_app.models import Project
from traces_app.text import counted

METRICS = (*MEASURES, *(f"pass^{k}" for k in range(2, 9)))
# A value near its bound crosses it again and again, and that is one incident.
ENDS_AFTER = timedelta(hours=1)
_LOOK_AGAIN = timedelta(minutes=5)  # its window moves even when no run arrives


@dataclass(frozen=True, slots=True)
class Reading:
    value: float | None  # null with too few runs
    runs: int


def rule_of(monitor: Monitor) -> str:
    """Such as "Tool success is at least 95% over 24 hours"."""
    side = "at most" if monitor.min is None else "at least"
    hours = counted(monitor.window_hours, "hour")
    return f"{measure_of(monitor.metric).name} is {side} {_bound_text(monitor)} over {hours}"


def check_thresholds(project: Project) -> timedelta | None:
    """The background job."""
    monitors = list(project.monitors.all())
    for monitor in monitors:
        if monitor.metric in METRICS:  # one from the export of a later release may not be
            _check(monitor)
    return _LOOK_AGAIN if monitors else None


@transaction.atomic
def _check(monitor: Monitor) -> None:
    now = timezone.now()
    if not Monitor.objects.select_for_update().filter(pk=monitor.pk):
        return  # it was deleted meanwhile
    start = now - timedelta(hours=monitor.window_hours)
    try:
        filtered = Selection.of(monitor.project, QueryDict(monitor.query))
    except BadFilterError:
        return  # such as an issue that an imported monitor names, and this project lacks
    window = filtered.narrow(since=start.isoformat(timespec="seconds"), has_times=True)
    reading = _read(monitor, window)
    alert = monitor.alerts.filter(ended_at=None).first()

    if reading.value is not None and not _threshold(monitor).is_met_by(reading.value):
        alert = alert or Alert(project=monitor.project, monitor=monitor, since=now, raised_at=now)
        _describe(alert, monitor, reading, window)
        arrival = F("first_trace__first_received_at")
        fresh = window.runs.filter(occurred_at__gt=arrival - FRESH_FOR)
        was_news = alert.is_news
        alert.is_news, alert.confirmed_at = was_news or fresh.exists(), now
        alert.save()
        if not was_news:
            announce(alert)
    elif alert and (_is_surely_met(monitor, reading) or alert.confirmed_at < now - ENDS_AFTER):
        end(alert, Alert.Ending.WITHDRAWN if reading.value is None else Alert.Ending.RECOVERED)


def _describe(alert: Alert, monitor: Monitor, reading: Reading, window: Selection) -> None:
    measure = measure_of(monitor.metric)
    value, _ = measure.show_both(reading.value, _threshold(monitor).bound)
    runs = counted(reading.runs, "task" if monitor.metric not in MEASURES else "run")
    filters = f" with {filters_in_words(monitor)}" if monitor.query else ""
    side = "above the maximum" if monitor.min is None else "below the minimum"
    alert.kind, alert.metric = Alert.Kind.THRESHOLD, monitor.metric
    alert.task_type, alert.query = window.get("task_type"), window.query
    alert.changes = [
        {"metric": monitor.metric, "before": None, "after": reading.value, "runs": reading.runs}
    ]
    alert.message = (
        f"{measure.name} is {value}, {side} of {_bound_text(monitor)}. "
        f"That is over {runs}{filters} in the last {counted(monitor.window_hours, 'hour')}."
    )


def filters_in_words(monitor: Monitor) -> str:
    lists = QueryDict(monitor.query).lists()
    return "; ".join(f"{name.replace('_', ' ')}: {', '.join(values)}" for name, values in lists)


def _read(monitor: Monitor, window: Selection) -> Reading:
    """As a comparison reads it, which is without the corrections of reviewers."""
    if monitor.metric in MEASURES:
        value, runs = _value_and_runs(monitor.metric, observe(window))
    else:
        tallies = tallies_of_runs(window.runs.filter(before_review__isnull=True))
        rate = pass_k(tallies).get(int(monitor.metric.removeprefix("pass^")))
        value, runs = (rate.value, rate.n) if rate else (None, 0)
    return Reading(value if runs >= monitor.min_runs else None, runs)


def _value_and_runs(metric: str, observed: Observed) -> tuple[float | None, int]:
    # Its first basis with any runs, but never the sample, which people grade.
    keys = [key for key in observed.sums if key[0] == metric and key[1] != "sample"]
    key = next((key for key in keys if observed.count(*key)), None)
    successes, judged = observed.sums["success", "known"]
    only_crashes = only_failures_seen(int(successes), judged - int(successes), observed.runs)
    if key is None or (key[1] in ("known", "stated") and only_crashes):
        return None, 0
    total, count = observed.sums[key]
    mean, smallest = float(total) / count, MEASURES[metric].smallest_amount
    # The rows are a sample where there are very many.
    runs = round(observed.runs * len(observed.observations(key)) / len(observed.rows))
    return (mean if smallest is None else max(0, exp(mean) - smallest)), runs


def _is_surely_met(monitor: Monitor, reading: Reading) -> bool:
    if reading.value is None or measure_of(monitor.metric).smallest_amount:
        return False
    return all(map(_threshold(monitor).is_met_by, wilson(reading.value, reading.runs)))


def _threshold(monitor: Monitor) -> Threshold:
    bound = monitor.max if monitor.min is None else monitor.min
    return Threshold(monitor.metric, bound or 0, is_least=monitor.min is not None)


def _bound_text(monitor: Monitor) -> str:
    measure, bound = measure_of(monitor.metric), _threshold(monitor).bound
    return measure.show(bound) if measure.smallest_amount else f"{bound * 100:g}%"
