"""Seeded simulations. Run this file as a script for the figures in docs/pilot.md."""

import random
from math import comb, log

import pytest

from metrics_app.statistics.comparisons import significant
from metrics_app.statistics.shuffling import Observation, difference
from tests.thorough import only_if_thorough

# What differs from 200 runs a side of one task type, as the settings of each side.
EQUAL_VARIANTS = {
    "200 runs a side": ({}, {}),
    "skewed cost and time": ({"skew": 3}, {"skew": 3}),
    "12 runs a side": ({"tasks": 12}, {"tasks": 12}),
    "15 runs against 300": ({"tasks": 300}, {"tasks": 15}),
    "40 task types": ({"mix": [1] * 40}, {"mix": [1] * 40}),
    "a shifted mix": ({"mix": [9, 1]}, {"mix": [1, 9]}),
    "failures bunched in runs": ({"bunched": True}, {"bunched": True}),
    "five trials a task against one": ({"tasks": 20, "trials": 5}, {}),
    "shared tasks, ten trials against one": (
        {"tasks": 20, "trials": 10, "shared": True},
        {"tasks": 20, "shared": True},
    ),
}


def runs(rng, tasks=200, trials=1, mix=(1,), failing=0.01, skew=1, bunched=False, shared=False):
    """Each run as its tool success, loop, suspicion, cost and time. Later types are harder."""
    for number in range(tasks):
        (kind,) = rng.choices(range(len(mix)), mix)
        task = number if shared else rng.random()
        hardness = (1 + 4 * kind / len(mix)) * random.Random(task).choice([0.2, 1, 1.8])
        for _ in range(trials):
            calls, chance = 1 + int(rng.expovariate(1 / 4)), failing * hardness
            draws = [rng.random()] * calls if bunched else [rng.random() for _ in range(calls)]
            cost = hardness * calls * rng.lognormvariate(0, skew)
            parts = [
                (sum(draw >= chance for draw in draws), calls),
                (rng.random() < 0.05 * hardness, 1),
                (rng.random() < 0.1 * hardness, 1),
                (log(cost), 1),
                (log(1 + hardness * rng.paretovariate(1 / skew)), 1),
            ]
            yield [Observation(str(kind), task, *part) for part in parts]


def reported(rng, old, new, test):
    sides = (zip(*runs(rng, **settings), strict=True) for settings in (old, new))
    found = [
        test(before, after, step=step)
        for before, after, step in zip(*sides, (1, 1, 1, 0, 0), strict=True)
    ]
    tested = {n: each.p_value for n, each in enumerate(found) if each.p_value is not None}
    return [n for n, passed in zip(tested, significant([*tested.values()]), strict=True) if passed]


def false_alarms(case, repeats, test=difference):
    rng = random.Random(case)
    return sum(bool(reported(rng, *EQUAL_VARIANTS[case], test)) for _ in range(repeats)) / repeats


def falls_found(repeats, test=difference, **settings):
    rng = random.Random(1)
    found = (reported(rng, settings, settings | {"failing": 0.15}, test) for _ in range(repeats))
    return sum(0 in each for each in found) / repeats


@only_if_thorough
def test_equal_variants_seldom_differ():
    shares = [false_alarms(case, 50) for case in EQUAL_VARIANTS]
    assert sum(shares) / len(shares) <= 0.06
    assert max(shares) <= 0.14  # 50 repeats leave each share uncertain by six points


@pytest.mark.parametrize("bunched", [False, True])
def test_a_fall_from_99_to_85_percent_is_found(bunched):
    assert falls_found(30, bunched=bunched) >= 0.9


def failures(failed, count):
    return [Observation("t", object(), int(n < failed), 1) for n in range(count)]


def test_a_small_group_gets_about_the_exact_p_value():
    exact = 2 * sum(comb(8, k) * comb(412, 20 - k) for k in range(3, 9)) / comb(420, 20)
    found = difference(failures(5, 400), failures(3, 20), step=1)
    assert exact * 0.9 < found.p_value < exact * 1.6


def test_many_trials_of_one_task_prove_nothing():
    before, after = ([Observation("t", "a", total, 1)] * 50 for total in (0, 1))
    assert difference(before, after, step=1).p_value > 0.3


def test_equal_amounts_are_not_tested():
    before, after = ([Observation("t", object(), 0.1, 1) for _ in range(n)] for n in (30, 70))
    assert difference(before, after).p_value is None


def print_figures(test):
    for name in EQUAL_VARIANTS:
        print(f"{name}: {false_alarms(name, 1000, test):.1%}", flush=True)
    found, bunched = (falls_found(300, test, bunched=each) for each in (False, True))
    print(f"Falls found: {found:.1%}; bunched {bunched:.1%}")


if __name__ == "__main__":
    print_figures(difference)
