"""What alerts say."""

from datetime import UTC, datetime
from typing import Any

from issues_app.models import Alert
from issues_app.monitors.watcher import COSTLY
from metrics_app.pilot.measures import MEASURES, Measure
from traces_app.text import counted

_COSTLY = Measure("The share of unusually costly runs", lower_is_better=True)


def measure_of(metric: str) -> Measure:
    """Anything that is neither a comparison's measure nor the cost share is a pass^k."""
    return _COSTLY if metric == COSTLY else MEASURES.get(metric) or Measure(metric)


def moment(at: datetime) -> str:
    return f"{at.astimezone(UTC):%Y-%m-%d %H:%M} UTC"


def place_of(alert: Alert) -> str:
    return f"“{alert.task_type}”" + (f" ({alert.environment})" if alert.environment else "")


def change_message(alert: Alert) -> str:
    release = f", with the release “{alert.variant}”" if alert.variant else ""
    opening = f"The task type {place_of(alert)} got worse from {moment(alert.since)} on{release}."
    return " ".join([opening, *map(_movement, alert.changes)])


def headline(alert: Alert) -> str:
    if alert.kind == Alert.Kind.SILENCE:
        return "Runs have stopped arriving"
    measure = measure_of(alert.metric)
    if alert.kind == Alert.Kind.THRESHOLD:
        return f"{measure.name} crossed its threshold"
    return f"{measure.name} {_verb(measure)} in {place_of(alert)}"


def _movement(change: dict[str, Any]) -> str:
    measure = measure_of(change["metric"])
    before, after = measure.show_both(change["before"], change["after"])
    runs = counted(change["runs"], "run")
    return f"{measure.name} {_verb(measure)} from {before} to {after} over {runs}."


def _verb(measure: Measure) -> str:
    return "rose" if measure.lower_is_better else "fell"
