"""The runs that each figure is based on, so that the figure can link to exactly those."""

from django.db.models import Count, F, FloatField, Func, Q, TextField, Value
from django.db.models.functions import Cast

from traces_app.filtering.across_runs import (
    TRIALS_KEY,
    Range,
    Rows,
    Runs,
    among,
    has_minimum,
    within,
)
from traces_app.models import Draw, Project, Purpose
from traces_app.vocabulary import RIGHT_STOPS, Outcome, OutcomeBasis, Stop

JUDGED = ~Q(outcome=Outcome.UNKNOWN)
HAS_GRADE = JUDGED & ~Q(outcome_basis=OutcomeBasis.INFERRED)  # someone stated its outcome
FAILED_OR_SUSPECT = Q(outcome=Outcome.FAILURE) | Q(suspect=True)
HAS_TOOL_FAILURE = Q(calls_worked__lt=F("calls_judged"))
MULTI_AGENT = Q(agents__len__gt=1)
GRADE_BASES = (OutcomeBasis.REVIEWER, OutcomeBasis.API)  # how a drawn run gets its grade
GRADED_BY_HAND = Q(JUDGED, outcome_basis__in=GRADE_BASES)
GRADED_AT_RANDOM = Q(
    Q(GRADED_BY_HAND, sampled=True),
    among(F("pk"), Draw.objects.filter(purpose=Purpose.GRADE).values("trace__run")),
)

TRIAL_COUNTS = {
    "trials": Count("*"),
    "successes": Count("outcome", filter=Q(outcome=Outcome.SUCCESS)),
}

_COUNTED_IN = {
    "success": JUDGED,
    "action_selection": Q(has_reference=True, choices_judged__gt=0),
    "action_upper_bound": Q(has_reference=False, choices_judged__gt=0),
    "argument_accuracy": Q(arguments_judged__gt=0),
    "tool_success": Q(calls_judged__gt=0),
    "loop_rate": Q(has_loop__isnull=False),
    "stop_correctness": ~Q(stop=Stop.UNKNOWN),
    "recovery": Q(episodes__gt=0),
    "suspect_rate": Q(),
}
COUNTED_METRICS = [*_COUNTED_IN, "step_efficiency"]

FELL_SHORT = {
    "success": Q(outcome=Outcome.FAILURE),
    "action_selection": Q(has_reference=True, choices_right__lt=F("choices_judged")),
    "action_upper_bound": Q(has_reference=False, choices_right__lt=F("choices_judged")),
    "argument_accuracy": Q(arguments_right__lt=F("arguments_judged")),
    "missed_actions": Q(missed_actions__gt=0),
    "tool_success": HAS_TOOL_FAILURE,
    "silent_failures": Q(silent_failures__gt=0),
    "loop_rate": Q(has_loop=True),
    "stop_correctness": ~Q(stop__in=[Stop.UNKNOWN, *sorted(RIGHT_STOPS)]),
    "recovery": Q(episodes_recovered__lt=F("episodes")),
    "suspect_rate": Q(suspect_if_ungraded=True),
}

UNKNOWN_IN = {
    "success": ~JUDGED,
    "tool_success": Q(calls_judged__lt=F("tool_calls")),
    "loop_rate": Q(has_loop=None),
    "stop_correctness": Q(stop=Stop.UNKNOWN),
}

WASTE = {kind: Q(**{f"wasted_on_{kind}__gt": 0}) for kind in ("loops", "failures", "repeats")}


def score_named(name: str) -> Cast:
    """Avoids Django's key transform, which would read a name such as "1" as a list index."""
    text = Func("scores", Value(name), function="jsonb_extract_path_text", output_field=TextField())
    return Cast(text, FloatField())


def counted_in(project: Project, metric: str) -> Q:
    return has_minimum(project) if metric == "step_efficiency" else _COUNTED_IN[metric]


def by_task_and_variant(runs: Runs, *names: str) -> Rows:
    """A row for each task under each variant, with its judged `trials` and its `successes`.

    A row has its `trials_key`, or else the columns that are given to tell tasks apart.
    """
    judged = runs.filter(JUDGED, task_id__isnull=False).order_by()
    tasks = judged.values(*names) if names else judged.values(trials_key=TRIALS_KEY)
    return tasks.annotate(**TRIAL_COUNTS)


def flaky_tasks(runs: Runs, *names: str) -> Rows:
    return by_task_and_variant(runs, *names).filter(successes__gt=0, successes__lt=F("trials"))


def is_flaky(runs: Runs) -> Q:
    return JUDGED & among(TRIALS_KEY, flaky_tasks(runs).values("trials_key"))


def has_trials(runs: Runs, span: Range) -> Q:
    tasks = by_task_and_variant(runs).filter(within("trials", span))
    return JUDGED & among(TRIALS_KEY, tasks.values("trials_key"))
