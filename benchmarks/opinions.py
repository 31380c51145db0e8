"""Simulates judges, to see what their opinions do to the estimate of success.

    python -m benchmarks.opinions [ROUNDS]

Each round grades 50 of 1,000 simulated runs, and weighs the opinions with the product's own code.
"""

import random
import sys
from collections import Counter
from collections.abc import Callable
from functools import cache
from statistics import fmean
from typing import NamedTuple

from metrics_app.figures.sample import Grade, Sample
from metrics_app.risk.inputs import Opined, RiskInputs
from metrics_app.risk.opinions import GradedOpinion, earned_weights
from metrics_app.risk.scoring import Scorer, Subject, fold_of
from metrics_app.statistics.rates import Rate
from traces_app.vocabulary import FindingKind

RUNS, GRADES, AGENTS = 1000, 50, 20
_MODEL = "simulated"
_ID_IN_EACH_FOLD = list({fold_of(str(number)): str(number) for number in range(100)}.values())


class Run(NamedTuple):
    trace_id: str
    steps: int
    has_loop: bool
    failed: bool
    opinion: str
    in_random_half: bool


class Reads(NamedTuple):
    """Which runs the judge reads before the draw, and which of the drawn ones after it."""

    before: Callable[[Run], bool]
    after: Callable[[Run], bool] = lambda _: False


READS = {
    "all runs": Reads(lambda _: True),
    "no run": Reads(lambda _: False),
    "a random half": Reads(lambda run: run.in_random_half),
    "the riskiest": Reads(lambda run: run.has_loop or run.steps == 16),
    "only the graded runs": Reads(lambda _: False, lambda _: True),
    "a random half, then the graded failures": Reads(
        lambda run: run.in_random_half, lambda run: run.failed
    ),
}
# The share of failures that it passes, and of successes that it fails.
JUDGES = {
    "right 95% of the time": (0.05, 0.05),
    "passes a third of the failures": (1 / 3, 0),
    "guesses": (0.5, 0.5),
}


class Result(NamedTuple):
    coverage: float  # of the true success rate, by the 95% interval
    width: float
    width_without_judge: float
    bias: float


def simulate(judge: str, reads: str, rounds: int) -> Result:
    rng = random.Random(0)
    agents = [_runs_of_an_agent(rng, *JUDGES[judge]) for _ in range(AGENTS)]
    results = []
    for number in range(rounds):
        runs = agents[number % AGENTS]
        drawn, truth = rng.sample(runs, GRADES), fmean(not run.failed for run in runs)
        (value, low, high), (_, plain_low, plain_high) = (
            _figures(_estimate(Counter(runs), drawn, READS[each])) for each in (reads, "no run")
        )
        results.append((low <= truth <= high, high - low, plain_high - plain_low, value - truth))
    return Result(*map(fmean, zip(*results, strict=True)))


def _runs_of_an_agent(
    rng: random.Random, passes_failures: float, fails_successes: float
) -> list[Run]:
    """From a fifth to a half of them fail. Failures are a little longer, and loop more often."""
    failure_rate, runs = rng.uniform(0.2, 0.5), []
    for _ in range(RUNS):
        failed = rng.random() < failure_rate
        is_wrong = rng.random() < (passes_failures if failed else fails_successes)
        opinion = "failure" if failed != is_wrong else "success"
        steps = rng.choice([4, 8, 8, 16] + [16] * failed)
        has_loop = rng.random() < (0.2 if failed else 0.05)
        runs.append(
            Run(rng.choice(_ID_IN_EACH_FOLD), steps, has_loop, failed, opinion, rng.random() < 0.5)
        )
    return runs


def _estimate(runs: Counter[Run], drawn: list[Run], reads: Reads) -> Rate:
    late = [run for run in drawn if reads.after(run) and not reads.before(run)]
    judged = [run for run in drawn if reads.before(run)] + late
    graded = [GradedOpinion(fold_of(run.trace_id), run.opinion, run.failed) for run in judged]
    scorer = Scorer({"": 8}, opinion_weights={_MODEL: earned_weights(graded)})

    def added(run: Run) -> float:
        return scorer.risk(_subject(run)) - _risk_before_opinion(run)

    grades = []
    for run in drawn:
        part = added(run) if run in judged else 0
        risk = _risk_before_opinion(run) + part
        grades.append(Grade(RUNS / GRADES, risk, not run.failed, "", None, part, run in late))
    from_opinions = sum(added(run) * n for run, n in runs.items() if reads.before(run))
    from_opinions += sum(map(added, late))
    return Sample(
        tuple(grades),
        runs_covered=RUNS,
        total_risk=sum(_risk_before_opinion(run) * n for run, n in runs.items()) + from_opinions,
        risk_from_opinions=from_opinions,
        late_opinions=len(late),
    ).success()


@cache
def _subject(run: Run) -> Subject:
    findings = [FindingKind.LOOP] * run.has_loop
    return Subject(
        run.trace_id, "", RiskInputs(run.steps, findings, opinion=Opined(_MODEL, run.opinion))
    )


@cache
def _risk_before_opinion(run: Run) -> float:
    return Scorer({"": 8}).risk(_subject(run))


def _figures(rate: Rate) -> tuple[float, float, float]:
    return rate.value or 0, rate.low or 0, rate.high or 0


def main(rounds: int) -> None:
    cases = [(judge, "all runs") for judge in JUDGES]
    cases += [("right 95% of the time", reads) for reads in list(READS)[2:]]
    for judge, reads in cases:
        result = simulate(judge, reads, rounds)
        print(
            f"{judge}; reads {reads}: coverage {result.coverage:.1%}, width {result.width:.1%} "
            f"({result.width_without_judge:.1%} without it), bias {result.bias:+.1%}"
        )


if __name__ == "__main__":
    main(int(sys.argv[1]) if len(sys.argv) > 1 else 1000)
