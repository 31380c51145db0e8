"""Checks as the API and files write them."""

from collections import Counter
from typing import Any

from rest_framework import serializers

from projects_app.settings.fields import Finite, Listed, Strict, name_field
from traces_app.checks import (
    ANSWERS,
    KINDS,
    MAX_CHECKS,
    MAX_QUESTION_LENGTH,
    BadCheckError,
    Check,
    CheckKind,
)
from traces_app.patterns import MAX_PATTERN_LENGTH

_OPTIONAL: dict[str, Any] = {"required": False, "allow_null": True}
_KINDS_HELP = " ".join(
    f"`{kind}` ({', '.join(each.fields)}): {each.title.lower()}." for kind, each in KINDS.items()
)


class CheckSerializer(Strict):
    """Its validated data is a `Check`."""

    name = name_field(help_text="Unique in the project. The `check` filter takes it.")
    kind = serializers.ChoiceField([kind.value for kind in CheckKind], help_text=_KINDS_HELP)
    task_type = name_field(allow_blank=True, help_text="Null for all task types.", **_OPTIONAL)
    tool = name_field(**_OPTIONAL)
    before = name_field(help_text="The tool that may only be called afterwards.", **_OPTIONAL)
    argument = name_field(help_text="Dots lead into objects: `payment.amount`.", **_OPTIONAL)
    min = Finite(**_OPTIONAL)
    max = Finite(**_OPTIONAL)
    pattern = serializers.CharField(
        max_length=MAX_PATTERN_LENGTH, trim_whitespace=False, help_text="RE2.", **_OPTIONAL
    )
    limit = Finite(min_value=0, **_OPTIONAL)
    question = serializers.CharField(
        max_length=MAX_QUESTION_LENGTH, help_text="For the judge, who says yes or no.", **_OPTIONAL
    )
    fails_if = serializers.ChoiceField(
        ANSWERS, help_text="The answer that breaks the check; `yes` by default.", **_OPTIONAL
    )
    asked_since = serializers.DateTimeField(
        help_text="A question is asked of runs that arrive after this; now by default.", **_OPTIONAL
    )

    def validate(self, given: dict[str, Any]) -> Check:
        given |= {"kind": CheckKind(given["kind"]), "task_type": given.get("task_type") or None}
        try:
            return Check(**given)
        except BadCheckError as error:
            raise serializers.ValidationError({error.field: [error.problem]}) from None


def checks_field(**options: Any) -> Listed:
    return Listed(
        child=CheckSerializer(), max_length=MAX_CHECKS, validators=[_names_differ], **options
    )


def _names_differ(checks: list[Check]) -> None:
    for name, count in Counter(check.name for check in checks).items():
        if count > 1:
            raise serializers.ValidationError(f"Two checks are named “{name}”.")


class CheckListSerializer(Strict):
    checks = checks_field()


class CheckResultsSerializer(serializers.Serializer):
    results = CheckSerializer(many=True)


class CaughtRunSerializer(serializers.Serializer):
    trace_id = serializers.CharField(source="run.trace_id")
    outcome = serializers.CharField(source="run.outcome")
    step = serializers.IntegerField(source="finding.step", allow_null=True)
    message = serializers.CharField(source="finding.message")


class CheckPreviewSerializer(serializers.Serializer):
    tried = serializers.IntegerField(help_text="How many of the latest runs it was tried on.")
    results = CaughtRunSerializer(source="caught", many=True)
    warnings = serializers.ListField(child=serializers.CharField())


class AskedRunSerializer(serializers.Serializer):
    trace_id = serializers.CharField(source="run.trace_id")
    outcome = serializers.CharField(source="run.outcome")
    answer = serializers.CharField(source="answer.value", allow_null=True)
    step = serializers.IntegerField(allow_null=True)
    quote = serializers.CharField(source="answer.quote", allow_null=True)
    message = serializers.CharField(source="answer.reason", allow_null=True)
    problem = serializers.CharField(allow_null=True, help_text="Why the last attempt failed.")


class QuestionPreviewSerializer(CheckPreviewSerializer):
    results = AskedRunSerializer(source="caught", many=True)  # type: ignore[assignment]
    runs = AskedRunSerializer(many=True, help_text="All that the judge is asked about.")
    waiting = serializers.IntegerField(help_text="Repeat the request until this is 0.")
