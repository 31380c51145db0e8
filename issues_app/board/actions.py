"""What the forms of an issue's page do. A form that missed someone's change is refused once."""

from collections.abc import Callable, Collection
from typing import NamedTuple

from django import forms
from django.db import transaction
from django.http import QueryDict

from issues_app.issues import editing
from issues_app.issues.editing import IssueError
from issues_app.issues.listing import get_issue
from review_app.runs.place import number_in
from traces_app.database.locks import lock_issues
from traces_app.models import Issue, IssueEvent, Project

Kind = IssueEvent.Kind


class Action(NamedTuple):
    do: Callable[[Issue, QueryDict, str], object]  # takes the form's fields and its author
    overwrites: Collection[str] = ()  # the kinds of event whose effect it would replace


def _resolve(issue: Issue, posted: QueryDict, author: str) -> None:
    try:
        percent = forms.FloatField(required=False).clean(posted.get("tolerated_percent"))
    except forms.ValidationError:
        raise IssueError("Give the tolerated rate as a percentage, such as 2.") from None
    editing.resolve(
        issue,
        author,
        variant=posted.get("variant", "").strip() or None,
        tolerated_rate=percent / 100 if percent else None,
    )


def _ignore(issue: Issue, posted: QueryDict, author: str) -> None:
    editing.ignore(issue, author, until_it_grows="until_it_grows" in posted)


def _reopen(issue: Issue, _posted: QueryDict, author: str) -> None:
    editing.reopen(issue, author)


def _rename(issue: Issue, posted: QueryDict, author: str) -> None:
    editing.rename(issue, posted.get("title", ""), author)


def _assign(issue: Issue, posted: QueryDict, author: str) -> None:
    editing.assign(issue, posted.get("owner") or None, author)


def _link(issue: Issue, posted: QueryDict, author: str) -> None:
    editing.link(issue, posted.get("tracker_url", ""), author)


def _comment(issue: Issue, posted: QueryDict, author: str) -> None:
    editing.comment(issue, posted.get("text", ""), author)


def _merge(issue: Issue, posted: QueryDict, author: str) -> None:
    try:
        into = get_issue(issue.project, number_in(posted, "into") or 0)
    except Issue.DoesNotExist:
        raise IssueError("Choose the issue to merge this one into.") from None
    editing.merge(issue, into, author)


_CHANGES_OF_STATE = (Kind.RESOLVED, Kind.IGNORED, Kind.REOPENED, Kind.REGRESSED, Kind.VERIFIED)
_ACTIONS = {
    "resolve": Action(_resolve, _CHANGES_OF_STATE),
    "ignore": Action(_ignore, _CHANGES_OF_STATE),
    "reopen": Action(_reopen, _CHANGES_OF_STATE),
    "rename": Action(_rename, [Kind.RENAMED]),
    "assign": Action(_assign, [Kind.ASSIGNED]),
    "link": Action(_link, [Kind.LINKED]),
    "merge": Action(
        _merge, [*_CHANGES_OF_STATE, Kind.RENAMED, Kind.ASSIGNED, Kind.LINKED, Kind.MERGED]
    ),
    "comment": Action(_comment),
}


@transaction.atomic
def act(project: Project, number: int, posted: QueryDict, author: str) -> None:
    """Does what the field `action` names, or raises `IssueError`.

    The field `seen` is the last event of the issue's history that the form's page showed.
    """
    action = _ACTIONS.get(posted.get("action", ""))
    if action is None:
        raise IssueError("The form did not say what to do. Reload the page and try again.")
    lock_issues(project)
    issue = get_issue(project, number)
    if action.overwrites and issue.number != number:
        raise IssueError(
            f"Nothing was saved, because #{number} was merged into #{issue.number} after you "
            f"opened the page. Do it again if you want to change #{issue.number}."
        )
    missed = issue.events.filter(kind__in=action.overwrites, pk__gt=number_in(posted, "seen") or 0)
    if event := missed.last():
        raise IssueError(
            "Nothing was saved, because this issue changed after you opened the page. "
            f"{event.author or 'Misstep'}: {event.text} Do it again if you still want to."
        )
    action.do(issue, posted, author)
