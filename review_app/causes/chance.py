"""Agreement beyond chance: 1 is perfect, 0 is what guessing gives, and null is undefined."""

from collections import Counter
from collections.abc import Hashable, Sequence

Answers = Sequence[Hashable]  # what two or more reviewers said of one run


def pairs_agreeing(answers: Answers) -> float:
    """The share of the pairs of reviewers who gave the same answer."""
    same = sum(count * (count - 1) for count in Counter(answers).values())
    return same / (len(answers) * (len(answers) - 1))


def krippendorff_alpha(runs: Sequence[Answers]) -> float | None:
    """For labels that all runs share. Chance is two answers drawn from all that were given."""
    pooled = [answer for answers in runs for answer in answers]
    if not pooled:
        return None
    observed = sum(len(answers) * pairs_agreeing(answers) for answers in runs) / len(pooled)
    return _beyond(observed, pairs_agreeing(pooled))


def kappa_among_options(runs: Sequence[tuple[Answers, int]]) -> float | None:
    """For runs that each have their own number of options. Chance is picking one blindly."""
    if not runs:
        return None
    observed = sum(pairs_agreeing(answers) for answers, _ in runs) / len(runs)
    return _beyond(observed, sum(1 / options for _, options in runs) / len(runs))


def _beyond(observed: float, chance: float) -> float | None:
    return (observed - chance) / (1 - chance) if chance < 1 else None
