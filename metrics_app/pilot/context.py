"""What puts a pilot's verdict in proportion: noise, ceilings, price, and where the harm is done."""

from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from math import fsum
from typing import Literal

from metrics_app.pilot.effects import Effect
from metrics_app.pilot.pairing import Attempt, Pair, Tasks
from metrics_app.statistics.rates import Rate, mean_share, proportion
from traces_app.vocabulary import Outcome

Measure = Literal["steps", "tokens", "cost", "duration_ms"]

# Each band's name, and the least value in it.
FIRST_INTERVENTION_BANDS = {"0": 0, "1": 1, "2": 2, "3-4": 3, "5-9": 5, "10+": 10}
INTERVENTION_BANDS = {"0": 0, "1": 1, "2": 2, "3+": 3}


@dataclass(frozen=True)
class Ceilings:
    """The most that success could gain."""

    best_of_two: float | None  # from running the baseline twice, with a judge that never errs
    perfect_critic: float | None  # from the candidate, used only where the baseline fails: p·r


@dataclass(frozen=True)
class Usage:
    """Means for a run, over the pairs where both are known."""

    measure: Measure
    pairs: int
    baseline: float | None
    candidate: float | None
    change: float | None  # as a share of the baseline's


@dataclass(frozen=True)
class Harm:
    band: str
    pairs: int
    disruption: Rate
    recovery: Rate


def noise_floor(baseline: Tasks) -> Rate:
    """How often two of the baseline's own trials of a task end differently. `n` counts tasks."""
    shares = []
    for (_, task_id), attempts in baseline.items():
        outcomes = [attempt.outcome for attempt in attempts]
        passed, failed = outcomes.count(Outcome.SUCCESS), outcomes.count(Outcome.FAILURE)
        if task_id is not None and (trials := passed + failed) > 1:
            shares.append(2 * passed * failed / (trials * (trials - 1)))
    return mean_share(len(shares), fsum(shares), fsum(share**2 for share in shares))


def ceilings(effect: Effect, noise: Rate) -> Ceilings:
    # A second try helps where the first fails and it passes: half of all disagreements.
    return Ceilings(
        best_of_two=None if noise.value is None else noise.value / 2,
        perfect_critic=effect.recovered / effect.pairs if effect.pairs else None,
    )


def usage(pairs: Sequence[Pair]) -> list[Usage]:
    measures: dict[Measure, Callable[[Attempt], float | None]] = {
        "steps": lambda run: run.agent_steps,
        "tokens": _tokens,
        "cost": lambda run: run.cost,
        "duration_ms": lambda run: run.duration_ms,
    }
    return [_usage(name, measure, pairs) for name, measure in measures.items()]


def first_intervention_band(pair: Pair) -> str | None:
    return _band(pair.candidate.first_intervention, FIRST_INTERVENTION_BANDS)


def interventions_band(pair: Pair) -> str | None:
    return _band(pair.candidate.interventions, INTERVENTION_BANDS)


def harm_by(
    pairs: Sequence[Pair], band_of: Callable[[Pair], str | None], bands: dict[str, int]
) -> list[Harm]:
    """Empty where the candidate marks no intervention."""
    if not any(pair.candidate.interventions for pair in pairs):
        return []
    cells: dict[str | None, Counter[str]] = {band: Counter() for band in (*bands, None)}
    for pair in pairs:
        cells[band_of(pair)][pair.cell] += 1
    return [
        Harm(
            band,
            counts.total(),
            proportion(counts["disrupted"], counts["disrupted"] + counts["both_succeed"]),
            proportion(counts["recovered"], counts["recovered"] + counts["both_fail"]),
        )
        for band, counts in cells.items()
        if band and counts
    ]


def _usage(name: Measure, of: Callable[[Attempt], float | None], pairs: Sequence[Pair]) -> Usage:
    both = ((of(pair.baseline), of(pair.candidate)) for pair in pairs)
    known = [(old, new) for old, new in both if old is not None and new is not None]
    if not known:
        return Usage(name, 0, None, None, None)
    old, new = (fsum(side) / len(known) for side in zip(*known, strict=True))
    return Usage(name, len(known), old, new, new / old - 1 if old else None)


def _tokens(run: Attempt) -> int | None:
    if run.input_tokens is None or run.output_tokens is None:
        return None
    return run.input_tokens + run.output_tokens


def _band(value: int | None, bands: dict[str, int]) -> str | None:
    if value is None:
        return None
    return next(name for name, least in reversed(bands.items()) if value >= least)
