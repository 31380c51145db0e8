"""The API of the model judge."""

from drf_spectacular.utils import extend_schema
from rest_framework.request import Request
from rest_framework.response import Response

from metrics_app.judge.asking import prompt_for
from metrics_app.judge.errors import JudgeError
from metrics_app.judge.requesting import request_opinion
from metrics_app.judge.settings import change_settings
from projects_app.judge.serializers import (
    JudgeChoicesSerializer,
    JudgePromptSerializer,
    JudgeStatusSerializer,
)
from projects_app.judge.status import judge_status
from review_app.api.views import OneRunView
from traces_app.access.gates import ProjectAPIView, Role


class JudgeView(ProjectAPIView):
    serializer_class = JudgeStatusSerializer
    read_role = write_role = Role.ADMIN

    def get(self, request: Request) -> Response:
        """Whether the judge is on, which runs it gets, what it has used, and its last failures."""
        return Response(JudgeStatusSerializer(judge_status(self.project)).data)

    @extend_schema(request=JudgeChoicesSerializer)
    def patch(self, request: Request) -> Response:
        """Change the settings that are given. No run is analysed or judged again."""
        change_settings(self.project, **self.body(JudgeChoicesSerializer))
        return self.get(request)


class JudgePreviewView(OneRunView):
    serializer_class = JudgePromptSerializer
    read_role = Role.ADMIN

    def get(self, request: Request, trace_id: str) -> Response:
        """What the judge would be sent about this run. Nothing is sent."""
        try:
            return Response(JudgePromptSerializer(prompt_for(self.run(trace_id))).data)
        except JudgeError as error:
            return Response({"detail": str(error)}, status=409)


class OpinionRequestView(OneRunView):
    @extend_schema(request=None, responses={202: None})
    def post(self, request: Request, trace_id: str) -> Response:
        """Ask the judge for a new opinion of the run. It is done when `pending_jobs` is 0."""
        request_opinion(self.run(trace_id))
        return Response(status=202)
