from datetime import timedelta

import pytest
from django.http import QueryDict
from django.utils import timezone
from pytest import approx  # noqa: PT013

from metrics_app.figures.groups import best_success
from metrics_app.figures.metrics import SPLITS, measure, natural_order
from metrics_app.figures.sums import sum_successes
from tests.cast import NOON, make_run, make_runs
from tests.people import key_holder
from traces_app.filtering.selection import Selection
from traces_app.models import Draw, Purpose


def overall(project, **filters):
    return measure(Selection.of(project, filters)).overall


def make_outcomes(project, letters, **columns):
    words = {"s": ("success", "correct"), "f": ("failure", "never"), "?": ("unknown", "unknown")}
    return [
        make_run(project, outcome=words[letter][0], stop=words[letter][1], **columns)
        for letter in letters
    ]


@pytest.mark.parametrize(
    ("letters", "value", "n", "span"),
    [
        pytest.param("sfff", 0.25, 4, None, id="one in four"),
        pytest.param("sssf?", 0.75, 4, None, id="a fifth unknown needs no range"),
        pytest.param("ssf?", 2 / 3, 3, (0.5, 0.75), id="more than a fifth unknown"),
        pytest.param("ffff?", 0, 4, None, id="graded, and all failed"),
        pytest.param("f???", None, 1, (0, 0.75), id="only failures could be seen"),
        pytest.param("??", None, 0, (0, 1), id="nothing judged is not zero"),
        pytest.param("", None, 0, None, id="no runs"),
    ],
)
def test_success_and_its_unknowns(project, letters, value, n, span):
    make_outcomes(project, letters)
    group = overall(project)

    assert (group.success.value, group.success.n) == (value, n)
    assert group.stop_correctness.value == value
    assert group.unknown_outcomes == group.stops["unknown"] == letters.count("?")
    found = group.success_range
    assert (found and (found.low, found.high)) == span


def test_draws_with_no_recorded_chance_weigh_equally_and_cover_what_had_arrived(project):
    make_outcomes(project, "????")
    drawn = {"sampled": True, "outcome_basis": "reviewer"}
    for run in make_outcomes(project, "ff", **drawn):
        Draw.objects.create(trace=run.first_trace, purpose=Purpose.REVIEW)
    for run in make_outcomes(project, "sssf?", **drawn) + make_outcomes(project, "f", sampled=True):
        Draw.objects.create(trace=run.first_trace, purpose=Purpose.GRADE)
    make_outcomes(project, "???")

    group = overall(project)
    assert (group.success.value, group.success_estimate.value) == (3 / 7, 3 / 4)
    assert (group.sample.runs_covered, group.sample.ungraded) == (12, 2)
    assert best_success(sum_successes(Selection(project)).total()) == group.success_estimate


@pytest.mark.parametrize(
    ("letters", "basis", "expected"),
    [
        pytest.param("sssf?", "reviewer", "outcomes", id="nearly all are known"),
        pytest.param("ssf??", "attribute", "outcomes", id="the sender reports most"),
        pytest.param("s" * 20 + "?" * 80, "score", "outcomes", id="a grader reports many"),
        pytest.param("ss????", "api", None, id="a few are reported"),
        pytest.param("ssf??", "reviewer", None, id="picked by hand"),
        pytest.param("fff??", "inferred", None, id="crashes alone"),
    ],
)
def test_only_outcomes_that_are_like_the_rest_are_the_headline(project, letters, basis, expected):
    make_outcomes(project, letters, outcome_basis=basis)
    assert overall(project).success_basis == expected


def test_references_judge_action_selection_where_there_are_any(project):
    make_run(project, has_reference=True, choices_judged=4, choices_right=3, missed_actions=2)
    make_run(project, choices_judged=10, choices_right=10)
    make_run(project, task_type="lookup", choices_judged=10, choices_right=9)
    lookup, refund = measure(Selection(project)).groups

    assert (refund.action_selection.value, refund.action_basis) == (0.75, "reference")
    assert (refund.reference_runs, refund.action_upper_bound.value) == (1, 1)
    assert refund.missed_actions == 2
    assert (lookup.action_selection.value, lookup.action_basis) == (0.9, "rules")


def test_calls_with_no_result_are_counted_beside_tool_success(project):
    make_run(project, tool_calls=10, calls_judged=8, calls_worked=5, silent_failures=2)
    make_run(project, tool_calls=2, calls_judged=2, calls_worked=2)
    group = overall(project)
    assert (group.tool_success.value, group.unknown_calls) == (0.7, 2)
    assert (group.silent_failures.hits, group.silent_failures.n) == (2, 10)


def test_the_longest_runs_overflow_nothing(project):
    most = dict.fromkeys(["calls_judged", "calls_worked", "agent_steps", "min_steps"], 50_000)
    make_outcomes(project, "s" * 12, **most)
    group = overall(project)
    assert (group.tool_success.n, group.step_efficiency.value) == (600_000, 1)


def test_efficiency_learns_from_runs_outside_the_filter(project):
    make_run(project, task_id="1", variant="old", outcome="success", agent_steps=4)
    make_run(project, task_id="1", variant="new", outcome="success", agent_steps=8)
    make_run(project, task_id="1", variant="new", outcome="failure", agent_steps=1)
    make_run(project, variant="new", outcome="success", agent_steps=2, min_steps=3)
    make_run(project, variant="new", outcome="success", agent_steps=5)

    group = overall(project, variant="new")
    assert (group.step_efficiency.value, group.step_efficiency.n) == ((4 / 8 + 1) / 2, 2)
    assert group.minimum_basis == {"stated": 1, "task": 1, "task_type": 0}


def test_pass_k_keeps_variants_and_task_types_apart(project):
    make_outcomes(project, "ssf?", task_id="1")
    make_outcomes(project, "ss", task_id="1", variant="v2")
    make_outcomes(project, "f", task_id="1", task_type="lookup")
    make_outcomes(project, "f")
    metrics = measure(Selection(project))

    assert metrics.overall.pass_k == approx({"1": (2 / 3 + 1) / 3, "2": (1 / 3 + 1) / 2, "3": 0})
    assert metrics.groups[0].pass_k == {"1": 0}


@pytest.mark.parametrize("by", SPLITS)
def test_groups_share_out_the_runs_and_link_to_their_own(project, by):
    make_outcomes(project, "sf", task_id="1", variant="a&b", agent_steps=5)
    make_outcomes(project, "?", task_type="lookup", model="m", environment="prod")
    make_outcomes(project, "s", occurred_at=NOON - timedelta(hours=5), stated_complexity="hard")

    with timezone.override("America/Los_Angeles"):
        groups = measure(Selection(project), by).groups
        listed = [Selection.of(project, QueryDict(group.query)).runs.count() for group in groups]
    assert len(groups) > 1
    assert [group.runs for group in groups] == listed
    assert sum(listed) == 4


@pytest.mark.parametrize(("page", "keys"), [(1, ["v1", "v2"]), (2, ["v10"]), (3, [])])
def test_a_page_of_groups_leaves_the_overall_figures_whole(project, page, keys):
    make_runs(project, [{"variant": name} for name in ("v10", "v2", "v1")])
    route = f"/api/v1/projects/support/metrics?by=variant&page_size=2&page={page}"

    answer = key_holder(project).get(route).json()

    assert [group["key"] for group in answer["groups"]] == keys
    assert (answer["total_groups"], answer["overall"]["runs"]) == (3, 3)


def test_a_filter_that_can_match_nothing_gives_empty_figures(project):
    make_run(project)
    assert overall(project, finding="unusual_empty").runs == 0


def test_keys_sort_as_people_expect():
    keys = ["easy", "medium", "hard", "4-7 steps", "16-31 steps", "v2", "V10", None]
    assert sorted(keys[3:] + keys[2::-1], key=natural_order) == keys
