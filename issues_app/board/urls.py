"""Routes below a project."""

from django.urls import URLPattern, path

from issues_app.board import issue_page, list_page, run_issues

pages = [
    path("issues", list_page.issues, name="issues"),
    path("issues/<int:number>", issue_page.issue, name="issue"),
    path("panels/issues", list_page.top_issues_panel, name="top_issues_panel"),
    path("runs/<str:trace_id>/issues", run_issues.change, name="run_issues"),
]
api: list[URLPattern] = []  # see `issues_app.issues.urls`
