"""What is added up over runs. Every figure of a group comes from these sums."""

# ruff: noqa: RUF009 (these calls make dataclass fields)

from dataclasses import dataclass
from typing import Any

from django.db.models import BigIntegerField, Case, F, Q, When
from django.db.models.functions import Cast, Least

from metrics_app.figures.adding import SumTable, add_up, clustered, counted, summed
from metrics_app.statistics.rates import Clusters
from traces_app.across_runs import MEASURED_SUCCESS, Runs, with_minimums
from traces_app.metric_filters import GRADED_AT_RANDOM

EFFICIENCY_SCALE = 10**9  # efficiency is summed in billionths


@dataclass(frozen=True, slots=True)
class RunSums:
    runs: int = counted()
    successes: int = counted("outcome = 'success'")
    failures: int = counted("outcome = 'failure'")
    graded: int = counted("graded IS NOT NULL")
    graded_successes: int = counted("graded = 'success'")
    untimed: int = counted("NOT has_times")
    multi_agent: int = counted("cardinality(agents) > 1")
    escalated: int = counted("escalated")
    agent_steps: int = summed("agent_steps")

    with_reference: int = counted("has_reference")
    choices_by_reference: Clusters = clustered("choices_right", "choices_judged", "has_reference")
    choices_by_rules: Clusters = clustered("choices_right", "choices_judged", "NOT has_reference")
    arguments: Clusters = clustered("arguments_right", "arguments_judged")
    missed_actions: int = summed("missed_actions")

    tool_calls: int = summed("tool_calls")
    calls: Clusters = clustered("calls_worked", "calls_judged")
    silent_failures: int = summed("silent_failures")
    silent_squared: int = summed("silent_failures::float8 * silent_failures")
    silent_by_calls: int = summed("silent_failures::float8 * calls_judged")
    episodes: Clusters = clustered("episodes_recovered", "episodes")
    claimed_over_failure: int = counted("claimed_over_failure")

    measured: int = counted("efficiency IS NOT NULL")
    efficiency: int = summed("efficiency")
    efficiency_squared: int = summed("efficiency * efficiency")
    minimum_stated: int = counted("measured_by = 'stated'")
    minimum_of_task: int = counted("measured_by = 'task'")
    wasted_on_loops: int = summed("wasted_on_loops")
    wasted_on_failures: int = summed("wasted_on_failures")
    wasted_on_repeats: int = summed("wasted_on_repeats")

    loops: int = counted("has_loop")
    no_loops: int = counted("NOT has_loop")
    looped_and_failed: int = counted("has_loop AND outcome = 'failure'")
    looped_and_succeeded: int = counted("has_loop AND outcome = 'success'")

    correct: int = counted("stop = 'correct'")
    honest: int = counted("stop = 'honest'")
    premature: int = counted("stop = 'premature'")
    late: int = counted("stop = 'late'")
    unaware: int = counted("stop = 'unaware'")
    never: int = counted("stop = 'never'")

    @property
    def judged(self) -> int:
        return self.successes + self.failures

    @property
    def silent_calls(self) -> Clusters:
        return self.calls._replace(
            hits=self.silent_failures,
            hits_squared=self.silent_squared,
            hits_by_trials=self.silent_by_calls,
        )


def sum_runs(runs: Runs, peers: Runs, **keys: Any) -> SumTable[RunSums]:
    """One pass over the runs, grouped by these expressions. `peers` teach the minimums."""
    scaled_minimum = Cast("minimum", BigIntegerField()) * EFFICIENCY_SCALE
    efficiency = Least(scaled_minimum / F("agent_steps"), EFFICIENCY_SCALE)
    rows = with_minimums(runs, peers).annotate(
        efficiency=Case(When(MEASURED_SUCCESS & Q(minimum__isnull=False), then=efficiency)),
        measured_by=Case(When(MEASURED_SUCCESS, then="minimum_basis")),
        graded=Case(When(GRADED_AT_RANDOM, then="outcome")),
        **keys,
    )
    return add_up(RunSums, rows, *keys)
