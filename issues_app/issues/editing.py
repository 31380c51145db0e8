"""What people do to an issue. Each change is redacted, and written to the issue's history."""

import re
from collections.abc import Iterator
from contextlib import contextmanager

from django.contrib.auth.models import User
from django.db import transaction
from django.db.models import Q
from django.utils import timezone

from issues_app.issues.history import Kind, record
from issues_app.issues.members import update_members
from issues_app.issues.states import follow_runs, measure_old_rate, verify
from issues_app.issues.titles import MAX_TITLE_LENGTH
from issues_app.issues.variants import variant_that_brought
from traces_app.database.locks import lock_issues
from traces_app.models import Issue, IssueChoice, IssueEvent, IssueRun, IssueStatus, Run
from traces_app.models.issues import TRACKER_URL
from traces_app.redaction import redacted, redactor_of
from traces_app.text import label, preview, storable
from traces_app.web.formatting import percent

MAX_COMMENT_LENGTH = 10_000
MAX_URL_LENGTH = 2000


class IssueError(ValueError):
    """Says why the change was refused, in words for the person who made it."""


def rename(issue: Issue, title: str, author: str) -> None:
    title = " ".join(title.split())
    if not 0 < len(title) <= MAX_TITLE_LENGTH:
        raise IssueError(f"A title has 1 to {MAX_TITLE_LENGTH} characters.")
    title = redacted(issue.project, title)
    with _changing(issue):
        if title != issue.title:
            issue.title, issue.renamed, issue.quoted_trace = title, True, None
            issue.save()
            record(issue, Kind.RENAMED, f"Renamed to “{title}”.", author)


def assign(issue: Issue, username: str | None, author: str) -> None:
    user = None
    if username:
        may_open = Q(memberships__project=issue.project) | Q(is_superuser=True)
        user = User.objects.filter(may_open, is_active=True, username=storable(username)).first()
        if user is None:
            raise IssueError(f"{preview(username, 80)!r} is not a member of this project.")
    with _changing(issue):
        if user != issue.assignee:
            issue.assignee = user
            issue.save()
            record(issue, Kind.ASSIGNED, f"Assigned to {user or 'nobody'}.", author)


def link(issue: Issue, url: str, author: str) -> None:
    """An empty address removes the link."""
    if url := url.strip():
        if len(url) > MAX_URL_LENGTH or not re.fullmatch(TRACKER_URL, url):
            raise IssueError(
                "A link starts with http:// or https://, and has no spaces and at most "
                f"{MAX_URL_LENGTH:,} characters."
            )
        url = redacted(issue.project, url)
    with _changing(issue):
        if url != issue.tracker_url:
            issue.tracker_url = url
            issue.save()
            record(issue, Kind.LINKED, f"Linked to {url}" if url else "Link removed.", author)


def comment(issue: Issue, text: str, author: str) -> IssueEvent:
    text = text.replace("\r\n", "\n").strip()
    if not 0 < len(text) <= MAX_COMMENT_LENGTH:
        raise IssueError(f"A comment has 1 to {MAX_COMMENT_LENGTH:,} characters.")
    with _changing(issue):
        return record(issue, Kind.COMMENTED, redacted(issue.project, text), author)


def resolve(
    issue: Issue, author: str, variant: str | None = None, tolerated_rate: float | None = None
) -> None:
    """Now, or in a variant that need not have run yet. Below the rate, it stays resolved."""
    if tolerated_rate is not None and not 0 <= tolerated_rate < 1:
        raise IssueError("A tolerated rate is at least 0% and below 100%.")
    variant = (variant or "").strip()
    variant = variant and label(redactor_of(issue.project, own_patterns=False).redact(variant))
    variant, tolerated_rate = variant or None, tolerated_rate or None
    with _changing(issue):
        if issue.status != IssueStatus.RESOLVED or issue.resolved_in != variant:
            _set_status(issue, IssueStatus.RESOLVED)
        elif issue.tolerated_rate == tolerated_rate:
            return
        issue.resolved_in, issue.tolerated_rate, issue.verified_at = variant, tolerated_rate, None
        issue.save()
        where = f" in {variant}" if variant else ""
        rate = f", while it stays below {percent(tolerated_rate, 1)}" if tolerated_rate else ""
        record(issue, Kind.RESOLVED, f"Resolved{where}{rate}.", author)
        verify(issue)


def ignore(issue: Issue, author: str, until_it_grows: bool = False) -> None:
    with _changing(issue):
        if (issue.status, issue.until_it_grows) != (IssueStatus.IGNORED, until_it_grows):
            _set_status(issue, IssueStatus.IGNORED)
            issue.until_it_grows = until_it_grows
            issue.save()
            text = "Ignored until it grows." if until_it_grows else "Ignored."
            record(issue, Kind.IGNORED, text, author)


def reopen(issue: Issue, author: str) -> None:
    with _changing(issue):
        if issue.status != IssueStatus.OPEN:
            _set_status(issue, IssueStatus.OPEN)
            issue.save()
            record(issue, Kind.REOPENED, "Reopened.", author)


def merge(issue: Issue, into: Issue, author: str) -> None:
    """`into` keeps its title and state, and takes the other's runs, comments and number."""
    if into.project_id != issue.project_id or into.pk == issue.pk:
        raise IssueError("Choose another issue of this project to merge it into.")
    with _changing(issue), _changing(into):
        issue.keys.update(issue=into)
        issue.events.filter(kind=Kind.COMMENTED).update(issue=into)
        issue.events.filter(fresh=True).update(notified=True)
        Issue.objects.filter(Q(pk=issue.pk) | Q(merged_into=issue)).update(merged_into=into)
        issue.merged_into = into
        added = _move_runs(issue, into)
        into.first_seen = min(into.first_seen, issue.first_seen)
        into.last_seen = max(into.last_seen, issue.last_seen)
        into.task_types = sorted({*into.task_types, *issue.task_types})
        into.first_variant = variant_that_brought(into)
        into.assignee_id = into.assignee_id or issue.assignee_id
        into.tracker_url = into.tracker_url or issue.tracker_url
        into.save()
        name = issue.title if issue.renamed else issue.plain_title
        record(issue, Kind.MERGED, f"Merged into #{into.number}.", author)
        record(into, Kind.MERGED, f"#{issue.number} (“{name}”) was merged into it.", author)
        follow_runs(into, added, (), is_news=False)


def add_run(issue: Issue, run: Run, author: str, step: int | None = None) -> None:
    anchors = (
        run.steps.filter(number=step).values_list("anchors", flat=True).first() if step else []
    )
    if anchors is None:
        raise IssueError(f"This run's steps are numbered 1 to {run.step_count}.")
    _choose(issue, run, author, belongs=True, anchor=next(iter(anchors), None))


def remove_run(issue: Issue, run: Run, author: str) -> None:
    _choose(issue, run, author, belongs=False, anchor=None)


def _choose(issue: Issue, run: Run, author: str, *, belongs: bool, anchor: str | None) -> None:
    with _changing(issue):
        if not issue.project.runs.filter(pk=run.pk).exists():
            raise IssueError("This run is not in the project any more.")
        was_in = issue.issue_runs.filter(run=run).exists()
        if not (belongs or was_in):
            return
        issue.choices.filter(trace__run=run).delete()
        IssueChoice.objects.create(issue=issue, trace_id=run.pk, belongs=belongs, anchor=anchor)
        if belongs != was_in:
            kind, verb = (Kind.RUN_ADDED, "Added") if belongs else (Kind.RUN_REMOVED, "Removed")
            record(issue, kind, f"{verb} a run.", author)  # its id must not outlast the run
        update_members(issue.project, [run.pk])
        issue.refresh_from_db()


def _move_runs(issue: Issue, into: Issue) -> list[int]:
    """A run that is in either issue is in the merged one. Returns those that `into` gains."""
    for one, other in ((issue, into), (into, issue)):
        one.choices.filter(belongs=False, trace__run__in=other.issue_runs.values("run")).delete()
    issue.choices.filter(trace__in=into.choices.values("trace")).delete()
    issue.choices.update(issue=into)
    issue.issue_runs.filter(run__in=into.issue_runs.values("run")).delete()
    added = list(issue.issue_runs.values_list("run", flat=True))
    IssueRun.objects.filter(issue=issue).update(issue=into)
    return added


def _set_status(issue: Issue, status: IssueStatus) -> None:
    issue.status, issue.closed_at = status, None
    issue.resolved_in = issue.tolerated_rate = issue.verified_at = None
    issue.until_it_grows, issue.clean_runs = False, 0
    if status != IssueStatus.OPEN:
        issue.closed_at = timezone.now()
        measure_old_rate(issue)


@contextmanager
def _changing(issue: Issue) -> Iterator[None]:
    """Holds the project's lock on issues, under which the issue is read again."""
    with transaction.atomic():
        lock_issues(issue.project)
        issue.refresh_from_db()
        if issue.merged_into:
            raise IssueError(f"#{issue.number} has been merged into #{issue.merged_into.number}.")
        yield
