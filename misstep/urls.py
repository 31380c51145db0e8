"""Every route. Each feature lists its own `pages` and `api`, which sit below a project."""

from importlib import import_module

from django.urls import include, path

from projects_app.accounts import urls as accounts

FEATURES = [
    "metrics_app.dashboard.urls",
    "metrics_app.pilot.urls",
    "review_app.runs.urls",
    "review_app.api.urls",
    "review_app.reviews.urls",
    "review_app.causes.urls",
    "issues_app.issues.urls",
    "issues_app.handover.urls",
    "issues_app.board.urls",
    "issues_app.alerts.urls",
    "projects_app.transfer.urls",
    "projects_app.setup.urls",
    "projects_app.settings.urls",
    "projects_app.checks.urls",
    "projects_app.judge.urls",
    "projects_app.accounts.urls",
]
_modules = [import_module(name) for name in FEATURES]
_pages = [page for module in _modules for page in module.pages]
_api = [route for module in _modules for route in module.api]

urlpatterns = [
    path("", include("ingest.urls")),
    path("", include("misstep.operations.urls")),
    path("", include(accounts.site)),
    path("", include("issues_app.mcp.urls")),
    path("p/<str:project>/", include(_pages)),
    path("api/v1/projects/<str:project>/", include(_api)),
]

handler404 = "misstep.operations.outages.not_found"
handler500 = "misstep.operations.outages.server_error"
