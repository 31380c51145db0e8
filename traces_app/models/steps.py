"""The steps and findings of a run. Like the run, they are replaced by each analysis."""

from django.contrib.postgres.fields import ArrayField
from django.db import models
from django.db.models import Q

from traces_app.models.runs import Run
from traces_app.vocabulary import (
    Choice,
    FindingKind,
    Response,
    StepKind,
    StepStatus,
    ToolFailure,
    ToolRole,
    choices,
)

__all__ = ["Finding", "Step"]


class Step(models.Model):
    pk = models.CompositePrimaryKey("run", "number")
    # Checking a constraint would cost as much as the insert. Writers hold their traces' locks.
    run = models.ForeignKey(
        Run, models.CASCADE, related_name="steps", db_index=False, db_constraint=False
    )
    number = models.IntegerField()
    kind = models.TextField(choices=choices(StepKind))
    status = models.TextField(choices=choices(StepStatus), default=StepStatus.OK.value)
    tool = models.TextField(null=True)  # for a shell, with its program
    role = models.TextField(choices=choices(ToolRole), null=True)
    failure = models.TextField(choices=choices(ToolFailure), null=True)
    choice = models.TextField(choices=choices(Choice), null=True)
    arguments_match = models.BooleanField(null=True)
    taken_for = models.TextField(null=True)
    # On the failed call that starts a recovery episode; `recovered` is null on all others.
    response = models.TextField(choices=choices(Response), null=True)
    recovered = models.BooleanField(null=True)
    loop_start = models.IntegerField(null=True)
    call_key = models.BigIntegerField(default=0)

    agent = models.TextField(null=True)
    target_agent = models.TextField(null=True)
    depth = models.IntegerField(default=0)
    turn = models.IntegerField(null=True)
    intervention = models.BooleanField(default=False)
    paused = models.BooleanField(default=False)
    incomplete = models.BooleanField(default=False)
    duration_ms = models.FloatField(null=True)
    source_index = models.IntegerField(null=True)

    # The spans that hold its full text. Forms identify the step by the first one.
    anchors = ArrayField(models.TextField(), default=list)
    choice_reason = models.TextField(null=True)  # the commonest is left out, to save space
    error = models.TextField(null=True)
    # Previews, cut at PREVIEW_LENGTH. Arguments read `id=7, reason="late"`.
    arguments = models.TextField(null=True)
    result = models.TextField(null=True)
    text = models.TextField(null=True)

    class Meta:
        ordering = ["run_id", "number"]
        indexes = [
            # These serve the `step` filter. The first is a fraction of the table's size.
            models.Index(
                fields=["tool", "agent", "kind", "status", "choice", "run"], name="step_outline"
            ),
            models.Index(
                fields=["run"],
                include=["kind", "tool", "failure", "error", "response", "recovered"],
                condition=Q(failure__isnull=False),
                name="step_failed",
            ),
            models.Index(fields=["run"], condition=Q(kind="handoff"), name="step_handoff"),
            models.Index(
                fields=["run"],
                include=["tool", "taken_for"],
                condition=Q(choice="wrong"),
                name="step_wrong",
            ),
        ]


class Finding(models.Model):
    run = models.ForeignKey(Run, models.CASCADE, related_name="findings")
    kind = models.TextField(choices=choices(FindingKind))
    step = models.IntegerField(null=True)
    tool = models.TextField(null=True)
    message = models.TextField()
    steps = ArrayField(models.IntegerField(), default=list)
    wasted_tokens = models.BigIntegerField(null=True)
    overruled = models.BooleanField(default=False)
    worked_round = models.BooleanField(db_default=False)  # the agent got past it
    check_name = models.TextField(null=True)  # of the check that was broken

    class Meta:
        ordering = ["run_id", "step", "id"]
        indexes = [
            models.Index(
                fields=["check_name"],
                include=["run", "overruled"],
                condition=Q(check_name__isnull=False),
                name="finding_check",
            )
        ]
