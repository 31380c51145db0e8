"""The background job `issues`. It works through the runs that changed, a batch at a time."""

from django.db import connection, transaction
from django.db.models import Exists, Max, OuterRef

from issues_app.issues.grouping import group_runs
from issues_app.issues.states import verify_resolved
from issues_app.issues.titles import restore_quotes
from traces_app.database.locks import lock_issues
from traces_app.models import IssueGrouping, Project, Symptom, UngroupedRun

# Raise this when a change to the code gives runs other keys: stored runs are then grouped again.
GROUPING_VERSION = 1
BATCH_RUNS = 1000

_QUEUE_ALL_RUNS = """
    INSERT INTO traces_app_ungroupedrun (project_id, run_pk)
    SELECT project_id, first_trace_id FROM traces_app_run WHERE project_id = %s ORDER BY 2
"""


def group_issues(project: Project) -> None:
    """Runs that are queued meanwhile are left for its next turn, which they have requested."""
    grouping, _ = IssueGrouping.objects.get_or_create(project=project)
    is_new_way = grouping.grouping_version != GROUPING_VERSION
    queue = UngroupedRun.objects.filter(project=project)
    if is_new_way:
        with transaction.atomic(), connection.cursor() as cursor:
            queue.delete()
            cursor.execute(_QUEUE_ALL_RUNS, [project.pk])
    last = queue.aggregate(last=Max("pk", default=0))["last"]
    while _group_next_batch(project, last, is_new_way):
        pass
    with transaction.atomic():
        lock_issues(project)
        IssueGrouping.objects.filter(pk=project.pk).update(grouping_version=GROUPING_VERSION)
        restore_quotes(project)
        verify_resolved(project)
        in_use = Exists(Symptom.objects.filter(key=OuterRef("pk")))
        project.issue_keys.filter(~in_use, issue=None).delete()


@transaction.atomic
def _group_next_batch(project: Project, last: int, is_new_way: bool) -> bool:
    lock_issues(project)
    queue = UngroupedRun.objects.filter(project=project, pk__lte=last).order_by("pk")
    if batch := dict(queue.values_list("pk", "run_pk")[:BATCH_RUNS]):
        UngroupedRun.objects.filter(pk__in=list(batch)).delete()
        group_runs(project, set(batch.values()), is_new_way=is_new_way)
    return bool(batch)
