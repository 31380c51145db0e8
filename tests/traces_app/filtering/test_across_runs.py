from datetime import timedelta

import pytest

from metrics_app.figures.efficiency import type_minimums
from tests.cast import NOON, make_run
from traces_app.filtering import across_runs
from traces_app.filtering.run_filter import filter_runs
from traces_app.filtering.selection import Selection


@pytest.mark.parametrize(
    ("lengths", "band"),
    [
        pytest.param([3], "0-3 steps", id="the top of a band"),
        pytest.param([4, 4, 90], "4-7 steps", id="one long failure does not move it"),
        pytest.param([7, 8], "4-7 steps", id="of two middles, the shorter"),
        pytest.param([7, 8, 8], "8-15 steps", id="the bottom of a band"),
        pytest.param([64, 900], "64+ steps", id="no upper end"),
    ],
)
def test_lists_figures_and_the_filter_agree_on_complexity(project, lengths, band):
    for steps in lengths:
        make_run(project, task_id="1", agent_steps=steps)
    make_run(project, task_type="other", task_id="1", agent_steps=20, stated_complexity="hard")
    one = project.runs.filter(agent_steps=lengths[-1])

    assert {run.complexity for run in across_runs.with_complexity(one)} == {band}
    assert {run.complexity for run in across_runs.with_their_tasks(one, project.runs)} == {band}
    counts = {
        name: filter_runs(project, {"complexity": name}).count()
        for name in [*across_runs.COMPLEXITY_BANDS, "hard"]
    }
    assert {name: n for name, n in counts.items() if n} == {band: len(lengths), "hard": 1}


def test_a_minimum_is_stated_else_the_tasks_else_the_types(project):
    def minimum_of(run):
        of_types = type_minimums(Selection(project))
        found = across_runs.with_minimums(project.runs.all(), project.runs, of_types).get(pk=run.pk)
        return found.minimum, found.minimum_basis

    stated = make_run(project, task_id="1", outcome="success", agent_steps=9, min_steps=2)
    twin = make_run(project, task_id="1", outcome="success", agent_steps=12)
    make_run(project, task_id="1", outcome="failure", agent_steps=1)
    make_run(project, task_id="1", outcome="success", agent_steps=0)
    lone, *_ = (make_run(project, outcome="success", agent_steps=n) for n in range(20, 27))
    assert [minimum_of(run) for run in (stated, twin, lone)] == [
        (2, "stated"),
        (9, "task"),
        (None, None),  # nine successes are too few
    ]

    make_run(project, outcome="success", agent_steps=5)
    assert minimum_of(lone) == (5, "task_type")
    make_run(project, outcome="success", agent_steps=30)
    assert minimum_of(lone) == (9, "task_type")  # the second of eleven


def test_trials_are_numbered_by_time_within_a_variant(project):
    make_run(project, request="second", task_id="1", occurred_at=NOON + timedelta(hours=1))
    make_run(project, request="first", task_id="1")
    make_run(project, request="other variant", task_id="1", variant="v2")
    make_run(project, request="stated", task_id="2", trial=7)
    make_run(project, request="no task")

    numbered = across_runs.with_trial_numbers(project.runs.all())
    assert dict(numbered.values_list("request", "trial_number")) == {
        "first": 0,
        "second": 1,
        "other variant": 0,
        "stated": 7,
        "no task": None,
    }


def test_empty_is_unusual_only_for_a_much_used_tool_that_rarely_is(project):
    make_run(project, tools=["get", "search", "new"], empty_tools=["get", "search", "new"])
    for n in range(19):
        make_run(project, tools=["get", "search"], empty_tools=["search"] * (n < 2))

    assert across_runs.rarely_empty_tools(project) == ["get"]
    assert filter_runs(project, {"finding": "unusual_empty"}).count() == 1


def test_only_the_latest_runs_tell_which_tools_are_rarely_empty(project, monkeypatch):
    monkeypatch.setattr(across_runs, "_LATEST_RUNS", 20)
    for n in range(40):
        empty = ["get"] * (n < 10 or n == 39)
        make_run(project, tools=["get"], empty_tools=empty, occurred_at=NOON + timedelta(hours=n))

    assert across_runs.rarely_empty_tools(project) == ["get"]
