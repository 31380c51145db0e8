"""What a model judge said about runs, and what that cost. See `metrics_app.judge`.

Like reviews, these rows refer to traces and anchors, so that they outlive each analysis.
Their trace is the first of its run, so `trace_id` equals the run's primary key.
"""

from django.contrib.postgres.fields import ArrayField
from django.db import models
from django.utils import timezone

from traces_app.models.projects import Project
from traces_app.models.reviews import Cause
from traces_app.models.traces import Trace

__all__ = ["Answer", "JudgeFailure", "JudgeRequest", "JudgeSettings", "JudgeSpending", "Opinion"]


class JudgeReply(models.Model):
    """What is kept with every reply that passed validation."""

    reason = models.TextField(default="")
    quote = models.TextField(default="")  # found in the step that the reply names, or else empty
    step_count = models.IntegerField()  # of the run when it was read
    shortened = models.TextField(default="")  # what was left out of a long run, as a sentence
    model = models.TextField()
    prompt_version = models.IntegerField()
    input_tokens = models.IntegerField(default=0)
    output_tokens = models.IntegerField(default=0)
    created_at = models.DateTimeField(default=timezone.now)

    class Meta:
        abstract = True


class Opinion(JudgeReply):
    """The judge's latest view of how a run ended. It is never the run's outcome."""

    class Outcome(models.TextChoices):
        SUCCESS = "success"
        FAILURE = "failure"
        UNSURE = "unsure"

    trace = models.OneToOneField(Trace, models.CASCADE, primary_key=True, related_name="opinion")
    outcome = models.TextField(choices=Outcome.choices)
    origin_anchor = models.TextField(null=True)
    cause = models.ForeignKey(Cause, models.SET_NULL, null=True, related_name="opinions")
    # The trace ids of the reviewed runs that the prompt showed as examples.
    examples = ArrayField(models.CharField(max_length=32), default=list)


class Answer(JudgeReply):
    """The judge's latest answer to a yes-or-no question about a run."""

    class Value(models.TextChoices):
        YES = "yes"
        NO = "no"
        UNSURE = "unsure"

    trace = models.ForeignKey(Trace, models.CASCADE, related_name="answers", db_index=False)
    question = models.CharField(max_length=500)
    value = models.TextField(choices=Value.choices)
    anchor = models.TextField(null=True)  # of the step that is its evidence

    class Meta:
        constraints = [
            models.UniqueConstraint(fields=["trace", "question"], name="one_answer_each")
        ]


class JudgeFailure(models.Model):
    """The latest attempt gave no usable reply. A later reply deletes this row."""

    class Kind(models.TextChoices):
        UNREACHABLE = "unreachable"
        TIMEOUT = "timeout"
        RATE_LIMIT = "rate_limit"
        SERVER_ERROR = "server_error"
        REJECTED = "rejected"
        REFUSAL = "refusal"
        BAD_REPLY = "bad_reply"
        PROMPT_TOO_LONG = "prompt_too_long"
        NO_CONTENT = "no_content"

    trace = models.ForeignKey(Trace, models.CASCADE, related_name="judge_failures", db_index=False)
    question = models.CharField(max_length=500, default="")  # empty for an opinion
    kind = models.TextField(choices=Kind.choices)
    message = models.TextField()
    attempts = models.IntegerField(default=1)
    step_count = models.IntegerField()  # of the run when it was read
    failed_at = models.DateTimeField(default=timezone.now)

    class Meta:
        constraints = [
            models.UniqueConstraint(fields=["trace", "question"], name="one_judge_failure_each")
        ]


class JudgeRequest(models.Model):
    """Someone asked for an opinion or an answer, and the judge has not been asked yet."""

    trace = models.ForeignKey(Trace, models.CASCADE, related_name="judge_requests", db_index=False)
    question = models.CharField(max_length=500, default="")  # empty for an opinion

    class Meta:
        constraints = [
            models.UniqueConstraint(fields=["trace", "question"], name="one_judge_request_each")
        ]


class JudgeSettings(models.Model):
    """They are kept apart from `Project.settings_json`, so a change starts no re-analysis."""

    class Runs(models.TextChoices):
        ON_REQUEST = "on_request"
        RANDOM = "random"
        RISKIEST = "riskiest"

    project = models.OneToOneField(Project, models.CASCADE, primary_key=True, related_name="+")
    # A digest of the address that an admin agreed to send runs to. Empty while the judge is off.
    approved_address = models.TextField(default="")
    turned_on_at = models.DateTimeField(null=True)

    runs = models.TextField(choices=Runs.choices, default=Runs.ON_REQUEST)
    percent = models.PositiveSmallIntegerField(default=10)  # of the runs, if random or riskiest
    daily_runs = models.PositiveIntegerField(default=100)
    daily_tokens = models.PositiveBigIntegerField(default=1_000_000)
    success_criteria = models.JSONField(default=dict)  # by task type; "" is for all task types


class JudgeSpending(models.Model):
    """One project's use of the judge on one UTC day."""

    project = models.ForeignKey(
        Project, models.CASCADE, related_name="judge_spending", db_index=False
    )
    day = models.DateField()
    runs = models.IntegerField(default=0)
    input_tokens = models.BigIntegerField(default=0)
    output_tokens = models.BigIntegerField(default=0)
    limit_reached = models.BooleanField(default=False)  # a request was held back

    class Meta:
        constraints = [
            models.UniqueConstraint(fields=["project", "day"], name="one_spending_a_day")
        ]
