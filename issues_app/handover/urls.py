"""Routes below a project."""

from django.urls import URLPattern, path

from issues_app.handover import api as views

pages: list[URLPattern] = []
api = [path("recoveries", views.RecoveriesView.as_view(), name="api_recoveries")]
