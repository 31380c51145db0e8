"""The API for a project's list of causes."""

from typing import Any

from drf_spectacular.utils import extend_schema
from rest_framework import status
from rest_framework.exceptions import NotFound
from rest_framework.request import Request
from rest_framework.response import Response

from review_app.causes import editing
from review_app.causes.serializers import CauseChangeSerializer, CauseSerializer, MergeSerializer
from traces_app.access.gates import ProjectAPIView


class _ListView(ProjectAPIView):
    serializer_class = CauseSerializer

    def cause_json(self, key: str) -> dict[str, Any]:
        for cause in editing.listed_causes(self.project):
            if cause.key == key:
                return CauseSerializer(cause).data
        raise NotFound("This project has no cause with that key.")


@extend_schema(tags=["causes"])
class CausesView(_ListView):
    @extend_schema(operation_id="causes_list", responses=CauseSerializer(many=True))
    def get(self, request: Request) -> Response:
        """Every cause, archived and merged ones too."""
        return self.paged(editing.listed_causes(self.project), CauseSerializer)

    @extend_schema(responses={201: CauseSerializer})
    def post(self, request: Request) -> Response:
        """Add a cause."""
        cause = editing.create_cause(self.project, **self.body(CauseSerializer))
        return Response(self.cause_json(cause.key), status.HTTP_201_CREATED)


@extend_schema(tags=["causes"])
class CauseView(_ListView):
    def get(self, request: Request, key: str) -> Response:
        """One cause."""
        return Response(self.cause_json(key))

    @extend_schema(request=CauseChangeSerializer)
    def patch(self, request: Request, key: str) -> Response:
        """Rename, regroup, archive or restore a cause."""
        self.cause_json(key)
        changes = self.body(CauseChangeSerializer, partial=True)
        editing.change_cause(self.project, key, **changes)
        return Response(self.cause_json(key))


@extend_schema(tags=["causes"])
class MergeView(_ListView):
    @extend_schema(request=MergeSerializer)
    def post(self, request: Request, key: str) -> Response:
        """Move the cause's reviews to another cause, and return that one. Both keys then work."""
        self.cause_json(key)
        into = self.body(MergeSerializer)["into"]
        return Response(self.cause_json(editing.merge_cause(self.project, key, into).key))
