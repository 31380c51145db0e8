"""The pages that list imports, confirm or undo one, and discard waiting verdicts."""

from collections import Counter
from typing import Any

from django.contrib import messages
from django.core.exceptions import PermissionDenied
from django.core.paginator import Paginator
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.views.decorators.http import require_safe

from ingest.importers.applying import preview
from ingest.importers.history import recent_imports, undo_import
from ingest.importers.waiting import described, waiting_in
from projects_app.transfer.importing import confirm_import, discard_unconfirmed
from projects_app.transfer.uploads import show_report
from traces_app.access.gates import Role, project_action, project_page
from traces_app.models import Project
from traces_app.text import counted

_PAGE_SIZE = 20


def import_named(project: Project, pk: int) -> Any:
    return get_object_or_404(recent_imports(project), pk=pk)


def undo_as(role: Role, source: Any) -> str:
    if source.added_runs and not role.can_admin:
        raise PermissionDenied("Undoing this import deletes runs, which needs the admin role.")
    return undo_import(source)


@project_page(Role.VIEWER)
@require_safe
def imports(request: HttpRequest, project: Project) -> HttpResponse:
    page = Paginator(recent_imports(project), _PAGE_SIZE).get_page(request.GET.get("page"))
    return render(request, "projects_app/imports/imports.html", {"page": page})


@project_page(Role.REVIEWER)
@require_safe
def import_preview(request: HttpRequest, project: Project, pk: int) -> HttpResponse:
    source = recent_imports(project).filter(pk=pk, is_unconfirmed=True).first()
    if source is None:  # it was confirmed or discarded, and someone went back
        return redirect("imports", project=project.name)
    found = preview(source)
    context = {
        "source": source,
        "tables": [(table, table["columns"].items()) for table in source.tables],
        "preview": found,
        "totals": Counter(change.field for change in found.changes).most_common(),
        "changes": found.changes[:_PAGE_SIZE],
    }
    return render(request, "projects_app/imports/preview.html", context)


@project_action(Role.REVIEWER)
def confirm(request: HttpRequest, project: Project, pk: int) -> HttpResponse:
    source = import_named(project, pk)
    if source.is_unconfirmed:
        show_report(request, confirm_import(source))
    return redirect("imports", project=project.name)


@project_action(Role.REVIEWER)
def discard(request: HttpRequest, project: Project, pk: int) -> HttpResponse:
    messages.info(request, discarded(discard_unconfirmed(import_named(project, pk))))
    return redirect("setup", project=project.name)


@project_action(Role.REVIEWER)
def undo(request: Any, project: Project, pk: int) -> HttpResponse:
    messages.success(request, undo_as(request.role, import_named(project, pk)))
    return redirect("imports", project=project.name)


@project_page(Role.VIEWER)
@require_safe
def waiting(request: HttpRequest, project: Project) -> HttpResponse:
    page = Paginator(waiting_in(project), 50).get_page(request.GET.get("page"))
    context = {"page": page, "rows": [described(row) for row in page]}
    return render(request, "projects_app/imports/waiting.html", context)


@project_action(Role.REVIEWER)
def discard_waiting(request: HttpRequest, project: Project, pk: int | None = None) -> HttpResponse:
    messages.success(request, discard_from_waiting(project, pk))
    return redirect("waiting_verdicts", project=project.name)


def discard_from_waiting(project: Project, pk: int | None) -> str:
    """One waiting verdict, or with no key, all of them."""
    rows = waiting_in(project) if pk is None else waiting_in(project).filter(pk=pk)
    return discarded(rows.delete()[0])


def discarded(count: int) -> str:
    return f"Discarded {counted(count, 'verdict')}."
