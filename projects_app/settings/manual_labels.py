"""Labels that the API or a file of verdicts set on single runs. They override all settings."""

from typing import Any

from django.contrib import messages
from django.core.exceptions import BadRequest
from django.db.models import Count, Q
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect
from drf_spectacular.utils import extend_schema
from rest_framework import serializers
from rest_framework.request import Request
from rest_framework.response import Response

from traces_app.access.gates import ProjectAPIView, Role, project_action
from traces_app.entries.entering import Entry, enter
from traces_app.models import Project

LABEL_NAMES = ("task_type", "task_id", "trial", "variant", "complexity")
_BATCH_TRACES = 500


def manual_label_counts(project: Project) -> list[dict[str, Any]]:
    """For each label, the number of runs that have it set by hand."""
    counts = project.traces.filter(labels__isnull=False).aggregate(
        **{
            name: Count("run", filter=Q(labels__has_key=name), distinct=True)
            for name in LABEL_NAMES
        }
    )
    return [{"name": name, "runs": runs} for name, runs in counts.items() if runs]


def clear_manual_label(project: Project, name: str) -> None:
    while batch := list(project.traces.filter(labels__has_key=name)[:_BATCH_TRACES]):
        enter([Entry(trace, labels={name: None}) for trace in batch])


@project_action(Role.ADMIN)
def clear(request: HttpRequest, project: Project) -> HttpResponse:
    name = request.POST.get("name", "")
    if name not in LABEL_NAMES:
        raise BadRequest("There is no such label.")
    clear_manual_label(project, name)
    messages.success(request, "Cleared. Those runs are being analysed again.")
    return redirect("settings", project=project.name)


class LabelNameSerializer(serializers.Serializer[Any]):
    name = serializers.ChoiceField(LABEL_NAMES)


class ManualLabelSerializer(LabelNameSerializer):
    runs = serializers.IntegerField()


class ManualLabelsView(ProjectAPIView):
    write_role = Role.ADMIN

    @extend_schema(responses=ManualLabelSerializer(many=True))
    def get(self, request: Request) -> Response:
        """How many runs have each label set by the API or by a file of verdicts."""
        return self.paged(manual_label_counts(self.project))

    @extend_schema(parameters=[LabelNameSerializer], responses={204: None})
    def delete(self, request: Request) -> Response:
        """Clear one label on all those runs, so that spans and settings decide it again."""
        asked = self.query(LabelNameSerializer)
        clear_manual_label(self.project, asked["name"])
        return Response(status=204)
