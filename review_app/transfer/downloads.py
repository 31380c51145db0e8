"""Exports over HTTP: the API's `GET export`, and the links on pages."""

from typing import Any

from django.core.exceptions import BadRequest
from django.http import HttpRequest, QueryDict, StreamingHttpResponse
from django.utils.http import content_disposition_header
from drf_spectacular.types import OpenApiTypes
from drf_spectacular.utils import extend_schema
from rest_framework.exceptions import ParseError
from rest_framework.request import Request

from metrics_app.dashboard.selecting import FILTER_PARAMETERS
from review_app.transfer.exporting import EXPORTS
from review_app.transfer.negotiation import OwnFormatParameter
from review_app.transfer.serializers import ExportQuerySerializer
from traces_app.access import ProjectAPIView, Role, project_page
from traces_app.filters import BadFilterError
from traces_app.models import Project
from traces_app.selection import Selection


class ExportView(ProjectAPIView):
    content_negotiation_class = OwnFormatParameter

    @extend_schema(
        operation_id="export",
        parameters=[ExportQuerySerializer, *FILTER_PARAMETERS],
        responses={(200, kind): OpenApiTypes.BINARY for kind in ("application/jsonl", "text/csv")},
    )
    def get(self, request: Request) -> Any:
        """The runs that pass the filters, or the episodes in which they recovered, as a file."""
        try:
            return _download(self.project, request.query_params)
        except BadFilterError as error:
            raise ParseError(str(error)) from None


@project_page(Role.VIEWER)
def download(request: HttpRequest, project: Project) -> StreamingHttpResponse:
    try:
        return _download(project, request.GET)
    except BadFilterError as error:
        raise BadRequest(str(error)) from None


def _download(project: Project, parameters: QueryDict) -> StreamingHttpResponse:
    query = ExportQuerySerializer(data=parameters)
    if not query.is_valid():
        raise BadFilterError(f"format: {query.errors['format'][0]}")
    name = query.validated_data["format"]
    disposition = content_disposition_header(True, f"{project.name}-{EXPORTS[name].file_name}")
    return StreamingHttpResponse(
        EXPORTS[name].write(Selection.of(project, parameters)),
        content_type=EXPORTS[name].content_type,
        headers={"Content-Disposition": disposition or "attachment"},
    )
