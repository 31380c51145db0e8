"""`GET issues/{id}/brief` and `GET recoveries`."""

from typing import Any

import msgspec
from drf_spectacular.utils import extend_schema
from rest_framework import serializers
from rest_framework.request import Request
from rest_framework.response import Response
from rest_framework_dataclasses.serializers import DataclassSerializer

from issues_app.handover.brief import brief_for
from issues_app.issues.api import OneIssueView
from metrics_app.dashboard.selecting import FILTER_PARAMETERS, SelectionAPIView
from metrics_app.figures.error_responses import ErrorResponses, responses_to
from review_app.reviews.serializers import AnyTextField
from traces_app.text import LABEL_LENGTH, LONG_PREVIEW_LENGTH


class BriefSerializer(serializers.Serializer[Any]):
    markdown = serializers.CharField(help_text="Under 8 KB. Text from runs is only ever in code.")


class BriefView(OneIssueView):
    serializer_class = BriefSerializer

    def get(self, request: Request, number: int) -> Response:
        """The issue as a short document that a developer or a coding assistant can act on."""
        return Response({"markdown": brief_for(request, self.issue(number), self.role)})


class RecoveriesQuerySerializer(serializers.Serializer[Any]):
    tool = serializers.CharField(max_length=LABEL_LENGTH, help_text="The tool that failed.")
    error = AnyTextField(
        max_length=LONG_PREVIEW_LENGTH,
        allow_blank=True,
        default="",
        help_text="The error as the tool gave it. Without it, all of the tool's errors count.",
    )


class RecoveriesView(SelectionAPIView):
    @extend_schema(
        operation_id="recoveries",
        tags=["metrics"],
        parameters=[RecoveriesQuerySerializer, *(p for p in FILTER_PARAMETERS if p.name != "tool")],
        responses=DataclassSerializer(dataclass=ErrorResponses),
    )
    def get(self, request: Request) -> Response:
        """The responses that recovered from errors like this one, best first, with examples."""
        asked = self.query(RecoveriesQuerySerializer)
        found = responses_to(self.selection().without("tool"), **asked)
        return Response(msgspec.to_builtins(found))
