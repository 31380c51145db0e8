"""Runs: narrow rows that the analysis derives and can always rebuild.

Each analysis replaces them, so what a person enters refers to a trace, never to these rows.
"""

from typing import Any

from django.contrib.postgres.fields import ArrayField
from django.contrib.postgres.indexes import GinIndex
from django.contrib.postgres.search import SearchVectorField
from django.db import models
from django.db.models import Expression, F, Func, Q
from django.db.models.functions import Coalesce

from traces_app.models.projects import Project
from traces_app.models.traces import Trace
from traces_app.vocabulary import (
    Claim,
    Outcome,
    OutcomeBasis,
    Stop,
    choices,
)

__all__ = ["Run", "RunDetail"]

CORRECTED_BY_REVIEWS = (
    *("outcome", "outcome_basis", "stop", "has_loop", "choices_right", "choices_judged"),
    *("arguments_right", "arguments_judged", "calls_worked", "calls_judged", "silent_failures"),
    *("episodes", "episodes_recovered"),
)
STRIP_LENGTH = 60
STRIP_LETTERS = {
    "user": "u",
    "message": "m",
    "loop": "l",
    "ok": "o",
    "error": "x",
    "empty": "e",
    "unknown": "?",
}


# A success with no steps was not recorded in full: it is left out of step efficiency.
MEASURED_SUCCESS = Q(outcome=Outcome.SUCCESS.value, agent_steps__gt=0)
TASK_OR_RUN_KEY = Coalesce("task_key", "first_trace", output_field=models.BigIntegerField())

# The columns that the run list can be sorted by, and what it counts while it reads them.
SORT_KEYS: dict[str, Expression | F] = {
    "time": F("occurred_at"),
    "task": F("task_type"),
    "outcome": F("outcome"),
    "steps": F("step_count"),
    "duration": Coalesce("duration_ms", -1.0),  # never null, so that keys can be compared
    "cost": Coalesce("cost", -1.0),
    "risk": F("risk"),
}
_COUNTED_IN_LISTS = ["reviewed", "suspect", "outcome", "ending"]
_ALSO_INCLUDED = {
    # The index for the default order also covers the filters that compare a run with its task.
    "time": ["task_key", "agent_steps", "min_steps", "task_type", "variant", "stated_complexity"],
    "duration": ["duration_ms"],
    "cost": ["cost"],
}


def hashed(text: Any, seed: Any) -> Func:
    return Func(text, seed, function="hashtextextended", output_field=models.BigIntegerField())


class Run(models.Model):
    """What lists and figures read. Whatever only the run page needs is in `RunDetail`."""

    first_trace = models.OneToOneField(Trace, models.CASCADE, primary_key=True, related_name="+")
    project = models.ForeignKey(Project, models.CASCADE, related_name="runs", db_index=False)
    occurred_at = models.DateTimeField()  # its start, or its arrival if it has no times
    agent_steps = models.IntegerField(default=0)
    step_count = models.IntegerField(default=0)  # including the user's turns

    # `traces_app.entries.reviews` copies this, `cause` and `origin_step` from the deciding review.
    reviewed = models.BooleanField(default=False)
    sampled = models.BooleanField(default=False)  # drawn at random for review or grading
    suspect = models.BooleanField(default=False)  # no outcome, but a finding or a complaint
    outcome = models.TextField(choices=choices(Outcome), default=Outcome.UNKNOWN.value)
    ending = models.TextField(default="finished")
    task_type = models.TextField()
    task_id = models.TextField(null=True)
    # One number for a task, null without a task id: it sorts and joins much faster than the names.
    task_key = models.GeneratedField(
        expression=hashed("task_id", hashed("task_type", 0)),
        output_field=models.BigIntegerField(null=True),
        db_persist=True,
        null=True,
    )
    variant = models.TextField(null=True)
    trial = models.IntegerField(null=True)  # as stated; see `traces_app.filtering.across_runs`
    stated_complexity = models.TextField(null=True)
    min_steps = models.IntegerField(null=True)  # as stated by the run or its task type
    cause = models.ForeignKey("Cause", models.SET_NULL, null=True, related_name="runs")
    origin_step = models.IntegerField(null=True)
    outcome_basis = models.TextField(choices=choices(OutcomeBasis), null=True)
    environment = models.TextField(null=True)
    model = models.TextField(null=True)

    # What the figures add up.
    stop = models.TextField(choices=choices(Stop), default=Stop.UNKNOWN.value)
    has_reference = models.BooleanField(default=False)
    has_loop = models.BooleanField(null=True)
    has_times = models.BooleanField(default=True)
    escalated = models.BooleanField(default=False)
    claimed_over_failure = models.BooleanField(default=False)
    tool_calls = models.IntegerField(default=0)
    calls_judged = models.IntegerField(default=0)
    calls_worked = models.IntegerField(default=0)
    silent_failures = models.IntegerField(default=0)
    choices_judged = models.IntegerField(default=0)
    choices_right = models.IntegerField(default=0)
    arguments_judged = models.IntegerField(default=0)
    arguments_right = models.IntegerField(default=0)
    missed_actions = models.IntegerField(default=0)
    episodes = models.IntegerField(default=0)
    episodes_recovered = models.IntegerField(default=0)
    wasted_on_loops = models.IntegerField(default=0)
    wasted_on_failures = models.IntegerField(default=0)
    wasted_on_repeats = models.IntegerField(default=0)
    agents = ArrayField(models.TextField(), default=list)

    interventions = models.IntegerField(default=0)
    first_intervention = models.IntegerField(null=True)  # agent steps taken before it
    input_tokens = models.BigIntegerField(null=True)
    output_tokens = models.BigIntegerField(null=True)
    cost = models.FloatField(null=True)
    duration_ms = models.FloatField(null=True)
    trace_id = models.CharField(max_length=32, db_collation="C")  # of its first trace

    tools_offered = models.IntegerField(null=True)
    tools = ArrayField(models.TextField(), default=list)
    empty_tools = ArrayField(models.TextField(), default=list)  # those that returned nothing
    finding_kinds = ArrayField(models.TextField(), default=list)  # without the overruled
    scores = models.JSONField(null=True)  # the latest value of each name

    span_count = models.IntegerField(default=0)
    llm_calls = models.IntegerField(default=0)
    has_complaint = models.BooleanField(default=False)
    claim = models.TextField(choices=choices(Claim), null=True)
    request = models.TextField(default="")  # its first words
    strip = models.TextField(default="")  # a letter for each of the first steps: STRIP_LETTERS

    # These see the run as it would be with no outcome, review or grade score.
    suspect_if_ungraded = models.BooleanField(default=False)
    risk = models.FloatField(default=0)
    risk_basis = models.BigIntegerField(default=0)  # see `metrics_app.risk.scoring.Scorer.basis`
    signals = ArrayField(models.TextField(), default=list)  # see `traces_app.filtering.signals`

    # If a review corrected the run: the values that `CORRECTED_BY_REVIEWS` would have without it.
    before_review = models.JSONField(null=True)

    # It has a request, but neither a stated task type nor an accepted one that fits.
    needs_task_type = models.BooleanField(default=False)

    # The risk that it would have without the judge's opinion. Null if it has no opinion.
    risk_before_opinion = models.FloatField(null=True)

    class Meta:
        ordering = ["-occurred_at", "-first_trace_id"]
        indexes = [
            *(
                models.Index(
                    *("project", key, "first_trace"),
                    include=[*_COUNTED_IN_LISTS, *_ALSO_INCLUDED.get(name, [])],
                    name=f"run_by_{name}",
                )
                for name, key in SORT_KEYS.items()
            ),
            models.Index(
                fields=["project", "task_type", "task_id"],
                # With a fourth label, an entry could exceed PostgreSQL's size limit for an index.
                include=["task_key", "agent_steps", "outcome", "variant", "occurred_at"],
                name="run_task",
            ),
            models.Index(fields=["project"], condition=Q(reviewed=True), name="run_reviewed"),
            models.Index(
                fields=["project", "first_trace"],
                condition=Q(needs_task_type=True),
                name="run_needs_task_type",
            ),
        ]

    def __str__(self) -> str:
        return self.trace_id


class RunDetail(models.Model):
    run = models.OneToOneField(Run, models.CASCADE, primary_key=True, related_name="detail")
    trace_ids = ArrayField(models.CharField(max_length=32))
    request = models.TextField(null=True)  # this and the answer are cut at LONG_PREVIEW_LENGTH
    opening = ArrayField(
        models.TextField(), null=True
    )  # the first user turns, if no type is stated
    final_answer = models.TextField(null=True)
    ending_detail = models.TextField(null=True)
    claim_reason = models.TextField(default="")
    stop_reason = models.TextField(default="")
    spans_left_out = models.IntegerField(default=0)
    source = models.JSONField(null=True)
    # [{"name", "arguments": JSON text, "step", "differences": [{"path", "expected", "actual"}]}]
    reference = models.JSONField(null=True)
    leads = models.JSONField(default=list)  # [{"step", "rule", "cause", "reason", "weight"}]
    scores = models.JSONField(default=list)  # those that came with the spans
    risk_inputs = models.JSONField(default=dict)  # see `metrics_app.risk.inputs`
    words = SearchVectorField(null=True)  # see `traces_app.filtering.search`

    class Meta:
        # A migration limits its list of pending words, which every search has to read, to 512 kB.
        indexes = [GinIndex(fields=["words"], name="run_words")]
