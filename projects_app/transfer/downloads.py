"""Exports over HTTP: the API's `GET export`, and the links on pages."""

from typing import Any

from django.core.exceptions import BadRequest
from django.http import HttpRequest, StreamingHttpResponse
from django.utils.http import content_disposition_header
from drf_spectacular.types import OpenApiTypes
from drf_spectacular.utils import extend_schema
from rest_framework.request import Request

from metrics_app.dashboard.selecting import FILTER_PARAMETERS, SelectionAPIView, selects
from projects_app.transfer.exporting import EXPORTS, Export
from projects_app.transfer.negotiation import IgnoreAcceptHeader
from projects_app.transfer.serializers import ExportQuerySerializer
from traces_app.access.gates import Role, project_page
from traces_app.filtering.selection import Selection


class ExportView(SelectionAPIView):
    content_negotiation_class = IgnoreAcceptHeader

    @extend_schema(
        operation_id="export",
        parameters=[ExportQuerySerializer, *FILTER_PARAMETERS],
        responses={(200, kind): OpenApiTypes.BINARY for kind in ("application/jsonl", "text/csv")},
    )
    def get(self, request: Request) -> Any:
        """The runs that pass the filters as a file: whole, as recoveries or as regression cases."""
        asked = self.query(ExportQuerySerializer)
        return _download(self.selection(), EXPORTS[asked["format"]])


@project_page(Role.VIEWER)
@selects
def download(request: HttpRequest, selection: Selection) -> StreamingHttpResponse:
    query = ExportQuerySerializer(data=request.GET)
    if not query.is_valid():
        raise BadRequest("There is no such format.")
    return _download(selection, EXPORTS[query.validated_data["format"]])


def _download(selection: Selection, export: Export) -> StreamingHttpResponse:
    disposition = content_disposition_header(True, f"{selection.project.name}-{export.file_name}")
    return StreamingHttpResponse(
        export.write(selection),
        content_type=export.content_type,
        headers={"Content-Disposition": disposition or "attachment"},
    )
