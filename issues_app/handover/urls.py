"""Routes below a project."""

from django.urls import path

from issues_app.handover import api as views
from issues_app.handover import pages as issue_pages

pages = [
    path("issues/<int:number>/handover", issue_pages.panel, name="handover_panel"),
    path("issues/<int:number>/brief.md", issue_pages.download_brief, name="download_brief"),
]
api = [
    path("issues/<int:number>/brief", views.BriefView.as_view(), name="api_brief"),
    path("recoveries", views.RecoveriesView.as_view(), name="api_recoveries"),
]
