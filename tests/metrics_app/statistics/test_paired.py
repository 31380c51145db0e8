from collections import Counter

import numpy as np
import pytest
from scipy import stats

from metrics_app.statistics.paired import (
    TaskChange,
    gain_interval,
    mcnemar,
    permutation_p_value,
    tasks_to_settle,
)


def changes_of(gains, pairs=1):
    return Counter(TaskChange(int(gain), pairs) for gain in gains)


def simulate(rng, tasks, trials, lift):
    """Tasks of uneven difficulty, on which the candidate's effect is uneven too."""
    before = rng.beta(1.2, 0.8, tasks)
    after = before + (1 - before) * rng.binomial(1, lift, tasks) * 0.8
    return changes_of(rng.binomial(trials, after) - rng.binomial(trials, before), trials)


@pytest.mark.parametrize(("lost", "won"), [(0, 9), (16, 3), (4, 7), (5, 5), (1, 0), (2400, 2550)])
def test_mcnemar_agrees_with_scipy(lost, won):
    assert mcnemar(lost, won) == pytest.approx(stats.binomtest(lost, lost + won).pvalue)
    assert permutation_p_value(changes_of([-1] * lost + [1] * won + [0])) == mcnemar(lost, won)


@pytest.mark.parametrize(
    "gains", [[3, 1, -1, 2, 4, 0, 2], [-4, -4, 1, -2, -3], [2, -1, -1], [2, 2]]
)
def test_permuting_whole_tasks_agrees_with_scipy(gains):
    exact = stats.permutation_test([gains], np.sum, permutation_type="samples", n_resamples=np.inf)
    assert permutation_p_value(changes_of(gains, 4)) == pytest.approx(exact.pvalue)


def test_a_very_large_pilot_gets_the_normal_limit():
    gains = [2] * 1050 + [-2] * 1000 + [1] * 1060 + [-1] * 1000
    expected = 2 * stats.norm.sf(160 / np.sqrt(np.square(gains).sum()))
    assert permutation_p_value(changes_of(gains, 4)) == pytest.approx(expected, rel=0.03)


def test_the_interval_for_single_trials_is_agresti_and_mins():
    # With half a pair added to each cell: 10/52 ± 1.96 · √(15 − 100/52) / 52.
    interval = gain_interval(changes_of([1] * 12 + [-1] * 2 + [0] * 36))
    assert interval == pytest.approx((0.0560, 0.3286), abs=1e-4)


def test_the_interval_for_many_tasks_agrees_with_resampling_them():
    rng = np.random.default_rng(1)
    changes = simulate(rng, 400, 4, 0.4)
    gains = [change.gain / 4 for change in changes.elements()]
    resampled = stats.bootstrap([gains], np.mean, method="percentile", rng=rng).confidence_interval
    assert gain_interval(changes) == pytest.approx(tuple(resampled), abs=0.004)


@pytest.mark.parametrize(("tasks", "trials"), [(25, 1), (100, 1), (12, 4), (40, 4), (20, 8)])
@pytest.mark.parametrize("lift", [0, 0.4])
def test_intervals_cover_the_truth_and_equal_variants_seldom_differ(tasks, trials, lift):
    rng = np.random.default_rng(tasks * trials)
    pilots = [simulate(rng, tasks, trials, lift) for _ in range(1500)]
    truth = 0.4 * lift * 0.8

    covered = np.mean([low <= truth <= high for low, high in map(gain_interval, pilots)])
    assert 0.93 <= covered <= 0.98
    if not lift:
        assert np.mean([permutation_p_value(each) < 0.05 for each in pilots]) <= 0.05


@pytest.mark.parametrize(
    ("gains", "needed"),
    [
        # (1.96·√(11/49) + 0.84·√(11/49 − 9/2401))² / (3/49)² = 467.7
        pytest.param([1] * 7 + [-1] * 4 + [0] * 38, 468, id="by power"),
        pytest.param([1] * 3, 6, id="a clean sweep still needs six"),
        pytest.param([1, -1], None, id="no gain"),
    ],
)
def test_tasks_to_settle(gains, needed):
    assert tasks_to_settle(changes_of(gains)) == needed
