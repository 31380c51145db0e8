"""The background jobs of the monitors that need no thresholds.

`watch` runs in a worker's turn, so it reads only the latest runs. A change to older ones, such as
an import or a review, is left to `replay_monitors`, which has a process of its own.
"""

from datetime import UTC, datetime, timedelta

from django.db import transaction

from issues_app.models import Alert, Checkpoint, Watch
from issues_app.monitors.change_alerts import end_for_restart, update_change_alerts
from issues_app.monitors.reading import position_of, watched_runs
from issues_app.monitors.replaying import checkpoint_before, replay
from issues_app.monitors.silence import check_silence
from issues_app.notifying.announcing import announce_issues
from traces_app.jobs.requesting import request_job
from traces_app.models import ANALYSIS_VERSION, Project, RunChange

MAX_RUNS_IN_A_TURN = 5000
_LOOK_AGAIN = timedelta(minutes=5)
_THE_BEGINNING = datetime(1, 1, 2, tzinfo=UTC)


def watch(project: Project) -> timedelta | None:
    announce_issues(project)
    Watch.objects.get_or_create(project=project)
    with transaction.atomic():
        state = Watch.objects.select_for_update(skip_locked=True).filter(project=project).first()
        if state is None:
            return _LOOK_AGAIN  # `replay_monitors` is running, and asks for this job when it ends
        could_fall_silent = check_silence(project, state)
        _take_changes(project, state)
        is_waiting = _is_being_reanalysed(project, state)
        if not is_waiting:
            _follow_latest_runs(project, state)
        state.save()
    if state.replay_from and not is_waiting:
        request_job(project, "replay_monitors")
    if project.monitors.exists():
        request_job(project, "check_thresholds")
    is_firing = project.alerts.filter(kind=Alert.Kind.CHANGE, ended_at=None).exists()
    return _LOOK_AGAIN if could_fall_silent or is_waiting or is_firing else None


@transaction.atomic
def replay_monitors(project: Project) -> None:
    state = Watch.objects.select_for_update().get(project=project)
    _take_changes(project, state)
    if state.replay_from and not _is_being_reanalysed(project, state):
        _follow(project, state, checkpoint_before(project, state.replay_from))
        state.replay_from = None
    state.save()
    request_job(project, "watch")


def _take_changes(project: Project, state: Watch) -> None:
    changes = list(project.run_changes.all())
    RunChange.objects.filter(pk__in=[change.pk for change in changes]).delete()
    times = [state.replay_from, *(change.since or _THE_BEGINNING for change in changes)]
    state.replay_from = min(filter(None, times), default=None)
    if restarts := [change.created_at for change in changes if change.restarts_baselines]:
        state.restarted_at = max(restarts)
        project.checkpoints.all().delete()
        end_for_restart(project)


def _is_being_reanalysed(project: Project, state: Watch) -> bool:
    """Runs that were judged by the old rules are no baseline for those judged by the new."""
    if project.queued_version < ANALYSIS_VERSION:
        return True
    history = project.traces.filter(first_received_at__lt=state.restarted_at or _THE_BEGINNING)
    return history.filter(due_at__isnull=False).exists()


def _follow_latest_runs(project: Project, state: Watch) -> None:
    latest = project.checkpoints.last()
    start = checkpoint_before(project, state.replay_from) if state.replay_from else latest
    if _fits_in_a_turn(project, start):
        _follow(project, state, start)
        state.replay_from = None
        return
    # New runs need not wait for the replay of old ones.
    state.replay_from = state.replay_from or _THE_BEGINNING
    recent = latest and project.checkpoints.filter(runs__gt=latest.runs - MAX_RUNS_IN_A_TURN // 5)
    if recent and _fits_in_a_turn(project, recent[0]):
        _follow(project, state, recent[0])


def _fits_in_a_turn(project: Project, start: Checkpoint | None) -> bool:
    return not watched_runs(project, position_of(start))[MAX_RUNS_IN_A_TURN:].exists()


def _follow(project: Project, state: Watch, start: Checkpoint | None) -> None:
    update_change_alerts(project, replay(project, start, state.restarted_at))
