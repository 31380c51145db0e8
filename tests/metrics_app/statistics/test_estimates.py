"""Seeded simulations of drawing, grading and estimating. `pytest -s` prints the figures."""

import random
from collections import Counter
from math import exp
from statistics import fmean
from typing import NamedTuple

import pytest

from metrics_app.statistics.estimates import Observation, estimate, grades_needed
from metrics_app.statistics.rates import mean_share, proportion
from metrics_app.statistics.weights import Drawn, Grading, weigh
from tests.thorough import only_if_thorough

ROUNDS = 600
RUNS = 1000


class Run(NamedTuple):
    key: int
    task_type: str
    success: bool
    efficiency: float | None
    risk: float


def agent(rng, quality):
    """A fifth of its runs are of a harder task type. `quality` is how well the risk sees it."""
    skill, runs = rng.uniform(-0.5, 2.5), []
    for key in range(RUNS):
        is_hard = key % 5 == 0
        difficulty = rng.gauss(1.5 * is_hard, 2) - skill
        success = rng.random() > 1 / (1 + exp(-difficulty))
        risk = 1 / (1 + exp(-quality * difficulty - rng.gauss(0, 1)))
        efficiency = min(1, rng.betavariate(4, 2) + 0.2 - 0.3 * risk) if success else None
        efficiency = efficiency and max(0.05, efficiency)
        runs.append(Run(key, "hard" if is_hard else "easy", success, efficiency, risk))
    return runs


def one_draw(size):
    return lambda rng, runs: ({run.key: 0 for run in runs}, rng.sample(runs, size), None, ())


def unequal_draws(rng, runs):
    """Forty of the hard runs, and then thirty of all that are left."""
    first = rng.sample([run for run in runs if run.task_type == "hard"], 40)
    taken = {run.key for run in first}
    second = rng.sample([run for run in runs if run.key not in taken], 30)
    return {run.key: int(run.task_type == "hard") for run in runs}, first + second, None, ()


def biased_reviews(rng, runs):
    """Half of the failures were reviewed by choice, and the sample is half done."""
    picked = {run.key for run in runs if not run.success and rng.random() < 0.5}
    return {run.key: 0 for run in runs}, rng.sample(runs, 100), 50, picked


def estimates(rng, runs, design, task_type, metric):
    strata, drawn, done, picked = design(rng, runs)
    graded = {run.key: Grading.GRADED for run in drawn[:done]}
    graded |= {run.key: Grading.PICKED for run in drawn if run.key in picked}
    rows = [
        Drawn(run.key, strata[run.key], run.task_type, graded.get(run.key, Grading.WAITING))
        for run in drawn
    ]
    weights = weigh(rows, Counter(strata.values())).weights
    group = [run for run in runs if task_type in (None, run.task_type)]
    sample = [
        Observation(getattr(run, metric), weights[run.key], run.risk)
        for run in group
        if run.key in weights
    ]
    truth = fmean(value for run in group if (value := getattr(run, metric)) is not None)
    return truth, estimate(sample, fmean(run.risk for run in group)), estimate(sample)


@pytest.mark.parametrize(
    ("quality", "design", "task_type", "metric", "max_width"),
    [
        pytest.param(1, one_draw(50), None, "success", 0.92, id="good risk"),
        pytest.param(1, one_draw(200), None, "success", 0.88, id="good risk, 200 grades"),
        pytest.param(0, one_draw(50), None, "success", 1.03, id="useless risk"),
        pytest.param(-1, one_draw(50), None, "success", 1.03, id="misleading risk"),
        pytest.param(1, one_draw(50), "hard", "success", 1.03, id="small group"),
        pytest.param(1, unequal_draws, None, "success", 1.03, id="unequal draws"),
        pytest.param(1, biased_reviews, None, "success", 1.03, id="biased extra reviews"),
        pytest.param(1, one_draw(50), None, "efficiency", 1.03, id="step efficiency"),
    ],
)
@only_if_thorough
def test_intervals_cover_the_truth_and_the_risk_does_no_harm(
    quality, design, task_type, metric, max_width
):
    rng = random.Random(0)
    agents = [agent(rng, quality) for _ in range(20)]
    results = [estimates(rng, agents[n % 20], design, task_type, metric) for n in range(ROUNDS)]

    coverage = fmean(rate.low <= truth <= rate.high for truth, rate, _ in results)
    width = fmean((rate.high - rate.low) / (plain.high - plain.low) for _, rate, plain in results)
    bias = fmean(rate.value - truth for truth, rate, _ in results)
    print(f"coverage {coverage:.1%}, width {width:.1%}, bias {bias:+.3f}")
    assert coverage >= 0.93
    assert width <= max_width
    assert abs(bias) < 0.015


def test_equal_weights_give_the_usual_intervals():
    def bounds(rate):
        return pytest.approx((rate.value, rate.low, rate.high))

    for values, usual in (
        ([1, 1, 0, 1], proportion(3, 4)),
        ([1, 1, 1], proportion(3, 3)),
        ([1, 1, 0.8, 0.5, None], mean_share(4, 3.3, 2.89)),
    ):
        rate = estimate([Observation(value, 7, 0.5) for value in values], 0.2)
        assert (rate.value, rate.low, rate.high) == bounds(usual)


def test_grading_one_task_type_says_nothing_of_another():
    drawn = [Drawn(n, 0, "refund", Grading.GRADED) for n in range(5)]
    drawn += [Drawn(n, 0, "booking", Grading.WAITING) for n in range(5, 10)]
    drawn += [Drawn(10, 0, "booking", Grading.PICKED)]

    weighting = weigh(drawn, {0: 110})
    assert weighting.weights == dict.fromkeys(range(5), 10)
    assert weighting.reach[0].by_task_type == {"refund": True, "booking": False}


@pytest.mark.parametrize(("hits", "n"), [(0, 0), (15, 30), (40, 50), (190, 380)])
def test_the_grades_needed_give_five_points(hits, n):
    total = n + grades_needed(proportion(hits, n))
    then = proportion(round(total * (hits / n if n else 0.5)), total)
    assert (then.high - then.low) / 2 == pytest.approx(0.05, abs=0.001)
