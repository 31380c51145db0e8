"""Causes, notes, disagreements and similar runs as the API gives and takes them."""

from typing import Any

from rest_framework import serializers

from review_app.causes.editing import DESCRIPTION_LENGTH, NAME_LENGTH
from review_app.causes.similar import MAX_BATCH_SIZE
from review_app.reviews.serializers import AnyTextField
from traces_app.text import LABEL_LENGTH
from traces_app.vocabulary import CauseGroup, choices


class CauseChangeSerializer(serializers.Serializer[Any]):
    name = AnyTextField(max_length=NAME_LENGTH)
    group = serializers.ChoiceField(choices(CauseGroup))
    description = AnyTextField(max_length=DESCRIPTION_LENGTH, allow_blank=True, required=False)
    archived = serializers.BooleanField(required=False, help_text="False restores it.")


class CauseSerializer(CauseChangeSerializer):
    key = serializers.RegexField(
        r"^[A-Za-z0-9_-]+$",
        max_length=64,
        required=False,
        help_text="Made from the name unless given. It never changes.",
    )
    archived = serializers.BooleanField(read_only=True)
    merged_into = serializers.CharField(source="merged_into.key", read_only=True, allow_null=True)
    runs = serializers.IntegerField(source="run_count", read_only=True)


class MergeSerializer(serializers.Serializer[Any]):
    into = AnyTextField(max_length=64, help_text="The key of the cause that takes the reviews.")


class NoteSerializer(serializers.Serializer[Any]):
    trace_id = serializers.CharField(source="run.trace_id")
    task_type = serializers.CharField(source="run.task_type")
    reviewer = serializers.CharField(source="review.reviewer")
    origin_step = serializers.IntegerField(source="origin.number", allow_null=True)
    cause = serializers.CharField(source="review.cause.key", allow_null=True)
    note = serializers.CharField(source="review.note")
    outcome = serializers.CharField(source="review.outcome", allow_null=True)
    in_bulk = serializers.BooleanField(source="review.in_bulk")
    is_final = serializers.BooleanField(source="review.is_final")
    created_at = serializers.DateTimeField(source="review.created_at")


class NotesQuerySerializer(serializers.Serializer[Any]):
    unsorted = serializers.BooleanField(default=False, help_text="Only those with no cause yet.")


class SortSerializer(serializers.Serializer[Any]):
    reviewer = AnyTextField(max_length=LABEL_LENGTH, help_text="Whose review it is.")
    cause = AnyTextField(max_length=64)


class FinalSerializer(serializers.Serializer[Any]):
    reviewer = AnyTextField(
        max_length=LABEL_LENGTH, allow_null=True, help_text="Whose review counts. Null reopens."
    )


class DisagreementSerializer(serializers.Serializer[Any]):
    trace_id = serializers.CharField(source="run.trace_id")
    settled = serializers.BooleanField(source="is_settled")
    counts = serializers.CharField(
        source="deciding.reviewer", allow_null=True, help_text="Whose review the figures use."
    )
    reviews = NoteSerializer(many=True)


class AlikeQuerySerializer(serializers.Serializer[Any]):
    issue = serializers.IntegerField(
        required=False,
        help_text="The runs of this issue. Without it, the runs with the same signature.",
    )


class MatchSerializer(serializers.Serializer[Any]):
    trace_id = serializers.CharField(source="run.trace_id")
    request = serializers.CharField(source="run.request")
    origin_step = serializers.IntegerField(source="step.number", allow_null=True)
    fits = serializers.BooleanField(help_text="False if it has no step like the reviewed origin.")


class TraceIdsSerializer(serializers.Serializer[Any]):
    trace_ids = serializers.ListField(
        child=serializers.RegexField("^[0-9a-f]{32}$"), min_length=1, max_length=MAX_BATCH_SIZE
    )


class DoneSerializer(serializers.Serializer[Any]):
    done = serializers.ListField(child=serializers.CharField(), help_text="Trace ids.")
    left_alone = serializers.ListField(child=serializers.CharField())
