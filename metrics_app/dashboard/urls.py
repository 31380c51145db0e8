"""Routes below a project."""

from django.urls import path

from metrics_app.dashboard import pages as views
from metrics_app.dashboard import panels, tool_settings
from metrics_app.dashboard.api import VIEWS

pages = [
    path("", views.overview, name="overview"),
    path("task-type", views.task_type, name="task_type"),
    path("agents", views.agents, name="agents"),
    path("tools", views.tools_page, name="tools"),
    path("tools/settings", tool_settings.save, name="tool_settings"),
    path("panels/fix-first", panels.fix_first_panel, name="fix_first_panel"),
    path("panels/likely-failures", panels.likely_failures_panel, name="likely_failures_panel"),
    path("panels/after-calls", panels.after_calls_panel, name="after_calls_panel"),
    path("panels/tools", panels.tools_panel, name="tools_panel"),
    path("panels/actions", panels.actions_panel, name="actions_panel"),
    path("panels/compounding", panels.compounding_panel, name="compounding_panel"),
    path("panels/consistency", panels.consistency_panel, name="consistency_panel"),
]
api = [
    path(name if name == "metrics" else f"metrics/{name}", view, name=f"api_{name}")
    for name, view in VIEWS.items()
]
