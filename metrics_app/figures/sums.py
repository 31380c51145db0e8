"""What is added up over runs. Every figure of a group comes from these sums."""

# ruff: noqa: RUF009 (these calls make dataclass fields)

from collections.abc import Collection
from dataclasses import dataclass, field, replace
from datetime import datetime
from typing import Any, ClassVar

from django.db.models import F, Q

from metrics_app.figures.adding import Sums, SumTable, clustered, counted, summed, terms_of
from metrics_app.figures.drawn import NO_EFFICIENCY, samples_of
from metrics_app.figures.efficiency import (
    WITHOUT_TASK,
    EfficiencySums,
    sum_efficiency,
    type_minimums,
    with_efficiency,
)
from metrics_app.figures.rollups.of_tasks import TaskRollup
from metrics_app.figures.rollups.rollup import Rollup
from metrics_app.figures.sample import NO_SAMPLE, Sample
from metrics_app.statistics.rates import Clusters
from traces_app.filtering.across_runs import (
    OWN_COMPLEXITY,
    reads_complexity,
)
from traces_app.filtering.selection import Selection
from traces_app.vocabulary import OutcomeBasis, Stop

KNOWN_STOPS = [stop.value for stop in Stop if stop != Stop.UNKNOWN]  # each is a field of `OwnSums`
# A run with such an outcome is unlike those with none: someone chose it, or it crashed.
_PICKED = Q(outcome_basis__in=[OutcomeBasis.REVIEWER, OutcomeBasis.INFERRED]) | Q(
    outcome_basis=OutcomeBasis.API, sampled=True
)


@dataclass(frozen=True)
class SuccessSums(Sums):
    """The sums that Fix first and Causes need. They come first in `OwnSums`."""

    CONDITION_COLUMNS: ClassVar[tuple[str, ...]] = ("outcome", "has_loop")

    runs: int = counted()
    successes: int = counted("outcome = 'success'")
    failures: int = counted("outcome = 'failure'")
    picked: int = summed("(picked IS TRUE)::int", "outcome <> 'unknown'")
    untimed: int = summed("(NOT has_times)::int")
    loops: int = counted("has_loop")
    no_loops: int = counted("NOT has_loop")
    looped_and_failed: int = counted("has_loop AND outcome = 'failure'")
    looped_and_succeeded: int = counted("has_loop AND outcome = 'success'")
    sample: Sample = field(default=NO_SAMPLE, kw_only=True)

    @property
    def judged(self) -> int:
        return self.successes + self.failures


@dataclass(frozen=True)
class OwnSums(SuccessSums):
    """The sums that depend on no other run."""

    CONDITION_COLUMNS = (*SuccessSums.CONDITION_COLUMNS, "stop", "has_reference")

    multi_agent: int = summed("(cardinality(agents) > 1)::int")
    escalated: int = summed("escalated::int")
    ungraded: int = summed("(outcome = 'unknown' OR outcome_basis = 'inferred')::int")
    suspects: int = summed("suspect_if_ungraded::int")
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
    claimed_over_failure: int = summed("claimed_over_failure::int")

    wasted_on_loops: int = summed("wasted_on_loops")
    wasted_on_failures: int = summed("wasted_on_failures")
    wasted_on_repeats: int = summed("wasted_on_repeats")

    correct: int = counted("stop = 'correct'")
    honest: int = counted("stop = 'honest'")
    premature: int = counted("stop = 'premature'")
    late: int = counted("stop = 'late'")
    unaware: int = counted("stop = 'unaware'")
    never: int = counted("stop = 'never'")

    @property
    def silent_calls(self) -> Clusters:
        return self.calls._replace(
            hits=self.silent_failures,
            hits_squared=self.silent_squared,
            hits_by_trials=self.silent_by_calls,
        )


@dataclass(frozen=True)
class RunSums(EfficiencySums, OwnSums):
    """A dataclass takes the fields of its last base first."""


RUNS = Rollup(
    "runs",
    OwnSums,
    keys={"complexity": str},
    annotations={"complexity": OWN_COMPLEXITY, "picked": _PICKED},
)
TASK_RUNS = TaskRollup(
    "task runs",
    OwnSums,
    keys={"complexity": str},
    annotations={"complexity": F("complexity"), "picked": _PICKED},
)
_SUCCESSES: Rollup[Any] = replace(RUNS, shape=SuccessSums)  # type: ignore[arg-type]
NO_RUNS = SumTable(RunSums, {}).total()

Cuts = Collection[datetime] | None


def sum_successes(selection: Selection, cuts: Cuts = None, **keys: Any) -> SumTable[SuccessSums]:
    """Grouped by these expressions. `Rollup.add_up` says what `cuts` are."""
    rows = selection.runs.annotate(efficiency=NO_EFFICIENCY, **keys)
    table = _SUCCESSES.add_up(selection, cuts=cuts, **keys)
    return replace(table, samples=samples_of(selection, rows, *keys))


def sum_runs(selection: Selection, cuts: Cuts = None, **keys: Any) -> SumTable[RunSums]:
    """As `sum_successes`, and the expressions may name `complexity`."""
    of_types = type_minimums(selection)
    efficiency = sum_efficiency(selection, of_types, cuts, keys).rows
    none_measured = [0] * len(terms_of(EfficiencySums))
    own = _own_sums(selection, cuts, keys).rows
    rows = with_efficiency(selection.runs, selection.peers, of_types).annotate(**keys)
    return SumTable(
        RunSums,
        {key: sums + efficiency.get(key, none_measured) for key, sums in own.items()},
        samples_of(selection, rows, *keys),
    )


def sum_without_efficiency(selection: Selection) -> RunSums:
    """It has no sample either. Both take passes over other runs, which some pages can spare."""
    own = RUNS.add_up(selection).rows
    none_measured = [0] * len(terms_of(EfficiencySums))
    return SumTable(RunSums, {key: sums + none_measured for key, sums in own.items()}).total()


def _own_sums(selection: Selection, cuts: Cuts, keys: dict[str, Any]) -> SumTable[OwnSums]:
    if not reads_complexity(keys):
        return RUNS.add_up(selection, cuts=cuts, **keys)
    of_tasks = TASK_RUNS.add_up(selection, cuts=cuts, **keys)
    return RUNS.add_up(selection, where=WITHOUT_TASK, cuts=cuts, **keys).plus(of_tasks.rows.items())
