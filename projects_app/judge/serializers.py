"""The judge's settings, spending and prompt, as the API reads and writes them."""

from rest_framework import serializers

from projects_app.settings import bounds
from projects_app.settings.fields import Strict
from traces_app.judge_limits import MAX_CRITERIA_LENGTH, MAX_DAILY_RUNS, MAX_DAILY_TOKENS
from traces_app.models import JudgeFailure, JudgeSettings, JudgeSpending
from traces_app.text import LABEL_LENGTH


class JudgeSpendingSerializer(serializers.ModelSerializer):
    class Meta:
        model = JudgeSpending
        fields = ["day", "runs", "input_tokens", "output_tokens", "limit_reached"]


class JudgeFailureSerializer(serializers.ModelSerializer):
    trace_id = serializers.CharField(source="run_id")
    kind = serializers.CharField()

    class Meta:
        model = JudgeFailure
        fields = ["trace_id", "question", "kind", "message", "attempts", "failed_at"]


class JudgeChoicesSerializer(Strict):
    enabled = serializers.BooleanField(
        required=False, help_text="True agrees to send runs to the host that is configured now."
    )
    runs = serializers.ChoiceField(JudgeSettings.Runs.values, required=False)
    percent = serializers.IntegerField(min_value=1, max_value=100, required=False)
    daily_runs = serializers.IntegerField(min_value=0, max_value=MAX_DAILY_RUNS, required=False)
    daily_tokens = serializers.IntegerField(min_value=0, max_value=MAX_DAILY_TOKENS, required=False)
    success_criteria = serializers.DictField(
        child=serializers.CharField(max_length=MAX_CRITERIA_LENGTH),
        required=False,
        help_text='What success means, by task type. The key "" is for all task types.',
    )

    def validate_success_criteria(self, criteria: dict[str, str]) -> dict[str, str]:
        if len(criteria) > bounds.MAX_RULES:
            raise serializers.ValidationError(f"Give at most {bounds.MAX_RULES} task types.")
        for task_type in criteria:
            serializers.CharField(max_length=LABEL_LENGTH).run_validators(task_type)
        return criteria


class JudgeStatusSerializer(JudgeChoicesSerializer):
    configured = serializers.BooleanField()
    host = serializers.CharField(allow_null=True)
    model = serializers.CharField(allow_null=True)
    address_changed = serializers.BooleanField(help_text="It is off because its address changed.")
    waiting_runs = serializers.IntegerField(help_text="Chosen runs that have no opinion yet.")
    today = JudgeSpendingSerializer()
    spending = JudgeSpendingSerializer(many=True, help_text="By UTC day, newest first.")
    failures = JudgeFailureSerializer(many=True, help_text="Newest first.")


class JudgePromptSerializer(serializers.Serializer):
    messages = serializers.ListField(child=serializers.DictField(child=serializers.CharField()))
    tokens = serializers.IntegerField(help_text="An estimate.")
    shortened = serializers.CharField(help_text="What was left out, or an empty string.")
    examples = serializers.ListField(child=serializers.CharField(), help_text="Their trace ids.")
