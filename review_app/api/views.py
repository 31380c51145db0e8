"""The API for a project's status, its runs, and their labels, outcomes and scores."""

from django.http import Http404
from drf_spectacular.utils import OpenApiParameter, extend_schema
from rest_framework import exceptions
from rest_framework.request import Request
from rest_framework.response import Response

from metrics_app.analysis import analyse_now
from metrics_app.dashboard.selecting import FILTER_PARAMETERS, SelectionAPIView
from review_app.api.paging import RunPages
from review_app.api.representations import run_with_steps_json, runs_json
from review_app.api.serializers import (
    LabelsSerializer,
    OutcomeSerializer,
    RunSerializer,
    RunWithStepsSerializer,
    ScoreSerializer,
    StatusSerializer,
)
from review_app.reader import Reader
from review_app.runs.ordering import DEFAULT_SORT, SORTS
from traces_app.access.gates import ProjectAPIView
from traces_app.database.deletion import delete_trace
from traces_app.database.pending import hurry_postponed, status, wake_analysis
from traces_app.entries import entering as entries
from traces_app.jobs.requesting import hurry_jobs, wake_jobs
from traces_app.models import Run

_SORT_PARAMETER = OpenApiParameter(
    "sort", enum=SORTS, default=DEFAULT_SORT, description="A minus sign puts the highest first."
)


class StatusView(ProjectAPIView):
    serializer_class = StatusSerializer

    @extend_schema(operation_id="status")
    def get(self, _request: Request) -> Response:
        """What has arrived, and how much of it awaits analysis or a background job."""
        counts = status(self.project)
        if counts.pending_runs and hurry_postponed(self.project.traces.all()):
            wake_analysis()
        if counts.pending_jobs and not counts.pending_runs and hurry_jobs(self.project):
            wake_jobs()
        return Response(StatusSerializer(counts).data)


class RunsView(SelectionAPIView):
    serializer_class = RunSerializer
    pagination_class = RunPages

    @extend_schema(
        operation_id="runs_list",
        parameters=[_SORT_PARAMETER, *FILTER_PARAMETERS],
        responses=RunSerializer(many=True),
    )
    def get(self, request: Request) -> Response:
        """Runs without their steps, newest first unless `sort` says otherwise."""
        reader = Reader.of(request, self.project, self.role)
        return self.paged(self.selection().runs, load=lambda pks: runs_json(pks, reader))


class OneRunView(ProjectAPIView):
    @property
    def reader(self) -> Reader:
        return Reader.of(self.request, self.project, self.role)

    def run(self, trace_id: str) -> Run:
        if run := entries.runs_named(self.project, trace_id).first():
            return run
        raise Http404(entries.why_no_run(self.project, trace_id))


class RunView(OneRunView):
    serializer_class = RunWithStepsSerializer

    def get(self, _request: Request, trace_id: str) -> Response:
        """A run with its steps. Any trace of a conversation names its run."""
        try:
            return Response(run_with_steps_json(self.run(trace_id), self.reader))
        except Run.DoesNotExist:
            raise Http404("The run was deleted or joined to another just now.") from None

    @extend_schema(request=LabelsSerializer, responses={200: RunSerializer, 202: LabelsSerializer})
    def patch(self, request: Request, trace_id: str) -> Response:
        """Set labels over what the spans say. Before there is a run, they are kept for it: 202."""
        labels = self.body(LabelsSerializer)
        trace = entries.trace_named(self.project, trace_id)
        entries.set_labels(trace, labels)
        analyse_now(entries.traces_of_same_run(trace))
        runs = entries.runs_named(self.project, trace_id).values_list("pk", flat=True)
        shown = runs_json(list(runs), self.reader)
        return Response(shown[0]) if shown else Response(labels, status=202)

    @extend_schema(responses={204: None})
    def delete(self, _request: Request, trace_id: str) -> Response:
        """Delete a run for good, with all its traces, reviews and scores. Needs an admin."""
        if not self.role.can_admin:
            raise exceptions.PermissionDenied("Deleting a run needs the admin role.")
        delete_trace(self.run(trace_id).first_trace)
        return Response(status=204)


class OutcomeView(OneRunView):
    serializer_class = OutcomeSerializer

    def put(self, request: Request, trace_id: str) -> Response:
        """State a run's outcome. Accepted even before its spans arrive."""
        stated = self.body(OutcomeSerializer)
        entries.set_outcome(entries.trace_named(self.project, trace_id), stated["outcome"])
        return Response(stated)


class ScoresView(OneRunView):
    serializer_class = ScoreSerializer

    @extend_schema(responses=ScoreSerializer(many=True))
    def get(self, _request: Request, trace_id: str) -> Response:
        """A run's scores, oldest first. Those that came with its spans have no `created_at`."""
        return self.paged(entries.scores_of(self.project, trace_id), ScoreSerializer)

    @extend_schema(responses={201: ScoreSerializer})
    def post(self, request: Request, trace_id: str) -> Response:
        """Add a score; none is ever overwritten. Accepted even before the spans arrive."""
        given = self.body(ScoreSerializer)
        score = entries.add_score(entries.trace_named(self.project, trace_id), **given)
        return Response(ScoreSerializer(score).data, status=201)
