"""The Set-up page, and the two small fragments that other pages poll."""

from typing import Any

from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.views.decorators.http import require_safe
from django_htmx.http import HttpResponseClientRefresh

from ingest.importers.history import recent_imports
from ingest.importers.waiting import waiting_in
from projects_app.setup.arrivals import arrivals, backlog, refusals
from projects_app.setup.coverage import coverage
from projects_app.setup.keys import KeyForm, keys_of
from traces_app.access.gates import Role, project_action, project_page
from traces_app.database.pending import mark_pending, status
from traces_app.models import Project


@project_page(Role.VIEWER)
@require_safe
def setup(request: Any, project: Project) -> HttpResponse:
    context = {
        "status": status(project),
        "backlog": backlog(project),
        "arrivals": arrivals(project),
        "refusals": refusals(project, request.role),
        "coverage": coverage(project),
        "keys": keys_of(project) if request.role.can_admin else None,
        "form": KeyForm(),
        "imports": recent_imports(project)[:3],
        "waiting_verdicts": waiting_in(project).count(),
    }
    return render(request, "projects_app/setup/setup.html", context)


@project_page(Role.VIEWER)
@require_safe
def backlog_note(request: HttpRequest, project: Project) -> HttpResponse:
    return render(request, "projects_app/setup/backlog.html", {"backlog": backlog(project)})


@project_page(Role.VIEWER)
@require_safe
def first_run(request: Any, project: Project) -> HttpResponse:
    if project.runs.exists():
        return HttpResponseClientRefresh()
    context = {"status": status(project), "refusals": refusals(project, request.role)}
    return render(request, "projects_app/setup/waiting.html", context)


@project_action(Role.ADMIN)
def retry_analyses(request: HttpRequest, project: Project) -> HttpResponse:
    mark_pending(project.traces.filter(analysis_error__isnull=False).values_list("pk", flat=True))
    messages.info(request, "The failed traces are being analysed again.")
    return redirect("setup", project=project.name)
