"""The page that shows how well each finding and the risk predict failure, and muting a finding."""

from dataclasses import replace
from typing import Any

from django.contrib import messages
from django.http import HttpResponse, HttpResponseBadRequest
from django.shortcuts import redirect
from django.views.decorators.http import require_safe

from metrics_app.dashboard.selecting import selects
from metrics_app.figures.records import records
from review_app.causes.pages import render_tab
from traces_app.access.gates import Role, project_action, project_page
from traces_app.database.pending import change_settings
from traces_app.filtering.selection import Selection, page_url
from traces_app.models import Project
from traces_app.project_settings import ProjectSettings
from traces_app.vocabulary import FindingKind
from traces_app.web.formatting import label


@project_page(Role.VIEWER)
@require_safe
@selects
def records_page(request: Any, selection: Selection) -> HttpResponse:
    return render_tab(request, selection, "records", {"records": records(selection)})


@project_action(Role.ADMIN)
def mute(request: Any, project: Project) -> HttpResponse:
    if request.POST.get("kind") not in list(FindingKind):
        return HttpResponseBadRequest("kind: This is no kind of finding.", "text/plain")
    kind, muted = FindingKind(request.POST["kind"]), request.POST.get("muted") != "false"

    def change(settings: ProjectSettings) -> ProjectSettings:
        others = set(settings.muted_findings) - {kind}
        return replace(settings, muted_findings=tuple(sorted(others | {kind} if muted else others)))

    change_settings(project, change)
    done = "is muted" if muted else "counts again"
    messages.success(request, f"“{label(kind)}” {done}. Stored runs are being analysed again.")
    return redirect(page_url(project, "records", request.GET.urlencode()))
