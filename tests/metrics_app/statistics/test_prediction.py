from collections import Counter

import numpy as np
import pytest
from scipy import stats

from metrics_app.statistics.prediction import Scored, auroc


def scored(failures, successes):
    failed, passed = Counter(failures), Counter(successes)
    return [Scored(value, failed[value], passed[value]) for value in sorted(failed | passed)]


def test_auroc_with_ties_agrees_with_scipy():
    rng = np.random.default_rng(0)
    failures, successes = rng.integers(2, 9, 40), rng.integers(0, 7, 70)
    expected = stats.mannwhitneyu(failures, successes).statistic / (40 * 70)
    assert auroc(scored(failures, successes)).value == pytest.approx(expected)


def test_its_interval_covers_the_truth():
    rng = np.random.default_rng(0)
    truth = stats.norm.cdf(1 / np.sqrt(2))
    areas = [auroc(scored(rng.normal(1, 1, 25), rng.normal(0, 1, 50))) for _ in range(1000)]
    assert 0.93 <= np.mean([area.low <= truth <= area.high for area in areas]) <= 0.98


def test_one_kind_of_outcome_gives_no_figure_and_a_few_runs_no_certainty():
    assert auroc(scored([1, 2], [])).value is None
    perfect = auroc(scored([3, 4], [1, 2]))
    assert (perfect.value, perfect.low < 0.5) == (1, True)
