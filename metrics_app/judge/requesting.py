"""Lets a page or the API ask the judge without waiting for it. The job does the asking."""

from collections.abc import Iterable

from django.db import transaction

from metrics_app.judge.settings import require_on
from traces_app.jobs.requesting import request_job
from traces_app.models import JudgeRequest, Project, Run


def request_opinion(run: Run) -> None:
    """The new opinion replaces any that the run has. Raises JudgeOffError."""
    request_answers(run.project, [run], "")


@transaction.atomic
def request_answers(project: Project, runs: Iterable[Run], question: str) -> None:
    require_on(project)
    requests = [JudgeRequest(trace_id=run.pk, question=question) for run in runs]
    JudgeRequest.objects.bulk_create(requests, ignore_conflicts=True)
    request_job(project, "check_judge")  # which returns to them if the daily limit is reached
    request_job(project, "judge")
