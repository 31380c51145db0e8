import random
from datetime import timedelta
from itertools import count

import pytest
from django.http import QueryDict

from metrics_app.figures.breakdown import break_down
from metrics_app.figures.fix_first import fix_first
from metrics_app.figures.grid import MAX_ROWS
from tests.cast import NOON
from tests.thorough import only_if_thorough
from traces_app.entries.causes import causes_by_key
from traces_app.filtering.selection import Selection
from traces_app.models import Run, Step, Trace

_pks = count(10**6)


def add_runs(project, rows):
    """Rows of a run's columns, with `day`, `passed` and perhaps the tool that `failed`."""
    runs, steps = [], []
    for row in rows:
        pk, row = next(_pks), {"task_type": "refund"} | row
        if tool := row.pop("failed", None):
            steps.append(Step(run_id=pk, number=1, kind="tool", tool=tool, failure="exception"))
        row["occurred_at"] = NOON + timedelta(days=row.pop("day", 0))
        row["outcome"] = "success" if row.pop("passed") else "failure"
        runs.append(Run(pk=pk, project=project, calls_judged=bool(tool), **row))
    Trace.objects.bulk_create(Trace(pk=run.pk, project=project, trace_id=run.pk) for run in runs)
    Run.objects.bulk_create(runs)
    Step.objects.bulk_create(steps)


def losses(project):
    found = fix_first(Selection(project)).losses
    for loss in found:
        assert Selection.of(project, QueryDict(loss.query)).runs.count() == loss.runs
    return found


def test_a_tool_a_loop_and_a_cause_are_ranked_by_what_they_cost(project):
    cause = causes_by_key(project)["flawed_plan"]
    add_runs(project, [{"passed": True}] * 65)
    add_runs(project, [{"passed": False, "failed": "pay"}] * 20)
    add_runs(project, [{"passed": False, "has_loop": True}] * 10)
    add_runs(project, [{"passed": False, "cause": cause}] * 5)
    plan, pay, loop = losses(project)

    assert plan.sentence == "“Flawed plan” is the cause of 5 of the 5 reviewed failures."
    assert (
        pay.sentence == "When pay fails, success is 0% over 20 runs, against 81% in similar runs."
    )
    assert [plan.cost, pay.cost, loop.cost] == pytest.approx([0.35, 0.2 * 65 / 80, 0.1 * 65 / 90])


@pytest.mark.parametrize("has_times", [True, False])
def test_a_recent_fall_is_found_unless_the_times_are_only_those_of_arrival(project, has_times):
    days = [{"day": n // 10, "passed": n < 80, "has_times": has_times} for n in range(100)]
    add_runs(project, days)

    fall = "Since 10 Mar, success on refund is 0% over 20 runs, down from 100%."
    assert [loss.sentence for loss in losses(project)] == [fall] * has_times
    trends = break_down(Selection(project)).overall.trends
    assert [(each.text, each.is_significant) for each in trends.values()] == [
        ("↓40", True)
    ] * has_times


def test_a_tool_is_not_blamed_for_the_hard_task_type_that_uses_it(project):
    hard = [
        {"task_type": "hard", "passed": n % 5 == 0, "failed": n < 40 and "pay"} for n in range(50)
    ]
    add_runs(project, hard + [{"passed": n % 10 > 0} for n in range(100)])
    assert [(loss.kind, loss.subject) for loss in losses(project)] == [("task_type", "hard")]


def test_one_bad_task_tried_many_times_is_not_a_fall(project):
    add_runs(project, [{"task_id": n // 10, "day": n // 10, "passed": n < 90} for n in range(100)])
    found = fix_first(Selection(project))
    assert found.losses == []
    assert found.note.startswith("No tool, loop or task type")


@pytest.mark.parametrize("trials", [1, 4])
@only_if_thorough
def test_luck_alone_raises_an_alarm_at_most_one_time_in_twenty(project, trials):
    """Tasks differ in difficulty, but nothing to do with type, time, tools or loops."""
    chance = random.Random(trials)
    tasks = range(160 // trials)
    add_runs(
        project,
        (
            {"task_id": task, "task_type": "abcd"[task % 4], "day": task // 4 % 10, "passed": True}
            | {"failed": chance.choice([None, *"uvwxyz"]), "has_loop": chance.random() < 0.1}
            for task in tasks
            for _ in range(trials)
        ),
    )
    runs = list(project.runs.order_by("pk").values_list("pk", "task_id"))
    alarms, rounds = 0, 40
    for _ in range(rounds):
        ease = {str(task): chance.betavariate(1, 0.6) for task in tasks}
        project.runs.update(outcome="failure")
        passed = [pk for pk, task in runs if chance.random() < ease[task]]
        project.runs.filter(pk__in=passed).update(outcome="success")
        found = fix_first(Selection(project))
        alarms += bool(found.losses)

    assert found.comparisons >= 15
    assert alarms <= rounds * 0.05


def test_task_types_that_are_really_ids_are_folded(project):
    add_runs(project, [{"task_type": f"order {n}", "passed": n % 2} for n in range(300)])
    add_runs(
        project, [{"task_type": "refund", "passed": n % 2, "failed": "pay"} for n in range(20)]
    )
    found = break_down(Selection(project))

    assert (len(found.rows), found.rows[0].group.key) == (MAX_ROWS, "refund")
    assert found.groups_left_out == found.runs_left_out == 301 - MAX_ROWS
    assert found.overall.group.runs == 320
    assert losses(project) == []
