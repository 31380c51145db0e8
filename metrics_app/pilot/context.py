"""Context for a pilot's verdict: the noise floor, the largest possible gains, and harm done."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from math import fsum

from metrics_app.pilot.effects import Effect, count_cells
from metrics_app.pilot.pairing import PairKind, PairTally
from metrics_app.statistics.rates import Rate, mean_share, proportion, ratio
from metrics_app.statistics.trials import Tally

# Each band's name, and its lowest value.
FIRST_INTERVENTION_BANDS = {"0": 0, "1": 1, "2": 2, "3-4": 3, "5-9": 5, "10+": 10}
INTERVENTION_BANDS = {"0": 0, "1": 1, "2": 2, "3+": 3}


@dataclass(frozen=True)
class Ceilings:
    """The most that success could gain."""

    best_of_two: float | None  # from running the baseline twice, and always keeping the better run
    perfect_critic: float | None  # from the candidate, used only where the baseline fails: p·r


@dataclass(frozen=True)
class Harm:
    band: str
    pairs: int
    disruption: Rate
    recovery: Rate


def noise_floor(tallies: Iterable[Tally]) -> Rate:
    """How often two of the baseline's own trials of a task end differently. `n` counts tasks."""
    shares = []
    for trials, passed, tasks in tallies:
        if trials > 1:
            shares.append((2 * passed * (trials - passed) / (trials * (trials - 1)), tasks))
    return mean_share(
        sum(tasks for _, tasks in shares),
        fsum(share * tasks for share, tasks in shares),
        fsum(share**2 * tasks for share, tasks in shares),
    )


def ceilings(effect: Effect, noise: Rate) -> Ceilings:
    # A second try helps if the first fails and the second passes: half of all disagreements.
    return Ceilings(
        best_of_two=None if noise.value is None else noise.value / 2,
        perfect_critic=ratio(effect.recovered, effect.pairs),
    )


def first_intervention_band(pair: PairKind) -> str | None:
    return _band(pair.first_intervention, FIRST_INTERVENTION_BANDS)


def interventions_band(pair: PairKind) -> str | None:
    return _band(pair.interventions, INTERVENTION_BANDS)


def harm_by(
    tallies: Sequence[PairTally], band_of: Callable[[PairKind], str | None], bands: Iterable[str]
) -> list[Harm]:
    """Empty where the candidate marks no intervention."""
    if not any(tally.kind.interventions for tally in tallies):
        return []
    cells = {band: count_cells(t for t in tallies if band_of(t.kind) == band) for band in bands}
    return [
        Harm(
            band,
            counts.total(),
            proportion(counts["disrupted"], counts["disrupted"] + counts["both_succeed"]),
            proportion(counts["recovered"], counts["recovered"] + counts["both_fail"]),
        )
        for band, counts in cells.items()
        if counts
    ]


def _band(value: int | None, bands: dict[str, int]) -> str | None:
    if value is None:
        return None
    return next(name for name, least in reversed(bands.items()) if value >= least)
