"""Issues in an export: what lasts of them. Their runs are grouped again after the import."""

from collections.abc import Iterator
from typing import Any

import msgspec
from django.contrib.auth.models import User
from django.db import transaction
from django.db.models import OuterRef, QuerySet, Subquery

from ingest.exporting.saved_issues import SavedChoice, SavedIssue, SavedIssues
from traces_app.database.locks import lock_issues
from traces_app.database.ungrouped import queue_for_grouping
from traces_app.jobs.requesting import request_job
from traces_app.models import Issue, IssueChoice, IssueEvent, IssueKey, Project, Trace
from traces_app.redaction import redacted
from traces_app.text import label, preview

_NOT_COLUMNS = ("title", "merged_into", "assignee", "keys", "events")
_COLUMNS = [name for name in SavedIssue.__struct_fields__ if name not in _NOT_COLUMNS]


def saved_issues(project: Project) -> SavedIssues:
    issues = project.issues.select_related("assignee", "merged_into")
    return SavedIssues(
        [_saved(issue) for issue in issues.prefetch_related("keys", "events")],
        dict(project.variant_starts.values_list("variant", "first_seen")),
    )


def choices_to_save() -> QuerySet[Any]:
    """With the fields of a `SavedChoice`."""
    opening = IssueEvent.objects.filter(issue=OuterRef("issue"), kind=IssueEvent.Kind.OPENED)
    opened_at = Subquery(opening.values("created_at")[:1])
    return IssueChoice.objects.select_related("issue").annotate(opened_at=opened_at)


def saved_choice(choice: Any) -> SavedChoice:
    return SavedChoice(choice.issue.number, choice.opened_at, choice.belongs, choice.anchor)


def _saved(issue: Issue) -> SavedIssue:
    fields = {name: getattr(issue, name) for name in _COLUMNS} | {
        "title": issue.title if issue.renamed else None,  # its quote may be of a run left out
        "merged_into": issue.merged_into and issue.merged_into.number,
        "assignee": issue.assignee and issue.assignee.username,
        "keys": list(issue.keys.all()),
        "events": list(issue.events.all()),
    }
    return msgspec.convert(fields, SavedIssue, from_attributes=True)


@transaction.atomic
def restore_issues(project: Project, saved: SavedIssues) -> list[str]:
    """Only a project with no issues takes them, so they keep their numbers. Returns warnings."""
    if not saved.issues:
        return []
    lock_issues(project)
    if project.issues.exists():
        return list(_left_out(project, saved.issues))
    wanted = {each.number: each for each in saved.issues}
    owners = {each.assignee for each in wanted.values() if each.assignee}
    users = {user.username: user for user in User.objects.filter(username__in=owners)}
    created = {
        number: _create(project, each, users.get(each.assignee or ""))
        for number, each in wanted.items()
    }
    for number, each in wanted.items():
        into = wanted.get(each.merged_into or 0)
        if into and not into.merged_into:
            created[number].merged_into = created[into.number]
            created[number].save(update_fields=["merged_into"])
    for variant, first_seen in saved.variant_starts.items():
        start = {"first_seen": first_seen}
        project.variant_starts.update_or_create(variant=label(variant), defaults=start)
    queue_for_grouping(project, list(project.runs.values_list("pk", flat=True)))
    request_job(project, "issues")
    return [
        f"The issues of {preview(name, 80)!r} are unassigned, because there is no such account"
        for name in sorted(owners - users.keys())
    ]


def restore_choices(project: Project, trace: Trace, saved: list[SavedChoice]) -> bool:
    """Returns whether any was new. A choice that was made here since the export stays."""
    is_changed = False
    for each in saved:
        same = {"events__kind": IssueEvent.Kind.OPENED, "events__created_at": each.opened_at}
        if issue := project.issues.filter(number=each.issue, **same).first():
            fields = {"belongs": each.belongs, "anchor": each.anchor}
            current = issue.merged_into or issue
            is_changed |= current.choices.get_or_create(trace=trace, defaults=fields)[1]
    return is_changed


def _create(project: Project, saved: SavedIssue, assignee: User | None) -> Issue:
    fields = {name: getattr(saved, name) for name in _COLUMNS}
    fields |= {name: redacted(project, fields[name]) for name in ("plain_title", "tracker_url")}
    title = redacted(project, saved.title or saved.plain_title)
    issue = project.issues.create(
        title=title, renamed=bool(saved.title), assignee=assignee, **fields
    )
    IssueKey.objects.bulk_create(
        IssueKey(project=project, issue=issue, **msgspec.structs.asdict(key)) for key in saved.keys
    )
    IssueEvent.objects.bulk_create(
        IssueEvent(
            issue=issue,
            kind=event.kind,
            author=event.author and label(event.author),
            text=redacted(project, event.text),
            created_at=event.created_at,
        )
        for event in saved.events
    )
    return issue


def _left_out(project: Project, saved: list[SavedIssue]) -> Iterator[str]:
    """Warns if people had worked on issues that this project does not have."""
    openings = IssueEvent.objects.filter(issue__project=project, kind=IssueEvent.Kind.OPENED)
    known = set(openings.values_list("issue__number", "created_at"))
    if any(
        any(event.author for event in issue.events)
        and not any((issue.number, event.created_at) in known for event in issue.events)
        for issue in saved
    ):
        yield (
            "The state, owners and comments of its issues are left out, because this project has "
            "issues of its own. Import it into a new project to keep them"
        )
