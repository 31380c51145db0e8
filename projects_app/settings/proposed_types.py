"""Searching for task types and accepting the proposals: the page's forms, and the API."""

from typing import Any

from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect
from drf_spectacular.utils import extend_schema
from rest_framework import serializers
from rest_framework.exceptions import ValidationError
from rest_framework.request import Request
from rest_framework.response import Response

from metrics_app.task_types import proposals
from projects_app.settings.fields import ByName, Listed, name_field
from traces_app.access.gates import ProjectAPIView, Role, project_action
from traces_app.models import Project
from traces_app.web.api import in_words
from traces_app.web.validation import valid


class ProposalSerializer(serializers.Serializer[Any]):
    id = serializers.IntegerField()
    name = serializers.CharField()
    runs = serializers.IntegerField(help_text="How many it held when it was found.")
    examples = serializers.ListField(child=serializers.CharField())


class IdsSerializer(serializers.Serializer[Any]):
    ids = Listed(
        child=serializers.IntegerField(min_value=1, max_value=2**63 - 1),
        allow_empty=False,
        error_messages={"empty": "Choose at least one proposal."},
    )


class AcceptanceSerializer(IdsSerializer):
    names = ByName(
        child=name_field(),
        default=dict,
        help_text="Other names, by id. Proposals with the same name become one task type.",
    )

    def validate(self, attrs: dict[str, Any]) -> dict[str, Any]:
        if stray := sorted(set(attrs["names"]) - set(map(str, attrs["ids"]))):
            raise ValidationError({"names": [f"{stray[0]} is not among the ids."]})
        return attrs


class SearchSerializer(serializers.Serializer[Any]):
    runs = serializers.IntegerField(help_text="How many runs with a request need a task type.")


def _accept(project: Project, data: Any) -> None:
    asked = valid(AcceptanceSerializer(data=data))
    proposals.accept(project, {pk: asked["names"].get(str(pk)) for pk in asked["ids"]})


class DiscoverView(ProjectAPIView):
    @extend_schema(request=None, responses={202: SearchSerializer})
    def post(self, request: Request) -> Response:
        """Search the runs that state no task type. It is done when `pending_jobs` is 0."""
        proposals.request_search(self.project)
        return Response({"runs": proposals.runs_needing_a_type(self.project).count()}, status=202)


class ProposalsView(ProjectAPIView):
    @extend_schema(responses=ProposalSerializer(many=True))
    def get(self, request: Request) -> Response:
        """The proposed task types that nobody has accepted yet, largest first."""
        return _listed(self, proposals.waiting_proposals(self.project))


class AcceptedView(ProjectAPIView):
    @extend_schema(responses=ProposalSerializer(many=True))
    def get(self, request: Request) -> Response:
        """The proposals that label runs."""
        return _listed(self, proposals.accepted_proposals(self.project))


class AcceptView(ProjectAPIView):
    @extend_schema(request=AcceptanceSerializer, responses=ProposalSerializer(many=True))
    def post(self, request: Request) -> Response:
        """Label stored and later runs by these proposals. Answers with all accepted ones."""
        _accept(self.project, request.data)
        return _listed(self, proposals.accepted_proposals(self.project))


class UndoView(ProjectAPIView):
    @extend_schema(request=IdsSerializer, responses=ProposalSerializer(many=True))
    def post(self, request: Request) -> Response:
        """Make these proposals again. Answers with those that are still accepted."""
        proposals.undo_accepting(self.project, self.body(IdsSerializer)["ids"])
        return _listed(self, proposals.accepted_proposals(self.project))


def _listed(view: ProjectAPIView, chosen: Any) -> Response:
    return view.paged(proposals.with_examples(view.project, chosen), ProposalSerializer)


@project_action(Role.REVIEWER)
def discover(request: HttpRequest, project: Project) -> HttpResponse:
    proposals.request_search(project)
    return redirect("settings_task_types", project=project.name)


@project_action(Role.REVIEWER)
def accept(request: HttpRequest, project: Project) -> HttpResponse:
    ids = request.POST.getlist("ids")
    names = {pk: name for pk in ids if (name := request.POST.get(f"name-{pk}", "").strip())}
    try:
        _accept(project, {"ids": ids, "names": names})
    except ValidationError as error:
        messages.error(request, f"Nothing was accepted. {_without_field_names(error)}")
    else:
        messages.success(request, "Accepted. Stored runs are being labelled.")
    return redirect("settings_task_types", project=project.name)


@project_action(Role.REVIEWER)
def undo(request: HttpRequest, project: Project) -> HttpResponse:
    try:
        asked = valid(IdsSerializer(data={"ids": request.POST.getlist("ids")}))
        proposals.undo_accepting(project, asked["ids"])
    except ValidationError as error:
        messages.error(request, f"Nothing was undone. {_without_field_names(error)}")
    else:
        messages.success(request, "Undone. Stored runs are being labelled again.")
    return redirect("settings_task_types", project=project.name)


def _without_field_names(error: ValidationError) -> str:
    return in_words(list(error.detail.values()) if isinstance(error.detail, dict) else error.detail)
