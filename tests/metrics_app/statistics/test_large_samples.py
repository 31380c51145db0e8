"""Seeded simulations. Run this file as a script for the figures in docs/pilot.md."""

import random
from collections import defaultdict

import pytest

from metrics_app.statistics.large_samples import Moments, Shared, difference_of_sums
from metrics_app.statistics.shuffling import Observation, difference
from tests.metrics_app.statistics import test_shuffling as simulations
from tests.thorough import only_if_thorough


def from_sums(before, after, *, step):
    """What the database would add up."""
    tasks = defaultdict(lambda: ([], []))
    for side, observations in enumerate((before, after)):
        for task_type, task, total, size in observations:
            tasks[task_type, task][side].append(Moments.of(total, size))
    shared, by_type = [], defaultdict(lambda: ([], []))
    for (task_type, _), (old, new) in tasks.items():
        if old and new:
            shared.append(shared_task(Moments.joined(old), Moments.joined(new)))
        else:
            runs = Moments.joined(old or new)
            by_type[task_type][bool(new)].append(Moments.of(runs.total, runs.size))
    others = [tuple(map(Moments.joined, both)) for both in by_type.values()]
    return difference_of_sums(Shared.joined(shared), others, step=step)


def shared_task(old, new):
    both = Moments.joined([old, new])
    mean, chance, share = both.total / both.size, new.tasks / both.tasks, new.size / both.size
    excess, weight = new.total - new.size * mean, old.size * share
    squares = both.tt - 2 * mean * both.ts + mean**2 * both.ss
    imbalance = ((1 - share) ** 2 * new.ss + share**2 * old.ss) / both.ss
    return Shared(
        tasks=1,
        weight=weight,
        before=weight * old.total / old.size,
        after=weight * new.total / new.size,
        changed=abs(excess) > 1e-9,
        variance=excess**2,
        variance_of_runs=squares
        * both.tasks
        / (both.tasks - 1)
        * max(chance * (1 - chance), imbalance),
        runs=both.tasks,
        uneven=old.tasks != new.tasks,
    )


@pytest.mark.parametrize(
    ("old", "new"),
    [
        pytest.param({"tasks": 300, "skew": 3}, {"tasks": 300, "failing": 0.02}, id="even"),
        pytest.param({"tasks": 500, "bunched": True}, {"tasks": 30}, id="one small side"),
        pytest.param(
            {"tasks": 150, "trials": 3, "shared": True},
            {"tasks": 150, "shared": True, "failing": 0.02},
            id="shared tasks",
        ),
    ],
)
def test_sums_agree_with_shuffling(old, new):
    rng = random.Random(2)
    sides = (zip(*simulations.runs(rng, **settings), strict=True) for settings in (old, new))
    for before, after, step in zip(*sides, (1, 1, 1, 0, 0), strict=True):
        exact, found = (test(before, after, step=step) for test in (difference, from_sums))

        assert (found.before, found.after) == pytest.approx((exact.before, exact.after))
        assert found.tasks == exact.tasks
        assert max(found.p_value, 1e-4) == pytest.approx(max(exact.p_value, 1e-4), rel=0.25)


def test_one_outlier_does_not_hide_the_scatter_of_the_rest():
    before, after = (
        [Observation("t", object(), (-1) ** n + shift, 1) for n in range(500)] for shift in (0, 0.1)
    )
    after.append(Observation("t", object(), 100, 1))
    assert from_sums(before, after, step=0).p_value > 0.05


def test_equal_amounts_are_not_tested():
    before, after = ([Observation("t", object(), 0.1, 1) for _ in range(n)] for n in (30, 70))
    assert from_sums(before, after, step=0).p_value is None


@only_if_thorough
def test_equal_variants_seldom_differ():
    shares = [simulations.false_alarms(case, 50, from_sums) for case in simulations.EQUAL_VARIANTS]
    assert sum(shares) / len(shares) <= 0.06


if __name__ == "__main__":
    simulations.print_figures(from_sums)
