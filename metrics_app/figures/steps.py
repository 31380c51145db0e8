"""Figures over steps. They are summed per run first, since the steps of a run are correlated."""

from dataclasses import dataclass
from typing import Any, ClassVar

from django.db.models import Q, QuerySet

from metrics_app.figures.adding import Sums, counted
from metrics_app.figures.groups import success_rate
from metrics_app.statistics.rates import Rate
from traces_app.filtering.selection import Selection
from traces_app.filtering.step_filter import write_step
from traces_app.models import Step
from traces_app.vocabulary import StepKind, StepStatus

Steps = QuerySet[Step, Any]

WORKED = (StepStatus.OK, StepStatus.EMPTY)
HAS_FAILED = Q(failure__isnull=False)
# The steps that tool success is counted over, in the terms of the `step` filter.
JUDGED_CALL = {"kind": StepKind.TOOL, "status": "|".join([*WORKED, StepStatus.ERROR])}

# For the `per_run` of a rollup.
STEPS_OF_RUN = "FROM traces_app_step WHERE run_id = run.first_trace_id"
CALL_COUNTS = """
    count(*) FILTER (WHERE kind = 'tool' AND status IN ('ok', 'empty')) AS worked,
    count(*) FILTER (WHERE kind = 'tool' AND status = 'error') AS failed
"""


@dataclass(frozen=True, slots=True)
class Outcomes(Sums):
    """For rows that are runs, or that carry their run's outcome."""

    CONDITION_COLUMNS: ClassVar[tuple[str, ...]] = ("outcome",)

    runs: int = counted()
    successes: int = counted("outcome = 'success'")
    failures: int = counted("outcome = 'failure'")

    @property
    def success(self) -> Rate:
        return success_rate(self.successes, self.failures, self.runs)


def steps_of(selection: Selection) -> Steps:
    runs = Q(run__in=selection.runs.order_by().values("pk"))
    everything = Q(run__project=selection.project)  # saves a join where a run's column is read
    return Step.objects.filter(runs if selection.filters else everything).order_by()


def with_step(selection: Selection, **conditions: Any) -> Selection:
    return selection.narrow(step=write_step(**conditions))
