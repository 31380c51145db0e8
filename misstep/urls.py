"""Every route. Each feature lists its own `pages` and `api`, which sit below a project."""

from django.urls import include, path

from issues_app.alerts import urls as alerts
from issues_app.board import urls as board
from issues_app.handover import urls as handover
from issues_app.issues import urls as issues
from metrics_app.dashboard import urls as dashboard
from metrics_app.pilot import urls as pilot
from projects_app.accounts import urls as accounts
from projects_app.checks import urls as checks
from projects_app.judge import urls as judge
from projects_app.settings import urls as settings
from projects_app.setup import urls as setup
from projects_app.transfer import urls as transfer
from review_app.api import urls as runs_api
from review_app.causes import urls as causes
from review_app.reviews import urls as reviews
from review_app.runs import urls as runs

FEATURES = [
    dashboard,
    pilot,
    runs,
    runs_api,
    reviews,
    causes,
    issues,
    handover,
    board,
    alerts,
    transfer,
    setup,
    settings,
    checks,
    judge,
    accounts,
]

urlpatterns = [
    path("", include("ingest.urls")),
    path("", include("misstep.operations.urls")),
    path("", include(accounts.site)),
    path("", include("issues_app.mcp.urls")),
    path("p/<str:project>/", include([page for each in FEATURES for page in each.pages])),
    path(
        "api/v1/projects/<str:project>/",
        include([route for each in FEATURES for route in each.api]),
    ),
]

handler404 = "misstep.operations.outages.not_found"
handler500 = "misstep.operations.outages.server_error"
