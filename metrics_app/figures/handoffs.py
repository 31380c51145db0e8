"""Runs of several agents: the metrics of each agent, and success after each kind of handoff."""

# ruff: noqa: RUF009 (these calls make dataclass fields)

from dataclasses import dataclass
from typing import Any

from metrics_app.figures.adding import clustered, counted, summed
from metrics_app.figures.groups import ActionBasis, only_failures_seen
from metrics_app.figures.linked import LinkedRate, Tallied
from metrics_app.figures.rollups.rollup import Rollup
from metrics_app.figures.steps import CALL_COUNTS, JUDGED_CALL, STEPS_OF_RUN, Outcomes, with_step
from metrics_app.statistics.rates import Clusters, Rate, clustered_proportion, proportion
from traces_app.filtering.selection import Selection
from traces_app.filtering.step_filter import ANY_VALUE
from traces_app.vocabulary import FindingKind, StepKind

MAX_LISTED = 100
_AGENT_KINDS = [kind for kind in StepKind if kind != StepKind.USER]


@dataclass(frozen=True, slots=True)
class Agent:
    name: str
    runs: int
    steps: int
    query: str
    success: LinkedRate  # of the runs in which it took a step
    action_selection: LinkedRate
    action_basis: ActionBasis
    tool_success: LinkedRate
    loop_rate: LinkedRate  # runs in which a step of its own is part of a loop
    stop_correctness: LinkedRate  # of the runs in which it gave the final answer
    recovery: LinkedRate

    @property
    def is_upper_bound(self) -> bool:
        return self.action_basis == "rules"


@dataclass(frozen=True, slots=True)
class Pair:
    source: str | None
    target: str | None
    handoffs: int
    runs: int
    query: str
    success: LinkedRate
    lost_in_handoff: Tallied  # its runs in which part of the request was not passed on


@dataclass(frozen=True, slots=True)
class Handoffs:
    agents: list[Agent]
    pairs: list[Pair]


@dataclass(frozen=True, slots=True)
class _AgentSums(Outcomes):
    CONDITION_COLUMNS = ("outcome", "stop", "has_reference", "has_loop")

    steps: int = summed("steps")
    with_reference: int = counted("has_reference")
    reference: Clusters = clustered("chose_right", "chose", "has_reference")
    rules: Clusters = clustered("chose_right", "chose", "NOT has_reference")
    calls: Clusters = clustered("worked", "(worked + failed)")
    episodes: Clusters = clustered("recoveries", "own_episodes")
    loops_judged: int = counted("has_loop IS NOT NULL")
    loops: int = summed("least(looping, 1)", "has_loop")
    stops_judged: int = summed("least(finals, 1)", "stop <> 'unknown'")
    right_stops: int = summed("least(finals, 1)", "stop IN ('correct', 'honest')")


@dataclass(frozen=True, slots=True)
class _PairSums(Outcomes):
    handoffs: int = summed("steps")
    lost: int = summed(f"('{FindingKind.LOST_IN_HANDOFF}' = ANY(finding_kinds))::int")


AGENTS = Rollup(
    "agents",
    _AgentSums,
    keys={"agent": str},
    per_run=f"""
        SELECT agent, count(*) AS steps, {CALL_COUNTS},
            count(choice) AS chose, count(*) FILTER (WHERE choice = 'right') AS chose_right,
            count(recovered) AS own_episodes, count(*) FILTER (WHERE recovered) AS recoveries,
            count(loop_start) AS looping, count(*) FILTER (WHERE kind = 'final') AS finals
        {STEPS_OF_RUN} AND agent NOTNULL AND kind <> 'user' GROUP BY agent
    """,
)
PAIRS = Rollup(
    "pairs",
    _PairSums,
    keys={"agent": str, "target_agent": str},
    per_run=f"""
        SELECT agent, target_agent, count(*) AS steps
        {STEPS_OF_RUN} AND kind = 'handoff' GROUP BY agent, target_agent
    """,
)


def handoffs(selection: Selection) -> Handoffs:
    return Handoffs(_agents(selection), _pairs(selection))


def _agents(selection: Selection) -> list[Agent]:
    sums = AGENTS.add_up(selection, "agent").by()
    busiest = sorted(sums, key=lambda name: (-sums[name].steps, name))[:MAX_LISTED]
    return [_agent(selection, name, sums[name]) for name in busiest]


def _agent(selection: Selection, name: str, sums: _AgentSums) -> Agent:
    took_part = with_step(selection, agent=name, kind="|".join(_AGENT_KINDS))

    def over_runs(rate: Rate, metric: str) -> LinkedRate:
        return LinkedRate(rate, took_part.narrow(counted_in=metric).query)

    def over_steps(clusters: Clusters, part: Selection, **step: Any) -> LinkedRate:
        return LinkedRate(clustered_proportion(clusters), with_step(part, agent=name, **step).query)

    basis: ActionBasis = "reference" if sums.with_reference else "rules"
    same_basis = selection.narrow(has_reference=basis == "reference")
    stops = proportion(sums.right_stops, sums.stops_judged)
    if only_failures_seen(sums.successes, sums.failures, sums.runs):
        stops = stops.withheld()
    ended = with_step(selection, agent=name, kind=StepKind.FINAL)
    return Agent(
        name=name,
        runs=sums.runs,
        steps=sums.steps,
        query=took_part.query,
        success=over_runs(sums.success, "success"),
        action_selection=over_steps(getattr(sums, basis), same_basis, choice=ANY_VALUE),
        action_basis=basis,
        tool_success=over_steps(sums.calls, selection, **JUDGED_CALL),
        loop_rate=over_runs(proportion(sums.loops, sums.loops_judged), "loop_rate"),
        stop_correctness=LinkedRate(stops, ended.narrow(counted_in="stop_correctness").query),
        recovery=over_steps(sums.episodes, selection, recovered=ANY_VALUE),
    )


def _pairs(selection: Selection) -> list[Pair]:
    sums = PAIRS.add_up(selection, "agent", "target_agent").by(lambda *pair: pair)
    most_common = sorted(sums, key=lambda pair: (-sums[pair].runs, str(pair)))[:MAX_LISTED]
    return [
        _pair(selection, source, target, sums[source, target]) for source, target in most_common
    ]


def _pair(selection: Selection, source: str | None, target: str | None, sums: _PairSums) -> Pair:
    part = with_step(selection, kind=StepKind.HANDOFF, agent=source, target_agent=target)
    lost = part.narrow(finding=FindingKind.LOST_IN_HANDOFF)
    return Pair(
        source,
        target,
        sums.handoffs,
        sums.runs,
        part.query,
        success=LinkedRate(sums.success, part.narrow(counted_in="success").query),
        lost_in_handoff=Tallied(None, sums.lost, lost.query),
    )
