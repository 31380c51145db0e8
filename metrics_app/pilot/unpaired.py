"""Compares two variants that share no task. Weaker than a pilot: the tasks may differ too."""

from dataclasses import dataclass
from itertools import chain
from math import hypot

from metrics_app.pilot.effects import PilotVerdict, verdict_of
from metrics_app.pilot.pairing import Trials
from metrics_app.statistics.comparisons import Split, excess_p_value
from metrics_app.statistics.rates import Clusters, Rate, clustered_proportion, design_effect
from metrics_app.statistics.trials import as_clusters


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


def compare_unpaired(before: Trials, after: Trials) -> Unpaired | None:
    """None unless both have an outcome. Compares within task types, so their mix has no effect."""
    if not (before and after):
        return None
    whole = as_clusters(chain(*before.values())), as_clusters(chain(*after.values()))
    shared = sorted(before.keys() & after.keys())
    strata = [(as_clusters(before[name]), as_clusters(after[name])) for name in shared] or [whole]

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


def _change(old: Clusters, new: Clusters) -> tuple[float, float, float]:
    """The difference, and how far its interval reaches below and above it (Newcombe)."""
    (was, was_below, was_above), (now, now_below, now_above) = (
        _with_margins(old),
        _with_margins(new),
    )
    return now - was, hypot(now_below, was_above), hypot(now_above, was_below)


def _with_margins(sums: Clusters) -> tuple[float, float, float]:
    rate, share = clustered_proportion(sums), sums.hits / sums.trials
    return share, share - (rate.low or 0), (rate.high or 0) - share


def _independent(sums: Clusters) -> tuple[int, int]:
    """The failures and runs, reduced to the equivalent number of independent runs."""
    effect = design_effect(sums)
    return round((sums.trials - sums.hits) / effect), round(sums.trials / effect)
