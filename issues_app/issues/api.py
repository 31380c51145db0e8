"""The API for issues."""

from typing import Any

from django.db import transaction
from django.http import Http404
from drf_spectacular.utils import OpenApiParameter, extend_schema
from rest_framework.exceptions import ValidationError
from rest_framework.request import Request
from rest_framework.response import Response

from issues_app.issues import editing
from issues_app.issues.listing import get_issue, issues_of, summary_of
from issues_app.issues.serializers import (
    IssueChangeSerializer,
    IssueEventSerializer,
    IssueMergeSerializer,
    IssueQuerySerializer,
    IssueRunSerializer,
    IssueSerializer,
    IssueWithExamplesSerializer,
)
from metrics_app.dashboard.selecting import FILTER_PARAMETERS, SelectionAPIView
from review_app.api.views import OneRunView
from traces_app.database.locks import lock_issues
from traces_app.models import Issue, IssueEvent, IssueStatus

_STATUS_PARAMETER = OpenApiParameter("status", enum=IssueStatus.values, many=True)
_TERMS = {
    "resolved_in": IssueStatus.RESOLVED,
    "tolerated_rate": IssueStatus.RESOLVED,
    "until_it_grows": IssueStatus.IGNORED,
}


class IssuesView(SelectionAPIView):
    serializer_class = IssueSerializer

    @extend_schema(
        operation_id="issues_list",
        parameters=[_STATUS_PARAMETER, *FILTER_PARAMETERS],
        responses=IssueSerializer(many=True),
    )
    def get(self, request: Request) -> Response:
        """Issues, costliest first. Under filters, those that have a run among the selected."""
        statuses = self.query(IssueQuerySerializer)["status"]
        return self.paged(issues_of(self.selection(), statuses), IssueSerializer)


class OneIssueView(SelectionAPIView):
    def issue(self, number: int) -> Issue:
        try:
            return get_issue(self.project, number)
        except Issue.DoesNotExist:
            raise Http404(f"This project has no issue {number}.") from None

    def shown(self, issue: Issue) -> Response:
        return Response(IssueWithExamplesSerializer(summary_of(issue, self.selection())).data)

    def handle_exception(self, error: Exception) -> Response:
        is_refusal = isinstance(error, editing.IssueError)
        return super().handle_exception(ValidationError(str(error)) if is_refusal else error)


class IssueView(OneIssueView):
    serializer_class = IssueWithExamplesSerializer

    @extend_schema(parameters=FILTER_PARAMETERS)
    def get(self, request: Request, number: int) -> Response:
        """One issue. The id of a merged issue gives the one that it was merged into."""
        return self.shown(self.issue(number))

    @extend_schema(request=IssueChangeSerializer)
    def patch(self, request: Request, number: int) -> Response:
        """Rename, assign, link, resolve, ignore or reopen it. If one change fails, none is made."""
        issue, given = self.issue(number), self.body(IssueChangeSerializer)
        with transaction.atomic():
            lock_issues(self.project)
            issue.refresh_from_db()
            if "title" in given:
                editing.rename(issue, given["title"], self.reviewer)
            if "assignee" in given:
                editing.assign(issue, given["assignee"], self.reviewer)
            if "tracker_url" in given:
                editing.link(issue, given["tracker_url"] or "", self.reviewer)
            if given.keys() & {"status", *_TERMS}:
                self._set_status(issue, given)
        return self.shown(issue)

    def _set_status(self, issue: Issue, given: dict[str, Any]) -> None:
        """Terms that are left out stay as they are, unless the status changes."""
        status = given.get("status", issue.status)
        for term, its_status in _TERMS.items():
            if given.get(term) and status != its_status:
                raise ValidationError({term: f"This goes with the status {its_status}."})
        terms = {term: getattr(issue, term) for term in _TERMS} if status == issue.status else {}
        terms |= given
        if status == IssueStatus.RESOLVED:
            variant, rate = terms.get("resolved_in"), terms.get("tolerated_rate")
            editing.resolve(issue, self.reviewer, variant, rate)
        elif status == IssueStatus.IGNORED:
            editing.ignore(issue, self.reviewer, terms.get("until_it_grows", False))
        elif status == IssueStatus.OPEN:
            editing.reopen(issue, self.reviewer)
        elif status != issue.status:
            raise ValidationError({"status": "Choose from open, resolved and ignored."})


class IssueHistoryView(OneIssueView):
    serializer_class = IssueEventSerializer

    @extend_schema(responses=IssueEventSerializer(many=True))
    def get(self, request: Request, number: int) -> Response:
        """All that happened to the issue, with its comments, oldest first."""
        return self.paged(self.issue(number).events.all(), IssueEventSerializer)


class IssueCommentsView(OneIssueView):
    serializer_class = IssueEventSerializer

    @extend_schema(responses=IssueEventSerializer(many=True))
    def get(self, request: Request, number: int) -> Response:
        """The issue's comments, oldest first."""
        comments = self.issue(number).events.filter(kind=IssueEvent.Kind.COMMENTED)
        return self.paged(comments, IssueEventSerializer)

    @extend_schema(responses={201: IssueEventSerializer})
    def post(self, request: Request, number: int) -> Response:
        """Add a comment."""
        issue, given = self.issue(number), self.body(IssueEventSerializer)
        added = editing.comment(issue, given["text"], self.reviewer)
        return Response(IssueEventSerializer(added).data, status=201)


class IssueMergeView(OneIssueView):
    serializer_class = IssueMergeSerializer

    @extend_schema(responses=IssueWithExamplesSerializer)
    def post(self, request: Request, number: int) -> Response:
        """Merge this issue into another, which is returned."""
        issue, given = self.issue(number), self.body(IssueMergeSerializer)
        into = self.issue(given["into"])
        editing.merge(issue, into, self.reviewer)
        return self.shown(into)


class IssueRunView(OneIssueView, OneRunView):
    serializer_class = IssueRunSerializer

    def put(self, request: Request, number: int, trace_id: str) -> Response:
        """Add a run to the issue, whatever the grouping says."""
        issue, run = self.issue(number), self.run(trace_id)
        step = self.body(IssueRunSerializer)["step"]
        editing.add_run(issue, run, self.reviewer, step)
        return Response(IssueRunSerializer(issue.issue_runs.get(run=run)).data)

    def delete(self, request: Request, number: int, trace_id: str) -> Response:
        """Remove a run from the issue. The grouping does not put it back."""
        editing.remove_run(self.issue(number), self.run(trace_id), self.reviewer)
        return Response(status=204)
