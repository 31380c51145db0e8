"""The API for a project's checks."""

from drf_spectacular.utils import OpenApiParameter, PolymorphicProxySerializer, extend_schema
from rest_framework.request import Request
from rest_framework.response import Response

from projects_app.checks.preview import preview
from projects_app.checks.questions import ask_for_preview, preview_question
from projects_app.checks.saving import check_named, delete_check, load_checks, save_check
from projects_app.checks.serializers import (
    CheckListSerializer,
    CheckPreviewSerializer,
    CheckResultsSerializer,
    CheckSerializer,
    QuestionPreviewSerializer,
)
from traces_app.access.gates import ProjectAPIView


class ChecksView(ProjectAPIView):
    serializer_class = CheckSerializer

    @extend_schema(operation_id="checks_list", responses=CheckResultsSerializer)
    def get(self, request: Request) -> Response:
        """The project's checks. Each has only the fields of its kind."""
        return Response({"results": [check.as_json() for check in self.project.settings.checks]})

    @extend_schema(responses={201: CheckSerializer})
    def post(self, request: Request) -> Response:
        """Add a check. It applies to stored and later runs."""
        check = self.body(CheckSerializer)
        save_check(self.project, check)
        return Response(check.as_json(), status=201)

    @extend_schema(
        operation_id="checks_replace", request=CheckListSerializer, responses=CheckResultsSerializer
    )
    def put(self, request: Request) -> Response:
        """Make these the project's only checks."""
        return self._load(request, remove_others=True)

    @extend_schema(request=CheckListSerializer, responses=CheckResultsSerializer)
    def patch(self, request: Request) -> Response:
        """Add these checks. Each replaces a stored one of the same name."""
        return self._load(request, remove_others=False)

    def _load(self, request: Request, *, remove_others: bool) -> Response:
        checks = self.body(CheckListSerializer)["checks"]
        load_checks(self.project, checks, remove_others=remove_others)
        return self.get(request)


class CheckView(ProjectAPIView):
    serializer_class = CheckSerializer

    def get(self, request: Request, name: str) -> Response:
        """One check, by its name."""
        return Response(check_named(self.project, name).as_json())

    def put(self, request: Request, name: str) -> Response:
        """Change or rename a check."""
        stored = check_named(self.project, name)
        check = self.body(CheckSerializer)
        save_check(self.project, check, replacing=stored.name)
        return Response(check.as_json())

    def delete(self, request: Request, name: str) -> Response:
        """Delete a check, and with it its findings."""
        delete_check(self.project, check_named(self.project, name).name)
        return Response(status=204)


class CheckPreviewView(ProjectAPIView):
    serializer_class = CheckSerializer

    @extend_schema(
        parameters=[
            OpenApiParameter("retry", bool, description="Ask again where the judge failed.")
        ],
        responses=PolymorphicProxySerializer(
            "AnyCheckPreview", [CheckPreviewSerializer, QuestionPreviewSerializer], None
        ),
    )
    def post(self, request: Request) -> Response:
        """Which of the latest runs a check would catch. The check is not saved.

        A question is put to the judge for ten runs, in the background. That needs the judge on.
        """
        check = self.body(CheckSerializer)
        if not check.question:
            return Response(CheckPreviewSerializer(preview(self.project, check)).data)
        ask_for_preview(self.project, check, retry=request.query_params.get("retry") == "true")
        return Response(QuestionPreviewSerializer(preview_question(self.project, check)).data)
