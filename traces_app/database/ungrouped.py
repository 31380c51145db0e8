"""The queue of runs whose issues are out of date. `issues_app.issues.jobs` works through it."""

from collections.abc import Iterable

from traces_app.database.bulk import copy_rows
from traces_app.models import Project, UngroupedRun


def queue_for_grouping(project: Project, run_pks: Iterable[int]) -> None:
    """Call this in the transaction that changes the runs, and then request the job `issues`."""
    copy_rows(UngroupedRun, [{"project_id": project.pk, "run_pk": pk} for pk in run_pks])
