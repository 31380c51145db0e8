"""Simulates the monitors: their false alerts, and how soon they catch a real change.

    python -m benchmarks.monitors [--seeds 100] [--only WORDS]

It runs the product's own `Watcher` and `Arrivals`. docs/alerts.md has the results.
"""

import argparse
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import partial
from itertools import count, islice
from math import inf, sin, tau
from random import Random
from statistics import mean, median

from issues_app.monitors.watcher import Observation, Watcher
from metrics_app.statistics.silence import SLOT_SECONDS, Arrivals

DAY = 86_400
DAYS = 90
TYPES = 10
EARLIER_RUNS = 1000  # of each type
RUNS_A_DAY = 1000
PATIENCE = 2000  # runs of the changed type


@dataclass(frozen=True)
class Agent:
    """How one task type behaves."""

    tool_success: float = 0.99
    success: float = 0.9
    calls: int = 2
    calls_fail_together: bool = False

    def run(self, random: Random, at: float, task_type: int) -> Observation:
        chance = random.random
        if self.calls_fail_together:
            failed_calls = self.calls * (chance() > self.tool_success)
        else:
            failed_calls = sum(chance() > self.tool_success for _ in range(self.calls))
        counts = {
            "success": (int(chance() > self.success), 1),
            "tool_success": (failed_calls, self.calls),
            "loop_rate": (int(chance() < 0.02), 1),
            "suspect_rate": (int(chance() < (0.5 if failed_calls else 0.05)), 1),
        }
        cost = (task_type + 1) * random.expovariate(100)
        return Observation(at, str(task_type), None, counts, cost)


def varied_agents(**options: int) -> list[Agent]:
    """From an easy task type to a hard one, so that a shifting mix moves the overall rates."""
    easiest = replace(Agent(), **options)  # type: ignore[arg-type]
    return [
        replace(easiest, tool_success=0.99 - 0.02 * kind, success=0.9 - 0.06 * kind)
        for kind in range(TYPES)
    ]


def even_mix(day: int) -> list[float]:
    return [1] * TYPES


def shifting_mix(day: int) -> list[float]:
    """Each type's share swings fifty-fold within a month."""
    return [7 ** sin(tau * (day / 30 + kind / TYPES)) for kind in range(TYPES)]


def skewed_mix(day: int) -> list[float]:
    """The rarest type has about one run a day."""
    return [2**-kind for kind in range(TYPES)]


Mix = Callable[[int], list[float]]


def traffic(random: Random, mix: Mix) -> Iterator[tuple[float, int]]:
    """The time and the task type of each run, from day 0."""
    for day in count():
        kinds = random.choices(range(TYPES), mix(day), k=RUNS_A_DAY)
        yield from (((day + index / RUNS_A_DAY) * DAY, kind) for index, kind in enumerate(kinds))


def with_history(random: Random, agents: list[Agent], earlier_runs: int) -> Watcher:
    watcher = Watcher()
    for index in range(-earlier_runs * TYPES, 0):
        kind = index % TYPES
        watcher.observe(agents[kind].run(random, index * DAY / RUNS_A_DAY, kind))
    return watcher


def false_alerts(seed: int, agents: list[Agent], mix: Mix, days: int = DAYS) -> int:
    random = Random(seed)
    watcher = with_history(random, agents, EARLIER_RUNS)
    incidents = []
    for at, kind in islice(traffic(random, mix), days * RUNS_A_DAY):
        incidents += watcher.observe(agents[kind].run(random, at, kind))
    return sum(each.raised_at >= 0 for each in [*incidents, *watcher.firing.values()])


def runs_until_caught(seed: int, worse: Agent, earlier_runs: int = EARLIER_RUNS) -> float:
    """Type 0 gets worse. Counts its runs until an alert fires for it."""
    random = Random(seed)
    agents = varied_agents(calls=worse.calls, calls_fail_together=worse.calls_fail_together)
    watcher, runs = with_history(random, agents, earlier_runs), 0
    agents[0] = worse
    for at, kind in traffic(random, even_mix):
        watcher.observe(agents[kind].run(random, at, kind))
        runs += kind == 0
        if any(each.task_type == "0" for each in watcher.firing.values()):
            return runs
        if runs == PATIENCE:
            break
    return inf


def round_the_clock(at: float) -> float:
    return 1 + 0.9 * sin(tau * at / DAY)


def office_hours(at: float) -> float:
    """Nine to five on weekdays, with a change to summer time on day 45."""
    day, hour = divmod(at / 3600 + (at > 45 * DAY), 24)
    return 21 / 5 if day % 7 < 5 and 9 <= hour < 17 else 0


def false_silences(seed: int, rhythm: Callable[[float], float], runs_a_day: int) -> int:
    """In 90 days, after a week in which to learn the rhythm."""
    random, arrivals = Random(seed), Arrivals()
    alerts, was_silent = 0, False
    for at in range(0, (DAYS + 8) * DAY, SLOT_SECONDS):
        if random.expovariate(1) < rhythm(at) * runs_a_day * SLOT_SECONDS / DAY:
            arrivals.add(at)
        is_silent = arrivals.is_silent(at + SLOT_SECONDS)
        alerts += is_silent and not was_silent and at > 8 * DAY
        was_silent = is_silent
    return alerts


_CLUSTERED = {"calls": 10, "calls_fail_together": True}
FALSE_ALERTS: dict[str, Callable[[int], float]] = {
    "steady": partial(false_alerts, agents=varied_agents(), mix=even_mix),
    "shifting mix": partial(false_alerts, agents=varied_agents(), mix=shifting_mix),
    "rare types, ten calls that fail together": partial(
        false_alerts, agents=varied_agents(**_CLUSTERED), mix=skewed_mix
    ),
    "silence, quiet nights": partial(false_silences, rhythm=round_the_clock, runs_a_day=1000),
    "silence, office hours": partial(false_silences, rhythm=office_hours, runs_a_day=1000),
    "silence, 30 runs a day": partial(false_silences, rhythm=round_the_clock, runs_a_day=30),
}
DELAYS: dict[str, Callable[[int], float]] = {
    "tool success 99% to 85%": partial(runs_until_caught, worse=Agent(tool_success=0.85)),
    "tool success 99% to 85%, 200 earlier runs": partial(
        runs_until_caught, worse=Agent(tool_success=0.85), earlier_runs=200
    ),
    "tool success 99% to 85%, calls fail together": partial(
        runs_until_caught, worse=Agent(tool_success=0.85, calls_fail_together=True)
    ),
    "success 90% to 70%": partial(runs_until_caught, worse=Agent(success=0.7)),
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seeds", type=int, default=100)
    parser.add_argument("--only", default="", help="Only the cases with these words in their name.")
    options = parser.parse_args()
    for cases, summary, unit in [
        (DELAYS, median, "runs until caught, at the median"),
        (FALSE_ALERTS, mean, f"false alerts in {DAYS} days, on average"),
    ]:
        for name, simulate in cases.items():
            if options.only in name:
                results = [simulate(seed) for seed in range(options.seeds)]
                print(f"{name}: {summary(results):g} {unit} (at most {max(results):g})", flush=True)


if __name__ == "__main__":
    main()
