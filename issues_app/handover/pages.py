"""The part of an issue's page that hands it over: its brief, its cases and its recoveries."""

from typing import Any

from django.http import HttpResponse
from django.shortcuts import get_object_or_404, render
from django.utils.http import content_disposition_header

from issues_app.handover.brief import brief_for
from issues_app.handover.recoveries import recoveries_of
from traces_app.access.gates import Role, project_page
from traces_app.filtering.issue_filter import issue_numbered
from traces_app.models import Project


@project_page(Role.VIEWER)
def panel(request: Any, project: Project, number: int) -> HttpResponse:
    issue = get_object_or_404(issue_numbered(project, number))
    context = {
        "issue": issue,
        "brief": brief_for(request, issue, request.role),
        "recoveries": recoveries_of(issue),
    }
    return render(request, "issues_app/handover/panel.html", context)


@project_page(Role.VIEWER)
def download_brief(request: Any, project: Project, number: int) -> HttpResponse:
    issue = get_object_or_404(issue_numbered(project, number))
    disposition = content_disposition_header(True, f"{project.name}-issue-{issue.number}.md")
    return HttpResponse(
        brief_for(request, issue, request.role),
        content_type="text/markdown; charset=utf-8",
        headers={"Content-Disposition": disposition or "attachment"},
    )
