"""Issues in the API."""

from typing import Any

from drf_spectacular.utils import extend_schema_field
from rest_framework import serializers

from issues_app.issues.listing import IssueSummary, examples_of
from issues_app.issues.states import verification_of
from review_app.api.serializers import text_or_null
from traces_app.models import IssueEvent, IssueStatus


class IssueTrendSerializer(serializers.Serializer):
    start = serializers.DateTimeField(allow_null=True)
    period_seconds = serializers.FloatField()
    counts = serializers.ListField(child=serializers.IntegerField())


class IssueVerificationSerializer(serializers.Serializer):
    needed = serializers.IntegerField(allow_null=True)
    seen = serializers.IntegerField()
    left = serializers.IntegerField(allow_null=True)
    sentence = serializers.CharField()


class IssueSerializer(serializers.Serializer):
    """Of an `IssueSummary`."""

    id = serializers.IntegerField(source="issue.number")
    title = serializers.CharField(source="issue.title")
    status = serializers.CharField(
        source="issue.status", help_text="open, resolved, regressed or ignored."
    )
    verified = serializers.BooleanField(source="issue.verified")
    assignee = text_or_null(source="issue.assignee")
    runs = serializers.IntegerField()
    first_seen = serializers.DateTimeField(source="issue.first_seen")
    last_seen = serializers.DateTimeField(source="issue.last_seen")
    cost = serializers.FloatField(
        allow_null=True, help_text="The share of all runs that fail because of it."
    )
    cost_basis = serializers.CharField(
        help_text="outcomes; estimate, from a random sample; or at_most, if all its runs failed."
    )
    trend = IssueTrendSerializer()
    brought_by = text_or_null(help_text="The variant that brought it.")
    task_types = serializers.DictField(child=serializers.IntegerField())
    is_new = serializers.BooleanField(
        help_text="The selected variant brought it, or it has no run outside the filters."
    )
    tracker_url = serializers.CharField(source="issue.tracker_url")
    resolved_in = text_or_null(source="issue.resolved_in")
    tolerated_rate = serializers.FloatField(source="issue.tolerated_rate", allow_null=True)
    until_it_grows = serializers.BooleanField(source="issue.until_it_grows")
    verification = serializers.SerializerMethodField()
    query = serializers.CharField(help_text="The filters that list its runs.")

    @extend_schema_field(IssueVerificationSerializer(allow_null=True))
    def get_verification(self, summary: IssueSummary) -> Any:
        verification = verification_of(summary.issue)
        return verification and IssueVerificationSerializer(verification).data


class IssueRunSerializer(serializers.Serializer):
    trace_id = serializers.CharField(source="run.trace_id", read_only=True)
    step = serializers.IntegerField(
        min_value=1, max_value=2**31 - 1, allow_null=True, default=None, help_text="Where it shows."
    )


class IssueWithExamplesSerializer(IssueSerializer):
    examples = serializers.SerializerMethodField()

    @extend_schema_field(IssueRunSerializer(many=True))
    def get_examples(self, summary: IssueSummary) -> Any:
        return IssueRunSerializer(examples_of(summary.issue), many=True).data


class IssueQuerySerializer(serializers.Serializer):
    status = serializers.ListField(child=serializers.ChoiceField(IssueStatus.values), default=list)


class IssueChangeSerializer(serializers.Serializer):
    title = serializers.CharField(required=False)
    assignee = text_or_null(required=False, allow_blank=True, help_text="A member's user name.")
    tracker_url = text_or_null(required=False, allow_blank=True)
    status = serializers.CharField(required=False, help_text="open, resolved or ignored.")
    resolved_in = text_or_null(required=False, allow_blank=True, help_text="A variant.")
    tolerated_rate = serializers.FloatField(
        required=False, allow_null=True, help_text="Below this share of runs, it stays resolved."
    )
    until_it_grows = serializers.BooleanField(required=False)

    def validate(self, given: dict[str, Any]) -> dict[str, Any]:
        if not given:
            raise serializers.ValidationError(f"Give at least one of {', '.join(self.fields)}.")
        return given


class IssueEventSerializer(serializers.Serializer):
    kind = serializers.CharField(read_only=True, help_text=", ".join(IssueEvent.Kind.values))
    author = text_or_null(read_only=True, help_text="Null for Misstep itself.")
    text = serializers.CharField()
    created_at = serializers.DateTimeField(read_only=True)


class IssueMergeSerializer(serializers.Serializer):
    into = serializers.IntegerField(help_text="The id of the issue that stays.")
