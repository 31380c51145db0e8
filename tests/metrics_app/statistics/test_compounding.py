from collections import defaultdict

import numpy as np
import pytest
from scipy import optimize, stats

from metrics_app.statistics.compounding import Length, fit, q_needed, success_at
from metrics_app.statistics.trials import Tally
from tests.thorough import only_if_thorough


def simulate(random, success_of, tasks, trials=1):
    tallies = defaultdict(list)
    for steps in random.integers(2, 20, tasks).tolist():
        tallies[steps].append(Tally(trials, int(random.binomial(trials, success_of(steps)))))
    return tallies


def test_the_fit_agrees_with_scipy():
    counts = {3: (18, 20), 10: (11, 20), 25: (2, 10)}

    def surprise(q):
        return -sum(stats.binom.logpmf(hits, runs, q**n) for n, (hits, runs) in counts.items())

    best = optimize.minimize_scalar(surprise, bounds=(0.5, 0.999), options={"xatol": 1e-9})
    q = fit({n: [Tally(1, 1, s), Tally(1, 0, t - s)] for n, (s, t) in counts.items()}).q
    assert q.value == pytest.approx(best.x)
    for end in (q.low, q.high):
        assert 2 * (surprise(end) - best.fun) == pytest.approx(stats.chi2.ppf(0.95, 1))


@pytest.mark.parametrize(("q", "tasks", "trials"), [(0.95, 150, 1), (0.98, 150, 1), (0.9, 50, 3)])
@only_if_thorough
def test_the_fit_recovers_a_known_q(q, tasks, trials):
    random = np.random.default_rng(1)
    fits = [fit(simulate(random, lambda n: q**n, tasks, trials)) for _ in range(400)]

    assert np.mean([each.q.value for each in fits]) == pytest.approx(q, abs=0.002)
    assert 0.93 <= np.mean([each.q.low <= q <= each.q.high for each in fits]) <= 0.98
    assert np.mean([each.fits is False for each in fits]) <= 0.07  # 5%, and noise


def test_success_that_ignores_length_does_not_fit():
    assert fit(simulate(np.random.default_rng(1), lambda n: 0.6, 400)).fits is False


@pytest.mark.parametrize(("successes", "q"), [(0, 0), (10, 1)])
def test_runs_that_all_end_alike_give_an_end_of_the_scale_and_no_test(successes, q):
    found = fit({2: [Tally(10, successes)], 50_000: [Tally(10, successes)]})
    assert (found.q.value, found.fits) == (q, None)
    assert found.q.low < found.q.high


def test_one_length_cannot_test_the_curve():
    found = fit({2: [Tally(1, 1, 16), Tally(1, 0, 9)]})
    assert (found.q.value, found.fits) == (pytest.approx(0.8), None)


def test_what_if():
    assert success_at([Length(10, 5, 0)], 0.95) == pytest.approx(0.5987, abs=1e-4)
    assert success_at([Length(1, 3, 0), Length(2, 1, 0)], 0.5) == 0.4375
    assert q_needed([Length(15, 5, 0)], 0.9) == pytest.approx(0.9 ** (1 / 15))
