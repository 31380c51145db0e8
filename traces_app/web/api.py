"""What the whole API shares: the form of its lists and errors."""

from typing import Any

from django.conf import settings
from django.core.exceptions import RequestDataTooBig, ValidationError
from rest_framework import exceptions, serializers, views
from rest_framework.fields import get_error_detail
from rest_framework.pagination import BasePagination
from rest_framework.request import Request
from rest_framework.response import Response
from rest_framework.utils.urls import replace_query_param

from traces_app.checks import BadCheckError
from traces_app.entries.entering import BadTraceIdError
from traces_app.filtering.run_filter import BadFilterError
from traces_app.web.addresses import full_address
from traces_app.web.validation import valid

DEFAULT_PAGE_SIZE = 100


class _PageQuery(serializers.Serializer):
    page = serializers.IntegerField(min_value=1, max_value=10**9, default=1)
    page_size = serializers.IntegerField(min_value=1, default=DEFAULT_PAGE_SIZE)

    def validate_page_size(self, size: int) -> int:
        if size > settings.MAX_PAGE_SIZE:
            raise serializers.ValidationError(
                f"A page holds at most {settings.MAX_PAGE_SIZE} (MISSTEP_MAX_PAGE_SIZE)."
            )
        return size


class Pages(BasePagination):
    """`{"results", "next"}` over a queryset or a list, without counting it."""

    def paginate_queryset(self, queryset: Any, request: Request, view: Any = None) -> list[Any]:
        asked = valid(_PageQuery(data=request.query_params))
        page, size = asked["page"], asked["page_size"]
        rows = list(queryset[(page - 1) * size : page * size + 1])
        following = replace_query_param(
            full_address(request, request.get_full_path()), "page", page + 1
        )
        self.next = following if len(rows) > size else None
        return rows[:size]

    def get_paginated_response(self, data: Any) -> Response:
        return Response({"results": data, "next": self.next})

    def get_paginated_response_schema(self, schema: dict[str, Any]) -> dict[str, Any]:
        following = {"type": "string", "format": "uri", "nullable": True}
        return {
            "type": "object",
            "required": ["results", "next"],
            "properties": {"results": schema, "next": following},
        }

    def get_schema_operation_parameters(self, view: Any) -> list[dict[str, Any]]:
        number = {"type": "integer", "minimum": 1}
        size = number | {"maximum": settings.MAX_PAGE_SIZE, "default": DEFAULT_PAGE_SIZE}
        return [
            {"name": "page", "in": "query", "schema": number},
            {"name": "page_size", "in": "query", "schema": size},
        ]


def handle_exception(error: Exception, context: dict[str, Any]) -> Response | None:
    """Every error has a `detail` in words. Bad input also has `errors`, by field."""
    if isinstance(error, RequestDataTooBig):
        limit = f"{settings.MAX_REQUEST_BYTES:,} bytes (MISSTEP_MAX_REQUEST_BYTES)"
        return Response({"detail": f"The body is larger than {limit}."}, status=413)
    if isinstance(error, BadFilterError | BadTraceIdError):
        error = exceptions.ParseError(str(error))
    elif isinstance(error, ValidationError):  # Django's, from code that the pages share
        error = exceptions.ValidationError(get_error_detail(error))
    elif isinstance(error, BadCheckError):
        error = exceptions.ValidationError({error.field: [error.problem]})
    response = views.exception_handler(error, context)
    if response is not None and isinstance(error, exceptions.ValidationError):
        response.data = {"detail": in_words(error.detail), "errors": error.detail}
    return response


def in_words(errors: Any) -> str:
    return " ".join(_sentences(errors))


def _sentences(detail: Any, field: str = "") -> list[str]:
    if isinstance(detail, dict):
        return [
            sentence
            for name, inner in detail.items()
            for sentence in _sentences(
                inner, field if name == "non_field_errors" else f"{field}.{name}".lstrip(".")
            )
        ]
    if isinstance(detail, list):
        return [sentence for inner in detail for sentence in _sentences(inner, field)]
    return [f"{field}: {detail}" if field else str(detail)]
