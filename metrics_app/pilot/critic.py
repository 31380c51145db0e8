"""How well a critic's score predicts failure. Good predictions do not prove that it helps."""

from bisect import bisect_left
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import accumulate, pairwise
from math import fsum
from typing import Literal

from metrics_app.pilot.scores import has_score, values_of_risk, values_of_score
from metrics_app.statistics.prediction import Scored, auroc
from metrics_app.statistics.rates import Rate, proportion
from traces_app.filtering.selection import Selection
from traces_app.vocabulary import Outcome

Meaning = Literal["failure", "success"]

RISK = "risk"  # Misstep's own, unless the project has a score of this name

_CALIBRATION_EDGES = (None, 0.2, 0.4, 0.6, 0.8, None)
_THRESHOLDS = 9


@dataclass(frozen=True)
class CalibrationBin:
    foreseen: float  # the mean chance of failure that the score gave
    failure: Rate
    query: str


@dataclass(frozen=True)
class Threshold:
    """The result of flagging every run with this score or a worse one."""

    value: float
    flagged: Rate
    caught: Rate  # of the failures
    false_alarms: Rate  # of the successes
    precision: Rate  # the failure rate among the flagged runs
    query: str


@dataclass(frozen=True)
class Critic:
    score: str
    variant: str  # whose runs it is judged on
    high_means: Meaning  # whichever way fits the outcomes better
    auroc: Rate
    brier: float | None  # this and the calibration only for a score from 0 to 1
    calibration: list[CalibrationBin]
    thresholds: list[Threshold]
    query: str


def judge_critic(selection: Selection, variants: Sequence[str], score: str) -> Critic | None:
    """Uses the first variant that has the score, so list those without interventions first."""
    is_risk = score == RISK and not has_score(selection.project, RISK)
    for variant in variants:
        runs = selection.without("outcome").narrow(variant=variant)
        if scored := values_of_risk(runs) if is_risk else values_of_score(runs, score):
            judged = runs.narrow(outcome=[Outcome.SUCCESS, Outcome.FAILURE])
            return _critic(_Scores(judged, score, scored, is_risk), variant)
    return None


@dataclass(frozen=True)
class _Scores:
    selection: Selection
    name: str
    scored: list[Scored]  # sorted by value
    is_risk: bool

    def between(self, low: float | None, high: float | None) -> list[Scored]:
        start = 0 if low is None else bisect_left(self.scored, (low,))
        return self.scored[start : None if high is None else bisect_left(self.scored, (high,))]

    def query(self, low: float | None, high: float | None) -> str:
        span = "..".join("" if end is None else repr(end) for end in (low, high))
        within = {"risk": span} if self.is_risk else {"score": f"{self.name}:{span}"}
        return self.selection.narrow(**within).query


def _critic(scores: _Scores, variant: str) -> Critic:
    area = auroc(scores.scored)
    is_reversed = not scores.is_risk and area.value is not None and area.value < 0.5
    means: Meaning = "success" if is_reversed else "failure"
    is_probability = scores.scored[0].value >= 0 and scores.scored[-1].value <= 1
    return Critic(
        score=scores.name,
        variant=variant,
        high_means=means,
        auroc=area if means == "failure" else area.complement(),
        brier=_brier(scores.scored, means) if is_probability else None,
        calibration=_calibration(scores, means) if is_probability else [],
        thresholds=_thresholds(scores, means),
        query=scores.query(None, None),
    )


def _brier(scored: list[Scored], means: Meaning) -> float:
    errors = (
        each.failures * (1 - _risk(each, means)) ** 2 + each.successes * _risk(each, means) ** 2
        for each in scored
    )
    return fsum(errors) / sum(_counts(scored))


def _calibration(scores: _Scores, means: Meaning) -> list[CalibrationBin]:
    bins = []
    for low, high in pairwise(_CALIBRATION_EDGES):
        if inside := scores.between(low, high):
            failures, successes = _counts(inside)
            runs = failures + successes
            risk = fsum(_risk(each, means) * (each.failures + each.successes) for each in inside)
            bins.append(
                CalibrationBin(risk / runs, proportion(failures, runs), scores.query(low, high))
            )
    return sorted(bins, key=lambda each: each.foreseen)


def _thresholds(scores: _Scores, means: Meaning) -> list[Threshold]:
    """At about each tenth of the runs, the strictest first."""
    scored = scores.scored
    totals = list(accumulate(each.failures + each.successes for each in scored))
    tenths = (totals[-1] * step / (_THRESHOLDS + 1) for step in range(1, _THRESHOLDS + 1))
    cuts = {bisect_left(totals, tenth) + 1 for tenth in tenths} - {len(scored)}
    all_failures, all_successes = _counts(scored)
    thresholds = []
    for cut in sorted(cuts, reverse=means == "failure"):
        edge = scored[cut].value
        ends = (edge, None) if means == "failure" else (None, edge)
        failures, successes = _counts(scores.between(*ends))
        thresholds.append(
            Threshold(
                value=edge if means == "failure" else scored[cut - 1].value,
                flagged=proportion(failures + successes, totals[-1]),
                caught=proportion(failures, all_failures),
                false_alarms=proportion(successes, all_successes),
                precision=proportion(failures, failures + successes),
                query=scores.query(*ends),
            )
        )
    return thresholds


def _risk(scored: Scored, means: Meaning) -> float:
    return scored.value if means == "failure" else 1 - scored.value


def _counts(scored: Sequence[Scored]) -> tuple[int, int]:
    return sum(each.failures for each in scored), sum(each.successes for each in scored)
