"""The settings as the API reads and writes them."""

from typing import Any, get_args

from rest_framework import serializers

from projects_app.checks.serializers import checks_field
from projects_app.settings import bounds
from projects_app.settings.fields import ByName, Finite, Listed, Strict, name_field
from traces_app.database.deletion import MAX_RETENTION_DAYS
from traces_app.models import Project
from traces_app.project_settings import MappableLabel
from traces_app.redaction.patterns import check_patterns
from traces_app.text import storable_value
from traces_app.vocabulary import FindingKind, ToolRole

RULE_CONDITIONS = {
    "called": "It called the tool",
    "request_contains": "The request contains",
    "agent_is": "The agent is",
}


class ExpectedActionSerializer(Strict):
    name = name_field()
    arguments = serializers.DictField(required=False, allow_null=True)
    compared = Listed(child=name_field(), required=False, allow_null=True)

    def to_internal_value(self, data: Any) -> Any:
        action = {"name": data} if isinstance(data, str) else data
        return super().to_internal_value(storable_value(action))


class TaskTypeSettingsSerializer(Strict):
    expected_actions = Listed(
        child=ExpectedActionSerializer(),
        required=False,
        allow_null=True,
    )
    min_steps = serializers.IntegerField(
        min_value=1, max_value=bounds.MAX_STEPS, required=False, allow_null=True
    )


class ToolSettingsSerializer(Strict):
    role = serializers.ChoiceField([r.value for r in ToolRole], required=False, allow_null=True)
    polls = serializers.BooleanField(required=False)
    empty_is_failure = serializers.BooleanField(required=False)
    output_is_answer = serializers.BooleanField(required=False)


class TypeRuleSerializer(Strict):
    when = serializers.ChoiceField(list(RULE_CONDITIONS))
    text = name_field()
    task_type = name_field()


class PriceSerializer(Strict):
    """US dollars for a million tokens."""

    input = Finite(min_value=0, max_value=bounds.MAX_PRICE)
    output = Finite(min_value=0, max_value=bounds.MAX_PRICE)
    cached_input = Finite(min_value=0, max_value=bounds.MAX_PRICE, required=False, allow_null=True)


class SettingsSerializer(Strict):
    """How runs are read and judged. Each setting that is given replaces the stored one whole."""

    join_conversations = serializers.BooleanField(required=False)
    attribute_names = ByName(child=name_field(), required=False)
    type_rules = Listed(child=TypeRuleSerializer(), max_length=bounds.MAX_RULES, required=False)
    renamed_types = ByName(child=name_field(), required=False)
    task_types = ByName(child=TaskTypeSettingsSerializer(), required=False)
    tools = ByName(child=ToolSettingsSerializer(), required=False)
    checks = checks_field(required=False)
    loop_repeats = serializers.IntegerField(
        min_value=bounds.MIN_LOOP_REPEATS, max_value=bounds.MAX_LOOP_REPEATS, required=False
    )
    grade_score = name_field(required=False, allow_null=True)
    grade_threshold = Finite(required=False)
    complaint_scores = Listed(child=name_field(), required=False)
    muted_findings = Listed(
        child=serializers.ChoiceField([kind.value for kind in FindingKind]), required=False
    )
    prices = ByName(child=PriceSerializer(), required=False)

    def validate_attribute_names(self, names: dict[str, str]) -> dict[str, str]:
        labels = get_args(MappableLabel)
        if set(names) - set(labels):
            raise serializers.ValidationError(f"Only these can be mapped: {', '.join(labels)}.")
        return names


class PrivacySerializer(Strict, serializers.ModelSerializer):
    """What is stored, for how long, and whether reviewers see each other's work."""

    redaction_patterns = Listed(
        child=serializers.CharField(trim_whitespace=False),
        validators=[check_patterns],
        required=False,
    )
    retention_days = serializers.IntegerField(
        min_value=1, max_value=MAX_RETENTION_DAYS, required=False, allow_null=True
    )

    class Meta:
        model = Project
        fields = [
            "redact_secrets",
            "redaction_patterns",
            "keep_content",
            "retention_days",
            "retain_reviewed",
            "hide_other_reviews",
        ]
