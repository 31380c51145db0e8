"""Turns a run's inputs into its risk, and into the reasons for it."""

import zlib
from collections.abc import Mapping
from dataclasses import dataclass, field
from math import exp
from typing import NamedTuple

import msgspec

from metrics_app.risk.evidence import ALL_TYPES, plain_evidence, plain_log_odds
from metrics_app.risk.features import EVIDENCE, features_of, learned_reason
from metrics_app.risk.inputs import RiskInputs

FOLDS = 10
MIN_GRADES = 20
MIN_OF_EACH_OUTCOME = 5
MAX_REASONS = 3
_WORTH_MENTIONING = 0.25  # in log-odds
_OPINION_REASONS = {
    "failure": "The judge thinks that it failed.",
    "unsure": "The judge is unsure, as it has often been of failed runs.",
    "success": "The judge thinks that it succeeded, but has often said so of failed runs.",
}

# What an opinion adds to the log-odds: by the judge's model and its verdict, once for each fold.
OpinionWeights = dict[str, dict[str, list[float]]]


def has_enough_grades(grades: int, failures: int) -> bool:
    """Whether they are enough to learn from, or to judge a guess by."""
    return grades >= MIN_GRADES and min(failures, grades - failures) >= MIN_OF_EACH_OUTCOME


def fold_of(trace_id: str) -> int:
    return zlib.crc32(trace_id.encode()) % FOLDS


class Subject(NamedTuple):
    """A run to score."""

    trace_id: str
    task_type: str
    inputs: RiskInputs

    @property
    def fold(self) -> int:
        return fold_of(self.trace_id)


class Weights(msgspec.Struct, frozen=True):
    """What is added to the plain log-odds, once for each fold.

    The numbers of a fold were learned from the graded runs of all other folds. So no run's risk
    has seen its own outcome, and a graded run is scored exactly as an ungraded one is.
    """

    intercepts: list[float]
    features: dict[str, list[float]]


@dataclass(frozen=True)
class Scorer:
    usual_steps: Mapping[str, int] = field(default_factory=dict)  # see `usual_lengths`
    weights: Weights | None = None
    weights_checksum: int = 0
    opinion_weights: OpinionWeights = field(default_factory=dict)

    def usual_for(self, task_type: str) -> int | None:
        return self.usual_steps.get(task_type, self.usual_steps.get(ALL_TYPES))

    def basis(self, task_type: str, has_opinion: bool) -> int:
        """Stored beside a run's risk. It changes whenever that must be worked out again."""
        basis = f"{self.weights_checksum} {self.usual_for(task_type)}"
        if has_opinion:
            basis += msgspec.json.encode(self.opinion_weights, order="sorted").decode()
        return zlib.crc32(basis.encode())

    def risk(self, run: Subject) -> float:
        return _probability(self._log_odds(run) + self._opinion_weight(run))

    def risk_before_opinion(self, run: Subject) -> float | None:
        return _probability(self._log_odds(run)) if run.inputs.opinion else None

    def reasons(self, run: Subject) -> list[str]:
        """What raises the risk most, strongest first."""
        learned = self._learned(run)
        weighed = [
            (each.weight * each.amount + learned.pop(f"{EVIDENCE}:{each.name}", 0), each.reason)
            for each in plain_evidence(run.inputs, self.usual_for(run.task_type))
        ]
        if opinion := run.inputs.opinion:
            weighed.append((self._opinion_weight(run), _OPINION_REASONS[opinion.outcome]))
        if learned:
            strongest = max(learned, key=learned.__getitem__)
            if learned[strongest] > 0:  # it is named as the reason for all the small weights
                weighed.append((sum(learned.values()), learned_reason(strongest)))
        weighed.sort(reverse=True)
        return [reason for weight, reason in weighed[:MAX_REASONS] if weight >= _WORTH_MENTIONING]

    def _log_odds(self, run: Subject) -> float:
        log_odds = plain_log_odds(run.inputs, self.usual_for(run.task_type))
        if self.weights:
            log_odds += self.weights.intercepts[run.fold] + sum(self._learned(run).values())
        return log_odds

    def _opinion_weight(self, run: Subject) -> float:
        opinion = run.inputs.opinion
        by_fold = opinion and self.opinion_weights.get(opinion.model, {}).get(opinion.outcome)
        return by_fold[run.fold] if by_fold else 0

    def _learned(self, run: Subject) -> dict[str, float]:
        """What each feature adds to the log-odds."""
        if self.weights is None:
            return {}
        known, fold = self.weights.features, run.fold
        features = features_of(run.inputs, run.task_type, self.usual_for(run.task_type))
        return {
            name: known[name][fold] * value for name, value in features.items() if name in known
        }


def _probability(log_odds: float) -> float:
    return round(1 / (1 + exp(-max(log_odds, -30))), 4)
