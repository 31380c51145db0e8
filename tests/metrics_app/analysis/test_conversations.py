from itertools import permutations

import pytest

from metrics_app.analysis.conversations import Turn, split_into_runs

MINUTE = 60 * 10**9


def turn(name, start, end=None, **stated):
    if start is None:
        return Turn(name, None, None, stated)
    return Turn(name, (start + 1) * MINUTE, ((end or start) + 1) * MINUTE, stated)


@pytest.mark.parametrize(
    ("turns", "expected"),
    [
        pytest.param([turn("a", 0), turn("b", 30)], ["ab"], id="thirty minutes apart"),
        pytest.param([turn("a", 0), turn("b", 31)], ["a", "b"], id="longer apart"),
        pytest.param([turn("a", 0, 50), turn("b", 70)], ["ab"], id="counted from the end"),
        pytest.param([turn("a", 0), turn("b", 25), turn("c", 50)], ["abc"], id="a turn bridges"),
        pytest.param(
            [turn("a", 0, trial="0"), turn("b", 1, trial="1"), turn("c", 2, trial="0")],
            ["ac", "b"],
            id="interleaved trials",
        ),
        pytest.param(
            [turn("a", 0), turn("b", 1, task_id="7"), turn("c", 2), turn("d", 3, task_id="8")],
            ["abc", "d"],
            id="a silent turn joins the latest",
        ),
        pytest.param([turn("b", None), turn("a", None)], ["ab"], id="no times"),
    ],
)
def test_turns_make_the_same_runs_in_any_order(turns, expected):
    for order in permutations(turns):
        assert ["".join(run) for run in split_into_runs(order)] == expected
