"""All that is watched in a project, for the Monitors page and the API."""

from dataclasses import dataclass, field
from typing import Literal

from django.http import QueryDict

from issues_app.models import Alert, Monitor, Watch
from issues_app.monitors.replaying import latest_watcher
from issues_app.monitors.silence import arrivals_of
from issues_app.monitors.thresholds import rule_of
from issues_app.monitors.watcher import WATCHED
from traces_app.models import Project

_RUNS_FOR_A_BASELINE = 100  # it tests from the first run, but with fewer it can seldom be sure

State = Literal["learning", "ok", "firing"]


@dataclass(frozen=True)
class Watched:
    kind: str
    name: str
    state: State
    metrics: list[str]
    id: int | None = None  # only a threshold has one
    task_type: str | None = None
    environment: str | None = None
    runs: int | None = None

    metric: str | None = None
    min: float | None = None
    max: float | None = None
    filters: dict[str, list[str]] = field(default_factory=dict)
    window_hours: int | None = None
    min_runs: int | None = None


def thresholds_of(project: Project) -> list[Watched]:
    firing = set(project.alerts.filter(ended_at=None).values_list("monitor", flat=True))
    return [as_watched(each, is_firing=each.pk in firing) for each in project.monitors.all()]


def as_watched(monitor: Monitor, *, is_firing: bool) -> Watched:
    return Watched(
        Alert.Kind.THRESHOLD,
        rule_of(monitor),
        "firing" if is_firing else "ok",
        [monitor.metric],
        id=monitor.pk,
        metric=monitor.metric,
        min=monitor.min,
        max=monitor.max,
        filters=dict(QueryDict(monitor.query).lists()),
        window_hours=monitor.window_hours,
        min_runs=monitor.min_runs,
    )


def task_types_of(project: Project) -> list[Watched]:
    """One for each task type in each environment, the busiest first."""
    alerts = project.alerts.filter(kind=Alert.Kind.CHANGE, ended_at=None)
    firing = set(alerts.values_list("task_type", "environment"))
    streams = sorted(latest_watcher(project).streams.values(), key=lambda stream: -stream.runs)
    return [
        Watched(
            Alert.Kind.CHANGE,
            f"Changes in {stream.task_type}",
            _state(
                is_firing=(stream.task_type, stream.environment) in firing,
                is_ready=stream.runs >= _RUNS_FOR_A_BASELINE,
            ),
            [metric for metric in WATCHED if metric in stream.tests],
            task_type=stream.task_type,
            environment=stream.environment,
            runs=stream.runs,
        )
        for stream in streams
    ]


def silence_of(project: Project) -> Watched:
    state = _state(
        is_firing=project.alerts.filter(kind=Alert.Kind.SILENCE, ended_at=None).exists(),
        is_ready=arrivals_of(Watch.objects.filter(project=project).first()).can_tell,
    )
    return Watched(Alert.Kind.SILENCE, "Silence", state, ["silence"])


def _state(*, is_firing: bool, is_ready: bool) -> State:
    return "firing" if is_firing else "ok" if is_ready else "learning"
