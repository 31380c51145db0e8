from dataclasses import replace

import pytest
from django.http import QueryDict

from metrics_app.figures.actions import actions
from metrics_app.figures.causes import cause_costs, origins
from metrics_app.figures.compounding import compounding
from metrics_app.figures.consistency import consistency
from metrics_app.figures.handoffs import handoffs
from metrics_app.figures.recovery import recovery
from metrics_app.figures.sums import NO_RUNS
from metrics_app.figures.tools import failing_tools, tools
from tests.cast import Script, make_run, make_runs, record
from traces_app.database.raw_queries import fetch
from traces_app.entries.causes import causes_by_key
from traces_app.filtering.selection import Selection
from traces_app.models import Step


def listed(project, row):
    return Selection.of(project, QueryDict(row.query)).runs.count()


def counts(rate):
    return rate.hits, rate.n


@pytest.fixture
def troubled(project):
    record(
        project,
        Script(outcome="success").call("pay", error="Timed out").call("pay").say("Paid."),
        Script(outcome="failure").call("pay", {}, {"error": "Declined"}).say("It is paid."),
        Script(outcome="success", type="lookup").call("get", {"id": 1}).say("Here."),
    )
    return Selection(project)


def test_recovery(project, troubled):
    found = recovery(troubled)

    assert counts(found.overall.recovery) == (1, 2)
    assert {row.key: counts(row.recovery) for row in found.by_failure} == {
        "timeout": (1, 1),
        "error_payload": (0, 1),
    }
    assert {row.key: row.recovery.hits for row in found.by_response} == {"retry": 1, "ignore": 0}
    (pay,) = found.by_tool
    assert [(each.count, listed(project, each)) for each in pay.responses] == [
        (1, 1),
        (0, 0),
        (0, 0),
        (1, 1),
    ]
    assert found.claimed_over_failure.count == listed(project, found.claimed_over_failure) == 1
    assert counts(found.success_with_tool_failure.rate) == (1, 2)
    assert counts(found.success_without.rate) == (1, 1)


def test_tools(project, troubled):
    pay, get = tools(troubled).tools

    assert (pay.name, pay.calls, pay.role, pay.median_ms) == ("pay", 3, "write", 1000)
    assert (counts(pay.success.rate), listed(project, pay.success)) == ((1, 3), 2)
    assert pay.silent_failures.count == listed(project, pay.silent_failures) == 1
    assert [listed(project, each) for each in pay.failures + pay.errors] == [1, 1, 1, 1]
    (failing,) = failing_tools(troubled)
    assert (failing.failed_calls.count, counts(failing.runs_hit.rate)) == (2, (2, 2))
    assert (get.failures, get.recovery) == ([], None)
    assert [tool.name for tool in tools(troubled.narrow(task_type="lookup")).tools] == ["get"]


def test_statistics_from_one_long_run_do_not_make_each_run_read_every_step(project):
    def add(runs, steps):
        made = make_runs(project, [{}] * runs)
        rows = ({"run": run, "number": n} for run in made for n in range(steps))
        Step.objects.bulk_create(Step(kind="tool", tool="get", agent="a", **row) for row in rows)

    rows_read = """
        SELECT sum(pg_stat_get_xact_tuples_returned(oid)) FROM pg_class
        WHERE relname LIKE 'step\\_%%' OR relname LIKE 'traces\\_app\\_step%%'
    """
    add(runs=1, steps=500)
    fetch("ANALYZE traces_app_step")
    add(runs=50, steps=2)
    ((before,),) = fetch(rows_read)

    (agent,) = handoffs(Selection(project)).agents

    assert agent.steps == 600
    assert 600 <= fetch(rows_read)[0][0] - before < 3 * 600


def test_actions(project):
    expected = {"expected_actions": ["issue_refund"], "outcome": "failure"}
    record(
        project,
        Script(**expected).call("issue_credit").say("Done."),
        Script(**expected).say("Done."),
        Script(**expected).call("issue_refund").say("Done."),
    )
    project.runs.update(tools_offered=5)
    project.runs.filter(tools=["issue_credit"]).update(tools_offered=60)
    found = actions(Selection(project))

    assert [(row.key, row.count, listed(project, row)) for row in found.missed] == [
        ("issue_refund", 2, 2)
    ]
    assert [(row.called, row.expected, listed(project, row)) for row in found.confusions] == [
        ("issue_credit", "issue_refund", 1)
    ]
    assert [(row.tools_offered, row.action_selection.value) for row in found.by_tools_offered] == [
        ("5-9", 1),
        ("50+", 0),
    ]


def test_handoffs(project):
    for outcome, stop, status in [("success", "correct", "ok"), ("failure", "premature", "error")]:
        lost = ["lost_in_handoff"] * (outcome == "failure")
        run = make_run(project, outcome=outcome, stop=stop, has_loop=False, finding_kinds=lost)
        steps = [
            {"kind": "user", "agent": "triage"},
            {"kind": "handoff", "agent": "triage", "target_agent": "billing", "choice": "right"},
            {"kind": "tool", "agent": "billing", "status": status},
            {"kind": "final", "agent": "billing"},
        ]
        Step.objects.bulk_create(Step(run=run, number=n, **step) for n, step in enumerate(steps, 1))
    found = handoffs(Selection(project))

    billing, triage = found.agents
    assert (billing.steps, triage.steps) == (4, 2)
    assert counts(billing.tool_success.rate) == counts(billing.stop_correctness.rate) == (1, 2)
    assert (triage.action_selection.rate.value, triage.stop_correctness.rate.value) == (1, None)
    rates = [billing.success, billing.tool_success, triage.action_selection, triage.tool_success]
    assert [listed(project, each) for each in rates] == [2, 2, 2, 0]
    (pair,) = found.pairs
    assert (pair.source, pair.target, counts(pair.success.rate)) == ("triage", "billing", (1, 2))
    assert pair.lost_in_handoff.count == listed(project, pair.lost_in_handoff) == 1


def test_consistency(project):
    for task, letters in {"steady": "ss", "flaky": "sfs?", "hopeless": "ff", "once": "s"}.items():
        for letter in letters:
            outcome = {"s": "success", "f": "failure", "?": "unknown"}[letter]
            make_run(project, task_id=task, outcome=outcome)
    found = consistency(Selection.of(project, {"outcome": "failure"}))

    assert (found.always_pass, found.flaky, found.never_pass) == (1, 1, 1)
    assert [(row.rate.n, listed(project, row)) for row in found.pass_k] == [(4, 8), (3, 7), (1, 3)]
    (task,) = found.flaky_tasks
    assert (task.task_id, task.successes, task.trials, listed(project, task)) == ("flaky", 2, 3, 3)


def test_compounding_takes_length_from_the_task_and_not_from_its_failures(project):
    for outcome, steps in [("success", 2)] * 16 + [("failure", 30)] * 9:
        make_run(project, task_id="1", outcome=outcome, agent_steps=steps)
    for outcome in ("failure", "unknown"):
        make_run(project, task_type="only failures seen", outcome=outcome, agent_steps=3)
    (fit,) = compounding(Selection(project), q=0.9, target=0.49).task_types

    assert (fit.q.value, fit.mean_steps, fit.unrepeated_runs) == (pytest.approx(0.8), 2, 0)
    assert (fit.what_if.success_at_q, fit.what_if.q_for_target) == pytest.approx((0.81, 0.7))
    assert listed(project, fit.lengths[0]) == 25


@pytest.mark.parametrize("filters", [{"outcome": "failure"}, {"reviewed": True}, {"cause": "loop"}])
def test_choosing_among_failures_does_not_raise_what_a_cause_costs(project, filters):
    causes = causes_by_key(project)
    for key in ("loop", "wrong_tool"):
        make_run(project, outcome="failure", reviewed=True, cause=causes[key])
        make_run(project, outcome="success")
    costs = cause_costs(Selection.of(project, filters), replace(NO_RUNS, runs=2, failures=2))
    assert [each.cost.value for each in costs] == [0.25, 0.25]


def test_a_cause_costs_its_share_of_the_failure_rate(project):
    causes = causes_by_key(project)
    reviewed = {"outcome": "failure", "reviewed": True, "step_count": 5}
    for key, origin in [("loop", 1), ("loop", 1), ("loop", 3), ("wrong_tool", 5)]:
        make_run(project, cause=causes[key], origin_step=origin, **reviewed)
    make_run(project, **reviewed)
    make_run(project, outcome="success", reviewed=True, cause=causes["loop"])

    loop, wrong_tool = cause_costs(
        Selection(project), replace(NO_RUNS, runs=100, successes=60, failures=40)
    )
    assert (loop.cost.value, wrong_tool.cost.value) == pytest.approx((0.3, 0.1))
    assert listed(project, loop) == 3
    parts = origins(Selection(project))
    assert [part.runs for part in parts] == [listed(project, p) for p in parts] == [2, 0, 1, 0, 1]
