"""What depends on other runs. It is worked out on reading, over the whole project.

So no figure depends on the order in which runs arrived, or on the filter in use.
"""

from django.db.models import (
    Aggregate,
    Case,
    Count,
    Func,
    IntegerField,
    Min,
    OuterRef,
    Q,
    QuerySet,
    Subquery,
    TextField,
    Value,
    When,
)
from django.db.models.functions import Coalesce
from django.db.models.sql.constants import LOUTER
from django_cte import CTE, with_cte

from traces_app.models import Project, Run
from traces_app.vocabulary import Outcome

# The longest run of each band. Bands double, so that they suit short and long agents alike.
_BAND_ENDS = {
    "1-3 steps": 3,
    "4-7 steps": 7,
    "8-15 steps": 15,
    "16-31 steps": 31,
    "32-63 steps": 63,
}
_LAST_BAND = "64+ steps"
COMPLEXITY_BANDS = (*_BAND_ENDS, _LAST_BAND)

_NO_VARIANT = Value("", output_field=TextField())
_RARELY_EMPTY_SHARE = 0.1
_RARELY_EMPTY_RUNS = 20


class Percentile(Aggregate):
    function = "PERCENTILE_DISC"
    template = "%(function)s(%(share)s) WITHIN GROUP (ORDER BY %(expressions)s)"


def with_task_facts(runs: QuerySet[Run], project: Project) -> QuerySet[Run]:
    """Adds `usual_steps`, `complexity`, and the task's `task_successes` and `task_fewest_steps`."""
    if "complexity" in runs.query.annotations:
        return runs
    succeeded = Q(outcome=Outcome.SUCCESS)
    tasks = CTE(
        project.runs.filter(task_id__isnull=False)
        .order_by()
        .values("task_type", "task_id")
        .annotate(
            median_steps=Percentile("agent_steps", share=0.5),
            successes=Count("pk", filter=succeeded),
            fewest_steps=Min("agent_steps", filter=succeeded),
        ),
        name="tasks",
    )
    joined = tasks.join(
        runs, task_type=tasks.col.task_type, task_id=tasks.col.task_id, _join_type=LOUTER
    )
    band = Case(
        *(When(usual_steps__lte=end, then=Value(name)) for name, end in _BAND_ENDS.items()),
        default=Value(_LAST_BAND),
        output_field=TextField(),
    )
    return with_cte(tasks, select=joined).annotate(
        usual_steps=Coalesce(tasks.col.median_steps, "agent_steps"),
        task_successes=tasks.col.successes,
        task_fewest_steps=tasks.col.fewest_steps,
        complexity=Coalesce("stated_complexity", band),
    )


def with_trial_numbers(runs: QuerySet[Run]) -> QuerySet[Run]:
    """Adds `trial_number`: as stated, else from 0 by start time, then trace id. For a page."""
    earlier = (
        Run.objects.alias(side=Coalesce("variant", _NO_VARIANT))
        .filter(
            Q(occurred_at__lt=OuterRef("occurred_at"))
            | Q(occurred_at=OuterRef("occurred_at"), trace_id__lt=OuterRef("trace_id")),
            project=OuterRef("project"),
            task_type=OuterRef("task_type"),
            task_id=OuterRef("task_id"),
            side=Coalesce(OuterRef("variant"), _NO_VARIANT),
        )
        .order_by()
        .values(count=Func(function="COUNT", template="COUNT(*)", output_field=IntegerField()))
    )
    counted = Case(When(task_id__isnull=False, then=Subquery(earlier)))
    return runs.annotate(trial_number=Coalesce("trial", counted))


def rarely_empty_tools(project: Project) -> list[str]:
    """Tools that nearly always return something, so that an empty result is a finding."""
    empty_runs = _runs_by_tool(project.runs.exclude(empty_tools=[]), "empty_tools")
    if not empty_runs:
        return []
    all_runs = _runs_by_tool(project.runs.filter(tools__overlap=list(empty_runs)), "tools")
    return [
        tool
        for tool, empty in empty_runs.items()
        if all_runs.get(tool, 0) >= max(_RARELY_EMPTY_RUNS, empty / _RARELY_EMPTY_SHARE)
    ]


def _runs_by_tool(runs: QuerySet[Run], column: str) -> dict[str, int]:
    counts: dict[str, int] = {}
    for tools, count in runs.order_by().values_list(column).annotate(Count("pk")):
        for tool in tools:
            counts[tool] = counts.get(tool, 0) + count
    return counts
