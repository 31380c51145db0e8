"""Deletes every run that has an attribute, such as a `user.id`, with what was learned from it."""

from dataclasses import asdict

from django.db.models import Q, QuerySet
from drf_spectacular.utils import extend_schema
from rest_framework import serializers
from rest_framework.request import Request
from rest_framework.response import Response

from ingest.storage.finding import traces_with_attribute
from metrics_app.figures.rollups.jobs import hurry_rollups
from metrics_app.task_types.forgetting import forget_words_of
from projects_app.settings.fields import Strict
from traces_app.access.gates import ProjectAPIView, Role
from traces_app.database.deletion import Amount, amount_of, delete_traces
from traces_app.filtering.selection import Selection
from traces_app.models import Project, Trace
from traces_app.redaction import redactor_of

ATTRIBUTE_PATTERN = r"^[^=]+=\s*\S"
ATTRIBUTE_HINT = "Write it as key=value, such as user.id=1042."


def traces_to_erase(project: Project, attribute: str) -> QuerySet[Trace]:
    """All the traces of each run that has `attribute`, which is key=value."""
    key, value = (part.strip() for part in attribute.split("=", 1))
    values = {value, redactor_of(project).redact(value, key)}
    found = traces_with_attribute(project, key, values)
    runs = set(Trace.objects.filter(pk__in=found).exclude(run=None).values_list("run", flat=True))
    for each in values:  # the filter also knows the keys inside a framework's metadata
        filtered = Selection(project).narrow(attribute=f"{key}={each}")
        runs.update(filtered.runs.values_list("pk", flat=True))
    return project.traces.filter(Q(pk__in=found) | Q(run__in=runs))


def erase(project: Project, traces: QuerySet[Trace]) -> Amount:
    forget_words_of(project, project.runs.filter(pk__in=traces.values("run")))
    deleted = delete_traces(project, traces)
    hurry_rollups(project)  # which hold labels, tool names and error messages
    return deleted


class EraseSerializer(Strict):
    attribute = serializers.RegexField(
        ATTRIBUTE_PATTERN, write_only=True, error_messages={"invalid": ATTRIBUTE_HINT}
    )
    dry_run = serializers.BooleanField(default=False, help_text="Only count.")
    runs = serializers.IntegerField(read_only=True)
    traces = serializers.IntegerField(read_only=True)
    spans = serializers.IntegerField(read_only=True)


class EraseView(ProjectAPIView):
    serializer_class = EraseSerializer
    write_role = Role.ADMIN

    @extend_schema(operation_id="erase")
    def post(self, request: Request) -> Response:
        """Delete every run that has this attribute, and what was derived from its text."""
        given = self.body(EraseSerializer)
        traces = traces_to_erase(self.project, given["attribute"])
        amount = amount_of(traces) if given["dry_run"] else erase(self.project, traces)
        return Response({"dry_run": given["dry_run"], **asdict(amount)})
