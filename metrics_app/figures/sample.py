"""The part of a project's random sample that lies in one group of runs, and its estimates."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from itertools import chain
from typing import NamedTuple

from metrics_app.statistics.estimates import Observation, estimate, matches_share
from metrics_app.statistics.rates import Rate
from traces_app.vocabulary import RIGHT_STOPS, Stop


class Grade(NamedTuple):
    weight: float  # 0 while the sample says nothing about runs like it
    risk: float
    succeeded: bool
    stop: str
    efficiency: float | None
    risk_from_opinion: float = 0  # the part of its risk that the judge's opinion added
    has_late_opinion: bool = False  # the judge read it after the draw


@dataclass(frozen=True, slots=True)
class Sample:
    grades: tuple[Grade, ...] = ()
    ungraded: int = 0
    runs_covered: int = 0
    total_risk: float = 0  # of the covered runs
    is_assumed: bool = False  # which runs it covers was not recorded, so their risk is not used
    risk_from_opinions: float = 0  # the part of `total_risk` that opinions added
    late_opinions: int = 0  # of the covered runs

    @classmethod
    def joined(cls, parts: Sequence["Sample"]) -> "Sample":
        return cls(
            tuple(chain.from_iterable(part.grades for part in parts)),
            sum(part.ungraded for part in parts),
            sum(part.runs_covered for part in parts),
            sum(part.total_risk for part in parts),
            any(part.is_assumed for part in parts),
            sum(part.risk_from_opinions for part in parts),
            sum(part.late_opinions for part in parts),
        )

    def success(self) -> Rate:
        return self._share(lambda grade: grade.succeeded)

    def stop_correctness(self) -> Rate:
        return self._share(
            lambda grade: None if grade.stop == Stop.UNKNOWN else grade.stop in RIGHT_STOPS
        )

    def step_efficiency(self) -> Rate:
        return self._mean(lambda grade: grade.efficiency)

    def _share(self, holds: Callable[[Grade], bool | None]) -> Rate:
        return replace(self._mean(holds), hits=sum(bool(holds(grade)) for grade in self.grades))

    def _mean(self, value_of: Callable[[Grade], float | None]) -> Rate:
        risks, total_risk = self._risks()
        sample = [
            Observation(value_of(grade), grade.weight, risk)
            for grade, risk in zip(self.grades, risks, strict=True)
        ]
        uses_risk = self.runs_covered and not self.is_assumed
        return estimate(sample, total_risk / self.runs_covered if uses_risk else None)

    def _risks(self) -> tuple[list[float], float]:
        """Each graded run's risk, and the total of the covered runs.

        After a draw, someone may have the judge read just the graded runs, or just the failures
        among them. Their risk is then unlike that of the other runs and would bias the estimate,
        so opinions are left out.
        """
        late = [(grade.has_late_opinion, grade.weight) for grade in self.grades]
        if not self.late_opinions or matches_share(late, self.late_opinions / self.runs_covered):
            return [grade.risk for grade in self.grades], self.total_risk
        before_opinions = [grade.risk - grade.risk_from_opinion for grade in self.grades]
        return before_opinions, self.total_risk - self.risk_from_opinions


NO_SAMPLE = Sample()
