"""Routes below a project."""

from django.urls import path

from metrics_app.pilot import pages as views
from metrics_app.pilot.api import PilotView

pages = [
    path("compare", views.compare, name="compare"),
    path("compare/pairs", views.pairs, name="compare_pairs"),
    path("compare/critic", views.critic_panel, name="compare_critic"),
    path("compare/metrics", views.former_panel),
    path("compare/usage", views.former_panel),
]
api = [path("pilot", PilotView.as_view(), name="api_pilot")]
