"""Values that depend on other runs, such as a task's median length.

They are computed at query time over the whole project, so they depend neither on the order in
which runs arrived nor on the filters in use.
"""

from collections.abc import Mapping
from enum import StrEnum
from typing import Any

from django.db.models import (
    Aggregate,
    BooleanField,
    Case,
    Count,
    F,
    Func,
    IntegerField,
    JSONField,
    Min,
    OuterRef,
    Q,
    QuerySet,
    Subquery,
    TextField,
    Value,
    When,
)
from django.db.models.functions import Cast, Coalesce
from django.db.models.lookups import GreaterThanOrEqual, In
from django.db.models.sql.constants import LOUTER
from django_cte import CTE, with_cte

from traces_app.models import Project, Run
from traces_app.models.runs import MEASURED_SUCCESS, hashed

Runs = QuerySet[Run, Any]
Rows = QuerySet[Any, Any]  # with columns that the model does not have
Range = tuple[int, int | None]  # both ends included; None has no end

# Bands double, so that they suit short and long agents alike.
COMPLEXITY_BANDS: dict[str, Range] = {
    "0-3 steps": (0, 3),
    "4-7 steps": (4, 7),
    "8-15 steps": (8, 15),
    "16-31 steps": (16, 31),
    "32-63 steps": (32, 63),
    "64+ steps": (64, None),
}

_MIN_SUCCESSES_PER_TASK = 2
MIN_SUCCESSES_PER_TYPE = 10
TYPE_MINIMUM_PERCENTILE = 0.1
_FEW_RUNS = 2000  # their tasks are quicker to look up by name than to find among all runs
_RARELY_EMPTY_SHARE = 0.1
_RARELY_EMPTY_RUNS = 20
_LATEST_RUNS = 5000  # the sample in which rarely empty tools are found


class MinimumBasis(StrEnum):
    """Where a run's minimum number of steps comes from, in order of preference."""

    STATED = "stated"
    TASK = "task"
    TASK_TYPE = "task_type"


class Percentile(Aggregate):
    function = "PERCENTILE_DISC"
    template = "%(function)s(%(share)s) WITHIN GROUP (ORDER BY %(expressions)s)"


_NO_VARIANT = Value("", output_field=TextField())
TRIALS_KEY = hashed(Coalesce("variant", _NO_VARIANT), "task_key")  # a task under one variant
HAS_TASK = Q(task_id__isnull=False)


def _band_of(steps: str) -> Case:
    *bounded, longest = COMPLEXITY_BANDS
    whens = (When(**{f"{steps}__lte": COMPLEXITY_BANDS[n][1]}, then=Value(n)) for n in bounded)
    return Case(*whens, default=Value(longest), output_field=TextField())


# Null for a run with a task id, whose complexity depends on the other runs of its task.
OWN_COMPLEXITY = Case(When(~HAS_TASK, then=Coalesce("stated_complexity", _band_of("agent_steps"))))


def reads_complexity(expressions: Mapping[str, Any]) -> bool:
    return "complexity" in Q(*expressions.values()).referenced_base_fields


def among(key: Any, keys: QuerySet[Any]) -> Q:
    """`key IN keys`, never null, written so that PostgreSQL answers it from one hash table.

    A plain `__in` becomes a join, which takes quadratic time until autovacuum has seen an import:
    1.5 s of CPU or more on 2,000 fresh runs, against 0.03 s.

    The keys must fit twice `work_mem`, which at 32 MB is two million of them.
    """
    is_in: Any = In(key, keys.query)
    return Q(Func(is_in, template="(%(expressions)s) IS TRUE", output_field=BooleanField()))


def within(column: str, span: Range) -> Q:
    low, high = span
    return Q(**{f"{column}__gte": low}) if high is None else Q(**{f"{column}__range": span})


def with_their_tasks(runs: Runs, peers: Runs) -> Rows:
    """Adds `usual_steps`, `complexity` and `fewest_of_task` to many runs, by one join.

    `peers` holds all runs of their tasks. PostgreSQL works out only the columns that are read.
    """
    tasks = CTE(
        _by_task(peers).annotate(
            median=Percentile("agent_steps", share=0.5),
            fewest=Min("agent_steps", filter=MEASURED_SUCCESS),
            successes=Count("agent_steps", filter=MEASURED_SUCCESS),
        ),
        "tasks",
    )
    joined = tasks.join(runs, task_key=tasks.col.task_key, _join_type=LOUTER)
    has_a_minimum: Any = GreaterThanOrEqual(tasks.col.successes, _MIN_SUCCESSES_PER_TASK)
    return _with_band(with_cte(tasks, select=joined), tasks.col.median).alias(
        fewest_of_task=Case(When(has_a_minimum, then=tasks.col.fewest))
    )


def of_the_same_tasks(runs: Runs) -> Q:
    """Keeps every run of these runs' tasks, and may keep others."""
    tasks = list(runs.order_by().values_list("task_type", "task_id")[: _FEW_RUNS + 1])
    if len(tasks) > _FEW_RUNS:
        return among(F("task_key"), runs.order_by().values("task_key"))
    return Q(task_type__in={task[0] for task in tasks}, task_id__in={task[1] for task in tasks})


def with_complexity(runs: Runs) -> Runs:
    """Adds `usual_steps` and `complexity` to one run or a page of them, by a look-up for each."""
    median = Func(
        "agent_steps",
        template="PERCENTILE_DISC(0.5) WITHIN GROUP (ORDER BY %(expressions)s)",
        output_field=IntegerField(),
    )
    return _with_band(runs, Subquery(_runs_of_the_same_task().values(median=median)))


def usual_steps_within(project: Project, span: Range) -> Q:
    """Runs whose task has its median length in this range. Counting avoids a sort."""
    low, high = span
    tasks = _by_task(project.runs.all()).alias(
        trials=Count("*"), shorter=Count("agent_steps", filter=Q(agent_steps__lt=low))
    )
    tasks = tasks.filter(trials__gt=F("shorter") * 2)
    if high is not None:
        tasks = tasks.alias(no_longer=Count("agent_steps", filter=Q(agent_steps__lte=high)))
        tasks = tasks.filter(trials__lte=F("no_longer") * 2)
    return Q(within("agent_steps", span), task_key=None) | among(F("task_key"), tasks)


def has_complexity(project: Project, name: str) -> Q:
    stated = Q(stated_complexity=name)
    if name not in COMPLEXITY_BANDS:
        return stated
    return stated | Q(usual_steps_within(project, COMPLEXITY_BANDS[name]), stated_complexity=None)


def with_minimums(runs: Runs, peers: Runs, of_types: Mapping[str, int]) -> Rows:
    """As `with_their_tasks`, and adds `minimum` with its `minimum_basis`.

    `of_types` holds the minimums of their task types.
    """
    # Few runs use their task type's minimum, so a look-up costs far less than a second join.
    by_type = Value(of_types, JSONField())
    of_type = Func(by_type, "task_type", function="jsonb_extract_path_text")
    return (
        with_their_tasks(runs, peers)
        .alias(of_type=Cast(of_type, IntegerField()))
        .annotate(
            minimum=Coalesce("min_steps", "fewest_of_task", "of_type"),
            minimum_basis=Case(
                When(min_steps__isnull=False, then=Value(MinimumBasis.STATED.value)),
                When(fewest_of_task__isnull=False, then=Value(MinimumBasis.TASK.value)),
                When(of_type__isnull=False, then=Value(MinimumBasis.TASK_TYPE.value)),
            ),
        )
    )


def has_minimum(project: Project, basis: str | None = None) -> Q:
    """Successful runs that have a minimum number of steps, from this basis or from any."""
    stated = Q(min_steps__isnull=False)
    of_task = among(F("task_key"), _tasks_with_a_minimum(project.runs.all()))
    of_type = among(F("task_type"), _types_with_a_minimum(project.runs.all()))
    conditions: dict[str | None, Q] = {
        None: stated | of_type | of_task,
        MinimumBasis.STATED: stated,
        MinimumBasis.TASK: ~stated & of_task,
        MinimumBasis.TASK_TYPE: ~stated & ~of_task & of_type,
    }
    return MEASURED_SUCCESS & conditions[basis]


def with_trial_numbers(runs: Runs) -> Runs:
    """Adds `trial_number`: the stated one, or else counted from 0 in start order. For few runs."""
    earlier = (
        _runs_of_the_same_task()
        .alias(side=Coalesce("variant", _NO_VARIANT))
        .filter(
            Q(occurred_at__lt=OuterRef("occurred_at"))
            | Q(occurred_at=OuterRef("occurred_at"), trace_id__lt=OuterRef("trace_id")),
            side=Coalesce(OuterRef("variant"), _NO_VARIANT),
        )
        .values(count=Func(function="COUNT", template="COUNT(*)", output_field=IntegerField()))
    )
    counted = Case(When(task_id__isnull=False, then=Subquery(earlier)))
    return runs.annotate(trial_number=Coalesce("trial", counted))


def rarely_empty_tools(project: Project) -> list[str]:
    """Tools that nearly always return something, so that an empty result is unusual."""
    latest = project.runs.all()
    if before := latest.values_list("occurred_at", flat=True)[_LATEST_RUNS : _LATEST_RUNS + 1]:
        latest = latest.filter(occurred_at__gte=before[0])
    called, empty = (count_by_element(latest, array) for array in ("tools", "empty_tools"))
    return sorted(
        tool
        for tool, runs in empty.items()
        if called.get(tool, 0) >= max(_RARELY_EMPTY_RUNS, runs / _RARELY_EMPTY_SHARE)
    )


def count_by_element(runs: Runs, array: str) -> dict[str, int]:
    """How many of the runs hold each name in this column, such as `tools`."""
    element = Func(array, function="unnest", output_field=TextField())
    return dict(runs.order_by().values_list(element).annotate(Count("pk")))


def _with_band(runs: Runs, median: Any) -> Runs:
    return runs.annotate(
        usual_steps=Coalesce(median, "agent_steps"),
        complexity=Coalesce("stated_complexity", _band_of("usual_steps")),
    )


def _runs_of_the_same_task() -> Runs:
    return Run.objects.order_by().filter(
        project=OuterRef("project"), task_type=OuterRef("task_type"), task_id=OuterRef("task_id")
    )


def _by_task(runs: Runs) -> Runs:
    return runs.filter(HAS_TASK).order_by().values("task_key")


def _tasks_with_a_minimum(runs: Runs) -> Runs:
    tasks = _by_task(runs.filter(MEASURED_SUCCESS)).alias(successes=Count("*"))
    return tasks.filter(successes__gte=_MIN_SUCCESSES_PER_TASK)


def _types_with_a_minimum(runs: Runs) -> Runs:
    types = runs.filter(MEASURED_SUCCESS).order_by().values("task_type").alias(successes=Count("*"))
    return types.filter(successes__gte=MIN_SUCCESSES_PER_TYPE)
