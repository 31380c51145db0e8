"""`GET metrics`, and a route below it for each section of the report."""

from collections.abc import Callable
from typing import Any, get_type_hints

from drf_spectacular.utils import extend_schema
from rest_framework.request import Request
from rest_framework.response import Response
from rest_framework_dataclasses.serializers import DataclassSerializer

from metrics_app.dashboard.selecting import FILTER_PARAMETERS, SelectionAPIView
from metrics_app.figures.sections import SECTIONS, Section


def _view_of(name: str, section: Section) -> Callable[..., Any]:
    shape = get_type_hints(section.compute)["return"]
    described: Any = DataclassSerializer(dataclass=shape)
    options = [section.options] if section.options().fields else []

    class SectionView(SelectionAPIView):
        @extend_schema(
            operation_id=name.replace("-", "_"),
            description=section.summary,
            tags=["metrics"],
            parameters=[*options, *FILTER_PARAMETERS],
            responses=described,
        )
        def get(self, request: Request) -> Response:
            return Response(section.answer(self.selection(), request.query_params))

    return SectionView.as_view()


VIEWS = {name: _view_of(name, section) for name, section in SECTIONS.items()}
