"""Takes the `Watcher` through the runs that changed, from the last checkpoint before them.

Runs arrive out of order, and a grader may give an outcome days later. Going back to a checkpoint
gives the result that the runs would have given in order, and usually rereads only a few hundred.
"""

from dataclasses import dataclass
from datetime import datetime

import msgspec

from issues_app.models import Checkpoint
from issues_app.monitors.reading import Position, observations, position_of
from issues_app.monitors.watcher import Incident, Watcher
from traces_app.models import Project

_RUNS_BETWEEN_CHECKPOINTS = 250


@dataclass(frozen=True)
class Replay:
    incidents: list[Incident]  # those that were firing at any time after its checkpoint
    watcher: Watcher
    since: datetime | None  # the time of that checkpoint, if there was one
    restarted_at: datetime | None


def checkpoint_before(project: Project, moment: datetime) -> Checkpoint | None:
    return project.checkpoints.filter(occurred_at__lt=moment).last()


def latest_watcher(project: Project) -> Watcher:
    return _watcher_of(project.checkpoints.last())


def replay(project: Project, start: Checkpoint | None, restarted_at: datetime | None) -> Replay:
    """It replaces the checkpoints after `start`."""
    watcher = _watcher_of(start)
    valid_runs, unsaved = watcher.runs, None
    ended: list[Incident] = []
    new: list[Checkpoint] = []
    for position, run in observations(project, position_of(start), restarted_at):
        ended += watcher.observe(run)
        unsaved = position
        if watcher.runs % _RUNS_BETWEEN_CHECKPOINTS == 0:
            new = [each for each in new if _is_kept(each.runs, watcher.runs)]
            new.append(_checkpoint(project, watcher, position))
            unsaved = None
    if unsaved:
        new.append(_checkpoint(project, watcher, unsaved))

    stored = project.checkpoints.values_list("pk", "runs")
    outdated = [pk for pk, runs in stored if runs > valid_runs or not _is_kept(runs, watcher.runs)]
    Checkpoint.objects.filter(pk__in=outdated).delete()
    Checkpoint.objects.bulk_create(new)
    since = start.occurred_at if start else None
    return Replay([*ended, *watcher.firing.values()], watcher, since, restarted_at)


def _is_kept(runs: int, latest_runs: int) -> bool:
    """The gaps double with age, so that a million runs keep about thirty checkpoints."""
    doublings = ((latest_runs - runs) // (4 * _RUNS_BETWEEN_CHECKPOINTS)).bit_length()
    return runs == latest_runs or runs % (_RUNS_BETWEEN_CHECKPOINTS << doublings) == 0


def _checkpoint(project: Project, watcher: Watcher, position: Position) -> Checkpoint:
    at, pk = position
    state = msgspec.msgpack.encode(watcher)
    return Checkpoint(project=project, occurred_at=at, run_pk=pk, runs=watcher.runs, state=state)


def _watcher_of(checkpoint: Checkpoint | None) -> Watcher:
    return msgspec.msgpack.decode(checkpoint.state, type=Watcher) if checkpoint else Watcher()
