"""Agreement corrected for chance: 1 is perfect, 0 is what guessing gives, None is undefined."""

from collections import Counter
from collections.abc import Collection, Hashable, Sequence

Answers = Sequence[Hashable]  # the answers of two or more reviewers for one run


def pairs_agreeing(answers: Answers) -> float:
    """The share of the pairs of reviewers who gave the same answer."""
    same = sum(count * (count - 1) for count in Counter(answers).values())
    return same / (len(answers) * (len(answers) - 1))


def krippendorff_alpha(runs: Collection[Answers]) -> float | None:
    """For labels that all runs share. Chance means drawing two of all the given answers."""
    pooled = [answer for answers in runs for answer in answers]
    if not pooled:
        return None
    observed = sum(len(answers) * pairs_agreeing(answers) for answers in runs) / len(pooled)
    return _corrected(observed, pairs_agreeing(pooled))


def kappa_among_options(runs: Sequence[tuple[Answers, int]]) -> float | None:
    """For runs that each have their own number of options. Chance means picking one at random."""
    if not runs:
        return None
    observed = sum(pairs_agreeing(answers) for answers, _ in runs) / len(runs)
    return _corrected(observed, sum(1 / options for _, options in runs) / len(runs))


def _corrected(observed: float, chance: float) -> float | None:
    return (observed - chance) / (1 - chance) if chance < 1 else None
