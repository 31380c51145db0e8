"""The weight that a judge's opinions have earned on a project's graded runs."""

from collections import Counter
from collections.abc import Sequence
from math import log
from typing import NamedTuple

from metrics_app.risk.scoring import FOLDS, has_enough_grades

# Each outcome starts with this many imaginary runs, on which the judge only guessed.
_PRIOR_RUNS = 1
# A weight counts only as far as its chi-squared statistic exceeds this, which chance seldom does.
_MIN_EVIDENCE = 2


class GradedOpinion(NamedTuple):
    fold: int
    opinion: str
    failed: bool


def earned_weights(graded: Sequence[GradedOpinion]) -> dict[str, list[float]]:
    """Each fold's weights come from the other folds, so no run's risk has seen its own grade."""
    if not has_enough_grades(len(graded), sum(each.failed for each in graded)):
        return {}
    counts = Counter(graded)
    weights = {
        opinion: [_weight(opinion, counts, without_fold=fold) for fold in range(FOLDS)]
        for opinion in sorted({each.opinion for each in counts})
    }
    return {opinion: by_fold for opinion, by_fold in weights.items() if any(by_fold)}


def _weight(opinion: str, counts: Counter[GradedOpinion], without_fold: int) -> float:
    """The log of how much more often the judge says this of a failure than of a success.

    Such a ratio does not depend on how many of the judged runs failed. So a judge that read only
    the riskiest runs earns nothing from that alone.
    """
    runs: Counter[bool] = Counter()
    said: Counter[bool] = Counter()
    for each, count in counts.items():
        if each.fold != without_fold:
            runs[each.failed] += count
            said[each.failed] += count * (each.opinion == opinion)
    if not (runs[True] and runs[False] and 0 < said.total() < runs.total()):
        return 0.0
    usual = said.total() / runs.total()
    gap = said[True] / runs[True] - said[False] / runs[False]
    evidence = gap**2 / (usual * (1 - usual) * (1 / runs[True] + 1 / runs[False]))
    if evidence <= _MIN_EVIDENCE:
        return 0.0
    of_failures, of_successes = (
        (said[failed] + _PRIOR_RUNS * usual) / (runs[failed] + _PRIOR_RUNS)
        for failed in (True, False)
    )
    return round(log(of_failures / of_successes) * (1 - _MIN_EVIDENCE / evidence), 2)
