"""Alerts, monitors and channels as JSON."""

from typing import Any

from rest_framework import serializers

from ingest.exporting.saved_monitors import MAX_MIN_RUNS, MAX_WINDOW_HOURS
from issues_app.models import Alert
from issues_app.monitors.adding import DEFAULT_MIN_RUNS, DEFAULT_WINDOW_HOURS
from issues_app.monitors.thresholds import METRICS
from issues_app.notifying.channels import URL_HELP
from traces_app.web.addresses import full_address


class MovementSerializer(serializers.Serializer):
    metric = serializers.CharField()
    before = serializers.FloatField(allow_null=True)
    after = serializers.FloatField()
    runs = serializers.IntegerField()


class AlertSerializer(serializers.Serializer):
    id = serializers.IntegerField()
    kind = serializers.CharField(help_text="change, silence or threshold.")
    metric = serializers.CharField(help_text="The first of `changes`, or silence.")
    task_type = serializers.CharField(allow_null=True)
    environment = serializers.CharField(allow_null=True)
    variant = serializers.CharField(allow_null=True, help_text="The release that came with it.")
    monitor = serializers.IntegerField(source="monitor_id", allow_null=True)
    state = serializers.CharField(help_text="firing or ended.")
    message = serializers.CharField()
    url = serializers.SerializerMethodField()
    changes = MovementSerializer(many=True)
    since = serializers.DateTimeField()
    raised_at = serializers.DateTimeField()
    ended_at = serializers.DateTimeField(allow_null=True)
    ending = serializers.CharField(allow_null=True, help_text=", ".join(Alert.Ending.values))

    def get_url(self, alert: Alert) -> str:
        return full_address(self.context["request"], alert.path)


class AlertQuerySerializer(serializers.Serializer):
    state = serializers.ChoiceField(["firing", "ended"], required=False)


class _Values(serializers.ListField):
    """A filter's values. A single one needs no list."""

    child = serializers.CharField()

    def to_internal_value(self, data: Any) -> list[Any]:
        values = data if isinstance(data, list) else [data]
        return super().to_internal_value(
            [str(value).lower() if isinstance(value, bool) else value for value in values]
        )


class NewMonitorSerializer(serializers.Serializer):
    metric = serializers.CharField(help_text=", ".join(METRICS))
    min = serializers.FloatField(required=False, allow_null=True, help_text="A rate is 0 to 1.")
    max = serializers.FloatField(required=False, allow_null=True)
    filters = serializers.DictField(child=_Values(), default=dict)
    window_hours = serializers.IntegerField(
        min_value=1, max_value=MAX_WINDOW_HOURS, default=DEFAULT_WINDOW_HOURS
    )
    min_runs = serializers.IntegerField(
        min_value=1, max_value=MAX_MIN_RUNS, default=DEFAULT_MIN_RUNS
    )

    def validate_metric(self, metric: str) -> str:
        if metric not in METRICS:
            raise serializers.ValidationError(f"Choose one of {', '.join(METRICS)}.")
        return metric

    def validate(self, attrs: dict[str, Any]) -> dict[str, Any]:
        """Or a filter outside `filters` would be dropped, and all runs watched instead."""
        if unknown := sorted(set(self.initial_data) - set(self.fields)):
            fields = ", ".join(self.fields)
            raise serializers.ValidationError(f"{unknown[0][:40]!r} is not one of {fields}.")
        return attrs


class MonitorSerializer(serializers.Serializer):
    id = serializers.IntegerField(allow_null=True, help_text="Only a threshold has one.")
    kind = serializers.CharField(help_text="change, silence or threshold.")
    name = serializers.CharField()
    state = serializers.CharField(help_text="learning, ok or firing.")
    metrics = serializers.ListField(child=serializers.CharField())
    task_type = serializers.CharField(allow_null=True)
    environment = serializers.CharField(allow_null=True)
    runs = serializers.IntegerField(allow_null=True, help_text="How many it has seen.")
    metric = serializers.CharField(allow_null=True)
    min = serializers.FloatField(allow_null=True)
    max = serializers.FloatField(allow_null=True)
    filters = serializers.DictField(child=_Values())
    window_hours = serializers.IntegerField(allow_null=True)
    min_runs = serializers.IntegerField(allow_null=True)


class ChannelSerializer(serializers.Serializer):
    id = serializers.IntegerField(read_only=True)
    name = serializers.CharField()
    url = serializers.CharField(write_only=True, help_text=URL_HELP)
    service = serializers.CharField(read_only=True)
    last_sent_at = serializers.DateTimeField(read_only=True, allow_null=True)
    waiting = serializers.IntegerField(read_only=True)
    error = serializers.CharField(read_only=True, allow_null=True)


class DeliverySerializer(serializers.Serializer):
    id = serializers.IntegerField()
    channel = serializers.CharField(source="channel.name")
    kind = serializers.CharField(help_text="alert, all_clear, issues or test.")
    alert = serializers.IntegerField(source="alert_id", allow_null=True)
    state = serializers.CharField(help_text="waiting, retrying, sent or failed.")
    attempts = serializers.IntegerField()
    error = serializers.CharField(allow_null=True)
    created_at = serializers.DateTimeField()
    sent_at = serializers.DateTimeField(allow_null=True)
    next_attempt_at = serializers.DateTimeField(source="due_at", allow_null=True)
