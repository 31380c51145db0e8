"""The figures of one group of runs, and the rules for when a figure is withheld."""

from dataclasses import dataclass, field, replace
from typing import Literal

from metrics_app.figures.alike_trials import TaskSums, sum_tasks, widened
from metrics_app.figures.drawn import EFFICIENCY_SCALE
from metrics_app.figures.sums import (
    KNOWN_STOPS,
    RunSums,
    SuccessSums,
    sum_runs,
    sum_without_efficiency,
)
from metrics_app.statistics.estimates import grades_needed
from metrics_app.statistics.rates import Rate, clustered_proportion, mean_share, proportion, ratio
from traces_app.filtering.across_runs import MinimumBasis
from traces_app.filtering.selection import Selection
from traces_app.vocabulary import RIGHT_STOPS, Stop

ActionBasis = Literal["reference", "rules"]
SuccessBasis = Literal["outcomes", "estimate"]
_MAX_UNKNOWN_SHARE = 1 / 5
_MIN_REPORTED_OUTCOMES = 20


@dataclass(frozen=True, slots=True)
class SuccessRange:
    """From "every unknown run failed" to "every one succeeded"."""

    low: float
    high: float


@dataclass(frozen=True, slots=True)
class SampleCounts:
    graded: int
    ungraded: int  # drawn, and waiting for a grade
    runs_covered: int  # the estimates speak for these; the others had no chance of being graded
    grades_needed: int  # about how many more give success within 5 points


@dataclass(frozen=True, slots=True)
class Group:
    key: str | None
    query: str
    runs: int
    unknown_outcomes: int
    success: Rate
    success_range: SuccessRange | None  # where over a fifth of the outcomes are unknown
    # Which figures to trust: those from the known outcomes, the estimates, or (null) neither.
    success_basis: SuccessBasis | None

    # From the grades of a random sample. `n` and `hits` count grades.
    success_estimate: Rate
    stop_correctness_estimate: Rate
    step_efficiency_estimate: Rate
    sample: SampleCounts

    action_selection: Rate
    action_basis: ActionBasis | None
    reference_runs: int
    action_upper_bound: Rate  # by rules, over the runs with no reference
    argument_accuracy: Rate
    missed_actions: int

    tool_success: Rate
    unknown_calls: int
    silent_failures: Rate

    step_efficiency: Rate
    minimum_basis: dict[str, int]
    agent_steps: int
    waste: dict[str, int]

    loop_rate: Rate
    unknown_loops: int
    stop_correctness: Rate
    stops: dict[str, int]

    suspect_rate: Rate  # of all runs, each as it would be with no outcome, review or grade score

    recovery: Rate
    claimed_over_failure: int
    escalated: int
    multi_agent_runs: int
    pass_k: dict[str, float] = field(default_factory=dict)
    pass_k_rates: dict[str, Rate] = field(default_factory=dict)  # n counts tasks

    @property
    def mean_steps(self) -> float | None:
        return ratio(self.agent_steps, self.runs)


def overall(selection: Selection, key: str | None = None) -> Group:
    """All of these runs as one group."""
    group = group_of(sum_runs(selection).total(), key, selection.query)
    return allowing_for_trials(group, sum_tasks(selection).total())


def overall_for_tools(selection: Selection) -> Group:
    """As `overall`, without step efficiency and the estimates."""
    return allowing_for_trials(overall_of_own_sums(selection), sum_tasks(selection).total())


def overall_of_own_sums(selection: Selection) -> Group:
    """The quickest, for counts and values. Its intervals do not allow for repeated trials."""
    return group_of(sum_without_efficiency(selection), query=selection.query)


def allowing_for_trials(group: Group, tasks: TaskSums | None) -> Group:
    if tasks is None:
        return group
    choices = tasks.reference if group.action_basis == "reference" else tasks.rules
    return replace(
        group,
        success=widened(group.success, tasks.success),
        action_selection=widened(group.action_selection, choices),
        action_upper_bound=widened(group.action_upper_bound, tasks.rules),
        tool_success=widened(group.tool_success, tasks.calls),
        loop_rate=widened(group.loop_rate, tasks.loops),
        stop_correctness=widened(group.stop_correctness, tasks.stops),
    )


def group_of(sums: RunSums, key: str | None = None, query: str = "") -> Group:
    stops = {stop: getattr(sums, stop) for stop in KNOWN_STOPS}
    stop_correctness = proportion(sum(stops[stop] for stop in RIGHT_STOPS), sum(stops.values()))
    basis, estimate = action_basis(sums), sums.sample.success()
    return Group(
        key=key,
        query=query,
        runs=sums.runs,
        unknown_outcomes=sums.runs - sums.judged,
        success=success_rate(sums.successes, sums.failures, sums.runs),
        success_range=_success_range(sums) if _many_are_unknown(sums) else None,
        success_basis=success_basis(sums),
        success_estimate=estimate,
        stop_correctness_estimate=sums.sample.stop_correctness(),
        step_efficiency_estimate=sums.sample.step_efficiency(),
        sample=SampleCounts(
            graded=estimate.n,
            ungraded=sums.sample.ungraded,
            runs_covered=sums.sample.runs_covered,
            grades_needed=min(grades_needed(estimate), sums.runs - estimate.n),
        ),
        action_selection=clustered_proportion(
            sums.choices_by_reference if basis == "reference" else sums.choices_by_rules
        ),
        action_basis=basis,
        reference_runs=sums.with_reference,
        action_upper_bound=clustered_proportion(sums.choices_by_rules),
        argument_accuracy=clustered_proportion(sums.arguments),
        missed_actions=sums.missed_actions,
        tool_success=clustered_proportion(sums.calls),
        unknown_calls=sums.tool_calls - sums.calls.trials,
        silent_failures=clustered_proportion(sums.silent_calls),
        step_efficiency=mean_share(
            sums.measured,
            sums.efficiency / EFFICIENCY_SCALE,
            sums.efficiency_squared / EFFICIENCY_SCALE**2,
        ),
        minimum_basis={
            MinimumBasis.STATED.value: sums.minimum_stated,
            MinimumBasis.TASK.value: sums.minimum_of_task,
            MinimumBasis.TASK_TYPE.value: sums.measured
            - sums.minimum_stated
            - sums.minimum_of_task,
        },
        agent_steps=sums.agent_steps,
        waste={
            "loops": sums.wasted_on_loops,
            "failures": sums.wasted_on_failures,
            "repeats": sums.wasted_on_repeats,
        },
        loop_rate=proportion(sums.loops, sums.loops + sums.no_loops),
        unknown_loops=sums.runs - sums.loops - sums.no_loops,
        stop_correctness=(
            stop_correctness.withheld()
            if only_failures_seen(sums.successes, sums.failures, sums.runs)
            else stop_correctness
        ),
        stops=stops | {Stop.UNKNOWN.value: sums.runs - sum(stops.values())},
        suspect_rate=proportion(sums.suspects, sums.runs),
        recovery=clustered_proportion(sums.episodes),
        claimed_over_failure=sums.claimed_over_failure,
        escalated=sums.escalated,
        multi_agent_runs=sums.multi_agent,
    )


def only_failures_seen(successes: int, failures: int, runs: int) -> bool:
    """A crash is visible without a grader but a success is not, so 0% would be misleading."""
    return successes == 0 and runs - failures > runs * _MAX_UNKNOWN_SHARE


def success_rate(successes: int, failures: int, runs: int) -> Rate:
    rate = proportion(successes, successes + failures)
    return rate.withheld() if only_failures_seen(successes, failures, runs) else rate


def success_basis(sums: SuccessSums) -> SuccessBasis | None:
    """Where many outcomes are unknown, a random sample is more reliable than the known ones.

    Without a sample, they count only if they are neither few, nor mostly hand-picked or crashes.
    """
    if not _many_are_unknown(sums):
        return "outcomes" if sums.runs else None
    if sums.sample.runs_covered and any(grade.weight for grade in sums.sample.grades):
        return "estimate"
    reported = sums.judged - sums.picked
    are_enough = reported > sums.picked and reported >= min(_MIN_REPORTED_OUTCOMES, sums.runs / 2)
    return "outcomes" if are_enough and sums.successes else None


def best_success(sums: SuccessSums) -> Rate:
    """The success rate that can be trusted for all of these runs, if there is one."""
    basis = success_basis(sums)
    if basis == "estimate":
        return sums.sample.success()
    known = proportion(sums.successes, sums.judged)
    return known if basis else known.withheld()


def action_basis(sums: RunSums) -> ActionBasis | None:
    if sums.with_reference:
        return "reference"
    return "rules" if sums.choices_by_rules.trials else None


def _many_are_unknown(sums: SuccessSums) -> bool:
    return sums.runs - sums.judged > sums.runs * _MAX_UNKNOWN_SHARE


def _success_range(sums: RunSums) -> SuccessRange:
    return SuccessRange(sums.successes / sums.runs, 1 - sums.failures / sums.runs)
