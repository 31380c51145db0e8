"""Writes an issue's history. New issues and regressions are recorded here alone."""

from collections.abc import Iterable
from datetime import timedelta

from django.db.models import F
from django.db.models.functions import Now

from traces_app.jobs.requesting import kinds_with, request_job
from traces_app.models import Issue, IssueEvent, Run

Kind = IssueEvent.Kind

FRESH_FOR = timedelta(days=1)
NEWS_FOR = timedelta(days=7)  # an outcome or a review can come days after its run


def record(issue: Issue, kind: Kind, text: str, author: str | None = None) -> IssueEvent:
    return issue.events.create(kind=kind, text=text, author=author)


def record_news(issue: Issue, kind: Kind, text: str, run_pks: Iterable[int]) -> None:
    """A new issue or a regression, which these runs brought. It is fresh if one of them is.

    A fresh run was under a day old when it arrived. It also arrived within the last week, so that
    analysing old runs again notifies nobody.
    """
    fresh = Run.objects.filter(
        pk__in=list(run_pks),
        has_times=True,
        occurred_at__gt=F("first_trace__first_received_at") - FRESH_FOR,
        first_trace__first_received_at__gt=Now() - NEWS_FOR,
    )
    if issue.events.create(kind=kind, text=text, fresh=fresh.exists()).fresh:
        for job in kinds_with("follows_issues"):
            request_job(issue.project, job)
