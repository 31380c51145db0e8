"""Imports over HTTP: the API's `POST imports`, and the form on the Set-up page."""

import io
from typing import Any

import msgspec
from django.conf import settings
from django.contrib import messages
from django.core.exceptions import TooManyFilesSent
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect
from django.views.decorators.csrf import csrf_exempt, csrf_protect
from drf_spectacular.types import OpenApiTypes
from drf_spectacular.utils import extend_schema
from rest_framework.exceptions import ParseError
from rest_framework.parsers import MultiPartParser
from rest_framework.request import Request
from rest_framework.response import Response

from ingest.importers.files.sources import Source, from_stream
from ingest.importers.history import recent_imports
from ingest.importers.report import Report
from ingest.importers.shapes import Options, size_in_words
from projects_app.transfer.importing import import_sources
from projects_app.transfer.negotiation import IgnoreAcceptHeader
from projects_app.transfer.serializers import (
    ImportQuerySerializer,
    ImportReportSerializer,
    ImportSerializer,
    UploadSerializer,
)
from traces_app.access.gates import ProjectAPIView, Role, project_action, reviewer_name
from traces_app.models import Project
from traces_app.text import counted
from traces_app.web.validation import valid

PAGE_WAITS_FOR_TRACES = 1000
PROBLEMS_ON_PAGE = 5
_OPTIONS = ("format", "task_type", "variant", "encoding", "labels")


class ImportsView(ProjectAPIView):
    parser_classes = [MultiPartParser]
    content_negotiation_class = IgnoreAcceptHeader

    @extend_schema(operation_id="imports_list", responses=ImportSerializer(many=True))
    def get(self, request: Request) -> Response:
        """The imports of the last 30 days that changed something, newest first."""
        return self.paged(recent_imports(self.project), ImportSerializer)

    @extend_schema(
        operation_id="import",
        summary="Import files",
        description="The body is one file, or several as multipart `files`. Damaged records are "
        "listed under `problems` and the rest goes in; the status is 400 if nothing did.",
        parameters=[ImportQuerySerializer],
        request={
            "application/octet-stream": OpenApiTypes.BINARY,
            "multipart/form-data": UploadSerializer,
        },
        responses=dict.fromkeys((200, 400, 413), ImportReportSerializer),
    )
    def post(self, request: Request) -> Response:
        if refusal := _too_large(request):
            return Response({"detail": refusal}, status=413)
        is_form = request.content_type.startswith("multipart/")
        sources = _uploaded(request) if is_form else []
        given = request.query_params.dict() | (request.POST.dict() if is_form else {})
        asked = dict(valid(ImportQuerySerializer(data=given)))
        if not is_form:
            sources = [from_stream(request.stream or io.BytesIO(), asked["name"], "the request")]
        wait_up_to = float("inf") if asked["wait"] else 0
        report = _import(self.project, self.role, self.reviewer, sources, asked, wait_up_to)
        if report.over_limit or (report.problems and not report.took_anything):
            detail = str(report.problems[-1 if report.over_limit else 0])
            answer = msgspec.to_builtins(report) | {"detail": detail}
            return Response(answer, status=413 if report.over_limit else 400)
        return Response(msgspec.to_builtins(report) | {"detail": report.summary()})


@csrf_exempt  # the check reads the whole body, so it comes after those of the role and the size
@project_action(Role.REVIEWER)
def upload(request: HttpRequest, project: Project) -> HttpResponse:
    if not (refusal := _too_large(request)):
        try:
            return _take_upload(request, project)
        except TooManyFilesSent:
            refusal = _too_many_files()
    messages.error(request, refusal)
    return redirect("setup", project=project.name)


@csrf_protect
def _take_upload(request: Any, project: Project) -> HttpResponse:
    query = ImportQuerySerializer(data=request.POST.dict())
    if not request.FILES:
        messages.error(request, "Choose one or more files to import.")
    elif not query.is_valid():
        for field, errors in query.errors.items():
            messages.error(request, f"{field}: {errors[0]}")
    else:
        asked = query.validated_data | {"confirm_generic": True}
        sources, name = _uploaded(request), reviewer_name(request)
        report = _import(project, request.role, name, sources, asked, PAGE_WAITS_FOR_TRACES)
        show_report(request, report)
        if report.unconfirmed:
            return redirect("import_preview", project=project.name, pk=report.import_ids[0])
    return redirect("setup", project=project.name)


def _too_many_files() -> str:
    most = settings.DATA_UPLOAD_MAX_NUMBER_FILES
    return f"One upload takes at most {most} files. Put more in a zip file."


def _too_large(request: HttpRequest | Request) -> str | None:
    length = request.META.get("CONTENT_LENGTH") or ""
    if not length.isdecimal() or int(length) <= settings.MAX_UPLOAD_BYTES:
        return None
    return (
        f"The upload is over the limit of {size_in_words(settings.MAX_UPLOAD_BYTES)} "
        "(MISSTEP_MAX_UPLOAD_BYTES). `misstep import` on the server has no such limit."
    )


def _uploaded(request: Any) -> list[Source]:
    try:
        files = [file for _, files in request.FILES.lists() for file in files]
    except TooManyFilesSent:
        raise ParseError(_too_many_files()) from None
    if not files:
        raise ParseError("The form holds no file. Send one or more as `files`.")
    return [from_stream(file.file, file.name) for file in files]


def _import(
    project: Project,
    role: Role,
    name: str,
    sources: list[Source],
    asked: dict[str, Any],
    wait_up_to: float,
) -> Report:
    return import_sources(
        project,
        sources,
        Options(**{key: asked[key] for key in _OPTIONS}),
        imported_by=name,
        as_admin=role.can_admin,
        confirm_generic=asked["confirm_generic"],
        unpacked_limit=settings.MAX_UPLOAD_BYTES,
        wait_up_to=wait_up_to,
    )


def show_report(request: HttpRequest, report: Report) -> None:
    only_previewed = report.unconfirmed and not (report.traces or report.verdicts or report.scores)
    if report.took_anything and not only_previewed:
        later = " The runs are being analysed." if report.traces and report.runs is None else ""
        level = messages.WARNING if report.needs_attention else messages.SUCCESS
        messages.add_message(request, level, report.summary() + later)
    for problem in report.problems[:PROBLEMS_ON_PAGE]:
        messages.error(request, str(problem))
    if (more := report.problem_count - PROBLEMS_ON_PAGE) > 0:
        messages.error(request, f"And {counted(more, 'more problem')}.")
    for warning in report.warnings[:PROBLEMS_ON_PAGE]:
        messages.warning(request, str(warning))
    if report.waiting:
        messages.warning(request, f"{report.waiting_summary()} The first is {report.waiting[0]}")
