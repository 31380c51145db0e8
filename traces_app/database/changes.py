"""Records which runs changed, so that the jobs that follow runs need not read the others again."""

from collections.abc import Collection
from datetime import datetime

from traces_app.models import Project


def note_changed_runs(project: Project, start_times: Collection[datetime]) -> None:
    """Call this in the transaction that writes the runs."""
    if start_times:
        project.run_changes.create(since=min(start_times))


def note_deleted_runs(project: Project) -> None:
    """For runs that someone deleted. Those that only expired still belong to the baselines."""
    project.run_changes.create(since=None)


def restart_baselines(project: Project) -> None:
    """People changed how runs are judged or labelled, which is no change in the agent."""
    project.run_changes.create(since=None, restarts_baselines=True)
