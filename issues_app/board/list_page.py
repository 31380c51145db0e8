"""The list of issues, and its first rows for the Overview."""

from collections.abc import Callable
from typing import Any

from django.core.paginator import Paginator
from django.http import HttpResponse
from django.shortcuts import render
from django.views.decorators.cache import never_cache
from django.views.decorators.http import require_safe

from issues_app.issues.listing import IssueSummary, issues_of
from metrics_app.dashboard.selecting import selects
from traces_app.access.gates import Role, project_page
from traces_app.filtering.names import NO_VALUE
from traces_app.filtering.selection import Selection
from traces_app.models import Issue, IssueStatus, UngroupedRun

UNRESOLVED = (IssueStatus.OPEN, IssueStatus.REGRESSED)

_ISSUES_PER_PAGE = 25
_ISSUES_ON_OVERVIEW = 5
_STATES: dict[str, Callable[[Issue], bool]] = {
    "open": lambda issue: issue.status in UNRESOLVED,
    "regressed": lambda issue: issue.status == IssueStatus.REGRESSED,
    "resolved": lambda issue: issue.status == IssueStatus.RESOLVED and not issue.verified,
    "verified": lambda issue: issue.status == IssueStatus.RESOLVED and issue.verified,
    "ignored": lambda issue: issue.status == IssueStatus.IGNORED,
    "all": lambda _issue: True,
}
# Each sorts in descending order. Without one, the costliest issue comes first.
_ORDERS: dict[str, Callable[[IssueSummary], Any]] = {
    "runs": lambda summary: summary.runs,
    "first_seen": lambda summary: summary.issue.first_seen,
    "last_seen": lambda summary: summary.issue.last_seen,
}


@project_page(Role.VIEWER)
@require_safe
@never_cache  # or Back would show an issue in the state that it had before
@selects
def issues(request: Any, selection: Selection) -> HttpResponse:
    project, everything = selection.project, issues_of(selection)
    owner, words = request.GET.get("owner", ""), request.GET.get("title", "")
    state = request.GET.get("state") if request.GET.get("state") in _STATES else "open"
    order = request.GET.get("order") if request.GET.get("order") in _ORDERS else None
    matching = [each for each in everything if _matches(each.issue, owner, words)]
    by_state = {
        name: [each for each in matching if has_state(each.issue)]
        for name, has_state in _STATES.items()
    }
    listed = sorted(by_state[state], key=_ORDERS[order], reverse=True) if order else by_state[state]
    owners = {_owner_of(each.issue) for each in everything} | {owner}
    context = {
        "page": Paginator(listed, _ISSUES_PER_PAGE).get_page(request.GET.get("page")),
        "state": state,
        "counts": {name: len(found) for name, found in by_state.items()},
        "order": order,
        "owner": owner,
        "words": words,
        "other_owners": sorted(owners - {"", NO_VALUE, request.user.get_username()}),
        "nobody": NO_VALUE,
        "carried": [
            (name, value)
            for name, values in request.GET.lists()
            for value in values
            if name not in ("owner", "title", "page")
        ],
        "is_filtered": bool(selection.filters or owner or words),
        "has_issues": bool(everything) or project.issues.exists(),
        "project_is_empty": not everything and not project.runs.exists(),
        "is_grouping": UngroupedRun.objects.filter(project=project).exists(),
    }
    return render(request, "issues_app/list.html", context)


@project_page(Role.VIEWER)
@require_safe
@selects
def top_issues_panel(request: Any, selection: Selection) -> HttpResponse:
    return render(request, "issues_app/top_issues.html", top_issues(selection))


def top_issues(selection: Selection) -> dict[str, Any]:
    """The context of `top_issues.html`."""
    found = [each for each in issues_of(selection) if each.runs and each.issue.status in UNRESOLVED]
    return {"top_issues": found[:_ISSUES_ON_OVERVIEW]}


def _matches(issue: Issue, owner: str, words: str) -> bool:
    text = str(issue).casefold()
    has_words = all(word in text for word in words.casefold().split())
    return has_words and owner in ("", _owner_of(issue))


def _owner_of(issue: Issue) -> str:
    return issue.assignee.get_username() if issue.assignee else NO_VALUE
