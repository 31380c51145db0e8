"""The tools that read issues, comment on them and resolve them."""

from typing import Annotated, Literal

from msgspec import Meta

from issues_app.handover.brief import brief_of
from issues_app.issues import editing
from issues_app.issues.listing import get_issue, issues_of
from issues_app.issues.states import verification_of
from issues_app.mcp.tool import (
    Caller,
    Filters,
    Json,
    Limit,
    Offset,
    Tool,
    ToolError,
    page_of,
    pick,
)
from traces_app.access.roles import Role
from traces_app.models import Issue
from traces_app.text import LONG_PREVIEW_LENGTH

IssueNumber = Annotated[int, Meta(ge=1, le=10**9, description="Its `id` in list_issues.")]


class ListIssues(Tool):
    """Start here. Lists the agent's recurring problems, costliest first. `cost` is the share of
    all runs whose success the issue costs, and `cost_basis` says how that is known. Read one with
    get_issue_brief."""

    name = "list_issues"

    status: Annotated[
        Literal["unresolved", "open", "regressed", "resolved", "ignored", "all"],
        Meta(description="`unresolved` is open or regressed."),
    ] = "unresolved"
    filters: Filters = {}
    limit: Limit = 20
    offset: Offset = 0

    def answer(self, caller: Caller) -> Json:
        wanted = ("open", "regressed") if self.status == "unresolved" else (self.status,)
        summaries = [
            summary
            for summary in issues_of(caller.selection(self.filters))
            if self.status == "all" or summary.issue.status in wanted
        ]
        rows = [
            _state(summary.issue)
            | pick(summary, "runs", "cost", "cost_basis", "brought_by")
            | pick(summary.issue, "first_seen", "last_seen")
            for summary in summaries[self.offset :][: self.limit + 1]
        ]
        return {"count": len(summaries), **page_of(rows, self.offset, self.limit)}


class GetIssueBrief(Tool):
    """All that is needed to fix one issue, in Markdown: what happens, how often and since when,
    three examples around the step that went wrong, a run that went well, what recovered from the
    error, and reviewers' notes."""

    name = "get_issue_brief"

    issue: IssueNumber

    def answer(self, caller: Caller) -> str:
        return brief_of(_issue(caller, self.issue), caller.reader, caller.address)


class CommentOnIssue(Tool):
    """Add a comment that the whole team sees, such as the cause you found or a link to your fix.
    It is signed with the name of your key."""

    name = "comment_on_issue"
    role = Role.REVIEWER

    issue: IssueNumber
    text: Annotated[str, Meta(min_length=1, max_length=LONG_PREVIEW_LENGTH)]

    def answer(self, caller: Caller) -> Json:
        issue = _issue(caller, self.issue)
        comment = editing.comment(issue, self.text, caller.reader.name)
        return {"issue": issue.number, **pick(comment, "author", "created_at")}


class ResolveIssue(Tool):
    """Say that an issue is fixed. Misstep verifies it once enough later runs are free of it, and
    marks it as regressed if it returns. If the fix is not deployed yet, name the `variant` that
    will have it, so that runs of older variants do not count."""

    name = "resolve_issue"
    role = Role.REVIEWER

    issue: IssueNumber
    variant: Annotated[
        str, Meta(max_length=200, description="The first variant with the fix. Default: from now.")
    ] = ""

    def answer(self, caller: Caller) -> Json:
        issue = _issue(caller, self.issue)
        editing.resolve(issue, caller.reader.name, variant=self.variant or None)
        issue.refresh_from_db()
        verification = verification_of(issue)
        return _state(issue) | {"verification": verification and verification.sentence}


def _issue(caller: Caller, number: int) -> Issue:
    try:
        return get_issue(caller.project, number)
    except Issue.DoesNotExist:
        raise ToolError(f"This project has no issue {number}. See list_issues.") from None


def _state(issue: Issue) -> Json:
    return {
        "id": issue.number,
        **pick(issue, "title", "status", "verified", "resolved_in"),
        "assignee": issue.assignee and issue.assignee.get_username(),
    }
