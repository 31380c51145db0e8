import numpy as np
import pytest
from scipy import stats

from metrics_app.statistics.distributions import chi_square_tail, t_95
from metrics_app.statistics.rates import (
    Clusters,
    Rate,
    clustered_proportion,
    design_effect,
    effect_on_comparison,
    mean_share,
    product,
    proportion,
)
from metrics_app.statistics.trials import Tally, as_clusters, pass_k

SAMPLES = 3000


@pytest.fixture
def random():
    return np.random.default_rng(1)


def coverage(rates, truth):
    return np.mean([rate.low <= truth <= rate.high for rate in rates])


@pytest.mark.parametrize(("hits", "n"), [(0, 1), (1, 1), (0, 20), (41, 88), (517, 535), (3, 10**6)])
def test_wilsons_interval_agrees_with_scipy(hits, n):
    expected = stats.binomtest(hits, n).proportion_ci(method="wilson")
    rate = proportion(hits, n)
    assert (rate.low, rate.high) == pytest.approx(tuple(expected), abs=1e-12)


@pytest.mark.parametrize("freedom", [1, 2, 3, 4, 7, 30, 500])
def test_closed_forms_agree_with_scipy(freedom):
    assert t_95(freedom + 2) == pytest.approx(stats.t.ppf(0.975, freedom + 2), rel=0.002)
    for value in (0, 0.3, 5, 40, 600):
        assert chi_square_tail(value, freedom) == pytest.approx(stats.chi2.sf(value, freedom))


def test_nothing_to_judge_is_null():
    assert proportion(0, 0) == clustered_proportion(Clusters()) == Rate(None, 0, None, None, 0)
    assert mean_share(0, 0, 0).value is None
    assert product(proportion(1, 2), proportion(0, 0)).value is None


@pytest.mark.parametrize(
    ("tallies", "least", "most"),
    [
        pytest.param([Tally(1, 1, 30), Tally(1, 0, 10)], 1, 1, id="one call a run"),
        pytest.param([Tally(10, 9, 100)], 1, 1, id="failures spread evenly"),
        pytest.param([Tally(10, 10, 90), Tally(10, 0, 10)], 9.5, 10, id="all in the same runs"),
        pytest.param([Tally(50, 45)], 50, 50, id="one run is one observation"),
        pytest.param([Tally(10, 10, 100)], 5.6, 5.8, id="no failure to go by"),
    ],
)
def test_design_effect(tallies, least, most):
    assert least <= design_effect(as_clusters(tallies)) <= most


def test_repeating_tasks_costs_a_comparison_nothing_where_both_sides_have_them():
    outcomes = as_clusters([Tally(4, 4, 50), Tally(4, 0, 50)])
    assert effect_on_comparison(outcomes, as_clusters([Tally(4, 2, 100)])) == 1
    assert effect_on_comparison(outcomes, outcomes) == pytest.approx(4, abs=0.1)


@pytest.mark.parametrize(("truth", "n"), [(0.5, 30), (0.9, 100), (0.3, 400)])
def test_an_interval_over_runs_covers_the_truth(random, truth, n):
    rates = [proportion(hits, n) for hits in random.binomial(n, truth, SAMPLES).tolist()]
    assert 0.93 <= coverage(rates, truth) <= 0.98


@pytest.mark.parametrize("runs", [50, 200])
@pytest.mark.parametrize("truth", [0.6, 0.9])
@pytest.mark.parametrize("correlation", [0.001, 0.1, 0.4])
def test_an_interval_over_clustered_steps_covers_the_truth(random, runs, truth, correlation):
    size, weight = (SAMPLES, runs), 1 / correlation - 1
    calls = 1 + random.poisson(random.gamma(2, 2.5, size))
    hits = random.binomial(calls, random.beta(truth * weight, (1 - truth) * weight, size))
    terms = [calls > 0, hits, calls, hits**2, hits * calls, calls**2]
    sums = [Clusters(*row) for row in np.stack(terms).sum(axis=2).T.tolist()]

    assert 0.93 <= coverage(map(clustered_proportion, sums), truth) <= 0.98
    if correlation == 0.4:
        assert coverage((proportion(each.hits, each.trials) for each in sums), truth) < 0.8


@pytest.mark.parametrize("n", [30, 200])
@pytest.mark.parametrize("extra_steps", [0.3, 2, 10])
def test_the_interval_of_efficiency_covers_the_truth(random, n, extra_steps):
    values = 6 / (6 + random.poisson(random.exponential(extra_steps, (SAMPLES, n))))
    rates = map(mean_share, [n] * SAMPLES, values.sum(axis=1), (values**2).sum(axis=1))
    assert 0.93 <= coverage(rates, values.mean()) <= 0.98


def test_a_few_equal_values_are_not_certain():
    assert mean_share(3, 3, 3).low < 0.5
    assert mean_share(3, 1.5, 0.75).low < 0.3


@pytest.mark.parametrize(("share", "reviewed", "runs"), [(0.1, 40, 300), (0.4, 60, 200)])
def test_the_interval_of_a_cost_covers_the_truth(random, share, reviewed, runs):
    named, failed = random.binomial([reviewed, runs], [share, 0.35], (SAMPLES, 2)).T.tolist()
    costs = [
        product(proportion(a, reviewed), proportion(b, runs))
        for a, b in zip(named, failed, strict=True)
    ]
    assert 0.93 <= coverage(costs, share * 0.35) <= 0.98


def test_pass_k():
    curve = pass_k([Tally(4, 4), Tally(4, 2, tasks=2), Tally(2, 0)])
    assert [rate.value for rate in curve.values()] == pytest.approx([1 / 2, 1 / 3, 1 / 3, 1 / 3])
    assert [rate.n for rate in curve.values()] == [4, 4, 3, 3]
    assert pass_k([]) == {}
