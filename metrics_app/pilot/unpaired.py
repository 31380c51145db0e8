"""Compares two variants that share no task. Weaker than a pilot: the tasks may differ too."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import chain
from math import hypot

from metrics_app.pilot.effects import PilotVerdict, verdict_of
from metrics_app.pilot.pairing import Tasks
from metrics_app.statistics.comparisons import Split, excess_p_value
from metrics_app.statistics.rates import Clusters, Rate, clustered_proportion, design_effect
from traces_app.vocabulary import Outcome

Trials = tuple[int, int]  # a task's successes, and its judged runs


@dataclass(frozen=True)
class Unpaired:
    baseline_success: Rate
    candidate_success: Rate
    shared_task_types: int  # if there are any, the change is measured within them
    delta: float
    delta_low: float
    delta_high: float
    p_value: float
    verdict: PilotVerdict


def compare_unpaired(baseline: Tasks, candidate: Tasks) -> Unpaired | None:
    """None unless both have an outcome. A different mix of task types is not taken for a change."""
    before, after = _trials_by_type(baseline), _trials_by_type(candidate)
    if not (before and after):
        return None
    whole = _sums(chain(*before.values())), _sums(chain(*after.values()))
    shared = sorted(before.keys() & after.keys())
    strata = [(_sums(before[name]), _sums(after[name])) for name in shared] or [whole]

    weights = [1 / (1 / old.trials + 1 / new.trials) for old, new in strata]
    changes = [_change(old, new) for old, new in strata]
    weighted = [
        [part * w / sum(weights) for part in each] for each, w in zip(changes, weights, strict=True)
    ]
    gains, below, above = zip(*weighted, strict=True)
    delta = sum(gains)
    harm = [Split(*_independent(new), *_independent(old)) for old, new in strata]
    benefit = [Split(*_independent(old), *_independent(new)) for old, new in strata]
    p_value = min(1.0, 2 * excess_p_value(benefit if delta > 0 else harm))
    return Unpaired(
        baseline_success=clustered_proportion(whole[0]),
        candidate_success=clustered_proportion(whole[1]),
        shared_task_types=len(shared),
        delta=delta,
        delta_low=delta - hypot(*below),
        delta_high=delta + hypot(*above),
        p_value=p_value,
        verdict=verdict_of(delta, p_value),
    )


def _trials_by_type(tasks: Tasks) -> dict[str, list[Trials]]:
    by_type: dict[str, list[Trials]] = defaultdict(list)
    for task_type, trials in _judged_tasks(tasks):
        by_type[task_type].append(trials)
    return by_type


def _judged_tasks(tasks: Tasks) -> Iterator[tuple[str, Trials]]:
    for (task_type, task_id), attempts in tasks.items():
        passed = [a.outcome == Outcome.SUCCESS for a in attempts if a.outcome != Outcome.UNKNOWN]
        if task_id is None:  # each is then a task of its own
            yield from ((task_type, (int(each), 1)) for each in passed)
        elif passed:
            yield task_type, (sum(passed), len(passed))


def _sums(tasks: Iterable[Trials]) -> Clusters:
    terms = ((1, hits, n, hits * hits, hits * n, n * n) for hits, n in tasks)
    return Clusters(*map(sum, zip(*terms, strict=True)))


def _change(old: Clusters, new: Clusters) -> tuple[float, float, float]:
    """The difference, and how far its interval reaches below and above it (Newcombe)."""
    (was, was_below, was_above), (now, now_below, now_above) = _reach(old), _reach(new)
    return now - was, hypot(now_below, was_above), hypot(now_above, was_below)


def _reach(sums: Clusters) -> tuple[float, float, float]:
    rate, share = clustered_proportion(sums), sums.hits / sums.trials
    return share, share - (rate.low or 0), (rate.high or 0) - share


def _independent(sums: Clusters) -> tuple[int, int]:
    """The failures and runs that these are worth as independent ones."""
    effect = design_effect(sums)
    return round((sums.trials - sums.hits) / effect), round(sums.trials / effect)
