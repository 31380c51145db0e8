"""The API routes of issues, below a project."""

from django.urls import URLPattern, path

from issues_app.issues import api as views

pages: list[URLPattern] = []
api = [
    path("issues", views.IssuesView.as_view(), name="api_issues"),
    path("issues/<int:number>", views.IssueView.as_view(), name="api_issue"),
    path("issues/<int:number>/history", views.IssueHistoryView.as_view()),
    path("issues/<int:number>/comments", views.IssueCommentsView.as_view()),
    path("issues/<int:number>/merge", views.IssueMergeView.as_view()),
    path("issues/<int:number>/runs/<str:trace_id>", views.IssueRunView.as_view()),
]
