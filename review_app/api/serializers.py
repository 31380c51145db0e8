"""The JSON of runs, their steps, and what is entered about them."""

import math
from typing import Any

from rest_framework import serializers

from ingest.outcomes import outcome_in
from review_app.reviews.serializers import AnyTextField, ReviewSerializer
from traces_app.models import Opinion
from traces_app.text import LABEL_LENGTH
from traces_app.vocabulary import (
    Choice,
    Claim,
    FindingKind,
    Outcome,
    OutcomeBasis,
    StepKind,
    StepStatus,
    Stop,
    ToolFailure,
    ToolRole,
    choices,
)

_INT_MAX = 2**31 - 1


def text_or_null(**options: Any) -> serializers.CharField:
    return serializers.CharField(allow_null=True, **options)


def _integer_or_null(**options: Any) -> serializers.IntegerField:
    return serializers.IntegerField(allow_null=True, **options)


def _choice(words: Any, **options: Any) -> serializers.ChoiceField:
    return serializers.ChoiceField(choices(words), **options)


class StatusSerializer(serializers.Serializer):
    spans = serializers.IntegerField()
    runs = serializers.IntegerField()
    pending_runs = serializers.IntegerField(help_text="Once this is 0, all figures are exact.")
    failed_analyses = serializers.IntegerField()
    pending_jobs = serializers.IntegerField(
        help_text="Once this and `pending_runs` are 0, every answer is up to date."
    )
    failed_jobs = serializers.IntegerField(help_text="Pending jobs that failed and await a retry.")


class SuggestionSerializer(serializers.Serializer):
    step = serializers.IntegerField()
    cause = text_or_null()
    reason = serializers.CharField()


class OpinionSerializer(serializers.Serializer):
    """What the judge said. It is never the run's outcome."""

    outcome = serializers.ChoiceField(Opinion.Outcome.choices, source="said.outcome")
    origin_step = _integer_or_null(source="step")
    cause = text_or_null(source="said.cause.key")
    reason = serializers.CharField(source="said.reason")
    quote = serializers.CharField(source="said.quote", help_text="From the origin step.")
    model = serializers.CharField(source="said.model")
    prompt_version = serializers.IntegerField(source="said.prompt_version")
    shortened = serializers.CharField(source="said.shortened", help_text="What it was not shown.")
    outdated = serializers.BooleanField(source="is_outdated", help_text="The run has gained steps.")
    created_at = serializers.DateTimeField(source="said.created_at")


class FindingSerializer(serializers.Serializer):
    kind = _choice(FindingKind)
    step = _integer_or_null()
    message = serializers.CharField()
    steps = serializers.ListField(child=serializers.IntegerField(), help_text="Its evidence.")
    wasted_tokens = _integer_or_null()
    overruled = serializers.BooleanField()


class StepSerializer(serializers.Serializer):
    number = serializers.IntegerField()
    kind = _choice(StepKind)
    agent = text_or_null()
    target_agent = text_or_null(help_text="Of a handoff.")
    trace_id = serializers.CharField()
    span_id = serializers.CharField()
    text = text_or_null(help_text="What was said; for a handoff, the brief.")
    reasoning = text_or_null()
    tool = text_or_null()
    role = _choice(ToolRole, allow_null=True)
    arguments = serializers.JSONField(allow_null=True, help_text="Parsed where it is JSON.")
    result = text_or_null(help_text="As sent; JSON text for a structured value.")
    status = _choice(StepStatus)
    failure = _choice(ToolFailure, allow_null=True)
    error = text_or_null()
    choice = _choice(Choice, allow_null=True, help_text="Null where it was not judged.")
    choice_reason = text_or_null()
    arguments_match = serializers.BooleanField(allow_null=True)
    loop_start = _integer_or_null()
    intervention = serializers.BooleanField()
    paused = serializers.BooleanField()
    denial = text_or_null(
        help_text="If permission for the call was denied: what the agent was told."
    )
    proposed_arguments = serializers.JSONField(
        allow_null=True, help_text="The model's arguments, if they were changed before the call."
    )
    incomplete = serializers.BooleanField(help_text="The sender's limits cut its content.")
    impossible_times = serializers.BooleanField()
    model = text_or_null()
    input_tokens = _integer_or_null()
    output_tokens = _integer_or_null()
    cost = serializers.FloatField(allow_null=True)
    duration_ms = serializers.FloatField(allow_null=True)
    source_index = _integer_or_null(help_text="Imported runs: the place of its message, from 0.")


class RunSerializer(serializers.Serializer):
    trace_id = serializers.CharField()
    trace_ids = serializers.ListField(child=serializers.CharField())
    task_type = serializers.CharField()
    task_id = text_or_null()
    trial = _integer_or_null()
    variant = text_or_null()
    complexity = serializers.CharField()
    environment = text_or_null()
    model = text_or_null()
    started_at = serializers.DateTimeField(allow_null=True)
    duration_ms = serializers.FloatField(allow_null=True)
    outcome = _choice(Outcome)
    outcome_basis = _choice(OutcomeBasis, allow_null=True)
    ending = serializers.CharField(help_text="Such as finished, running, partial or limit.")
    claim = _choice(Claim, allow_null=True)
    stop = _choice(Stop)
    stop_reason = serializers.CharField()
    has_loop = serializers.BooleanField(allow_null=True)
    span_count = serializers.IntegerField()
    spans_left_out = serializers.IntegerField(help_text="Stored, but past the limit for one run.")
    step_count = serializers.IntegerField()
    tool_calls = serializers.IntegerField()
    llm_calls = serializers.IntegerField()
    input_tokens = _integer_or_null()
    output_tokens = _integer_or_null()
    cost = serializers.FloatField(allow_null=True, help_text="US dollars.")
    request = text_or_null(
        help_text="In a list, this and the final answer end at 10,000 characters."
    )
    final_answer = text_or_null()
    source = serializers.JSONField(allow_null=True)  # type: ignore[assignment]
    scores = serializers.DictField(child=serializers.FloatField(), help_text="The latest of each.")
    risk = serializers.FloatField(help_text="From 0 to 1. It never uses the run's own outcome.")
    risk_reasons = serializers.ListField(child=serializers.CharField())
    issues = serializers.ListField(child=serializers.IntegerField(), help_text="Their ids.")
    opinion = OpinionSerializer(allow_null=True)
    findings = FindingSerializer(many=True)
    suggestions = SuggestionSerializer(many=True)
    reviews = ReviewSerializer(many=True)


class RunWithStepsSerializer(RunSerializer):
    steps = StepSerializer(many=True)


class LabelsSerializer(serializers.Serializer):
    """Null removes a label that was set here, so that the spans decide it again."""

    task_type = text_or_null(required=False, max_length=LABEL_LENGTH)
    task_id = text_or_null(required=False, max_length=LABEL_LENGTH)
    trial = _integer_or_null(required=False, min_value=0, max_value=_INT_MAX)
    variant = text_or_null(required=False, max_length=LABEL_LENGTH)
    complexity = text_or_null(required=False, max_length=LABEL_LENGTH)

    def validate(self, labels: dict[str, Any]) -> dict[str, Any]:
        if unknown := sorted(set(self.initial_data) - set(self.fields)):
            known = ", ".join(self.fields)
            raise serializers.ValidationError(f"{unknown[0]!r} is no label. These are: {known}.")
        return labels


class _OutcomeField(serializers.ChoiceField):
    """Takes the same spellings as `task.outcome`."""

    def to_internal_value(self, data: Any) -> Any:
        return super().to_internal_value(outcome_in(data) or data)


class OutcomeSerializer(serializers.Serializer):
    outcome = _OutcomeField(choices(Outcome), help_text="`unknown` takes an earlier one back.")


class ScoreSerializer(serializers.Serializer):
    name = serializers.CharField(max_length=LABEL_LENGTH)
    value = serializers.FloatField()
    source = serializers.CharField(default="", allow_blank=True, max_length=LABEL_LENGTH)  # type: ignore[assignment]
    comment = AnyTextField(default="", allow_blank=True, max_length=10_000)
    created_at = serializers.DateTimeField(read_only=True, allow_null=True)

    def validate_value(self, value: float) -> float:
        if not math.isfinite(value):
            raise serializers.ValidationError("A score is a finite number.")
        return value
