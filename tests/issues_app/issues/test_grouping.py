"""Which runs gather under one issue, and what it is called."""

import pytest

from issues_app.issues.keys import MIN_SIMILARITY, shared_text, similarity, word_checksums
from issues_app.issues.listing import issues_of
from issues_app.issues.serializers import IssueSerializer
from review_app.causes.editing import change_cause, merge_cause
from tests.cast import Script, make_runs
from tests.issues_app.issues.helpers import (
    failing,
    group,
    run_of,
    several,
    soon,
    trace_ids,
    working,
)
from tests.people import key_holder
from traces_app.entries.causes import add_cause
from traces_app.entries.reviews import save_review
from traces_app.filtering.selection import Selection


def titles(project, *scripts):
    return [issue.title for issue in group(project, *scripts)]


def retrying(**task):
    script = Script(**{"type": "refund", "outcome": "failure"} | task)
    return script.call("pay", error="The line is busy").call("pay").say("Done.")


@pytest.mark.parametrize(
    ("one", "other", "shared"),
    [
        ("Cannot open /srv/a/b.txt", "Cannot open C:\\data\\c.csv", "Cannot open …"),
        ("/usr/bin/python: No module here", "/opt/py: No module here", "No module here"),
        ("No account for Ann Lee in Oslo", "No account for Bo in Lima", "No account for … in …"),
        (
            "Error: the blue kettle is sold out",
            "the red kettle is sold out",
            "the … kettle is sold out",
        ),
        ("在庫が不足しています", "在庫が不足しています。", "在庫が不足しています"),
        ("The card has expired", "The card was declined", None),
        ("Order not found", "Permission denied", None),
    ],
)
def test_errors_are_alike_whatever_details_vary(one, other, shared):
    is_alike = similarity(word_checksums(one), word_checksums(other)) >= MIN_SIMILARITY
    assert (shared_text([one, other]) if is_alike else None) == shared


def test_a_problem_opens_one_issue_at_its_third_run_across_task_types(project):
    same = [
        failing(type="refund"),
        failing(type="booking", outcome="unknown"),
        failing(type="gift"),
    ]
    assert titles(project, *same[:2], failing("Nobody answers"), failing(outcome="success")) == []

    (issue,) = group(project, same[2])

    assert trace_ids(issue) == {script.trace_id for script in same}
    assert issue.task_types == ["booking", "gift", "refund"]


def test_a_loop_on_an_error_is_one_problem(project):
    def looping(tool, arguments, error):
        script = Script(type="refund")
        for _ in range(4):
            script.call(tool, arguments, error=error)
        return script.say("That failed.")

    paying = [looping("pay", {}, "The bank is closed") for _ in range(3)]
    errors = ["No rule to make target", "Undefined reference", "Disk quota exceeded"]
    building = [looping("bash", {"command": "make"}, error) for error in errors]

    assert titles(project, *paying, *building) == [
        "pay fails: The bank is closed",
        "The agent repeats a bash command without progress",
    ]


def test_a_broken_check_keeps_its_issue_when_it_is_renamed(project):
    client, url = key_holder(project), "/api/v1/projects/support/checks"
    check = {"name": "Never", "kind": "forbids", "tool": "wipe"}
    client.post(url, check, content_type="application/json")
    wiping = [Script().call("wipe").say("Done.") for _ in range(3)]
    assert titles(project, *wiping) == ["The agent breaks the check “Never”"]

    client.put(f"{url}/Never", check | {"name": "No wiping"}, content_type="application/json")

    assert titles(project) == ["The agent breaks the check “No wiping”"]


@pytest.mark.parametrize(
    ("other_failures", "other_successes", "is_an_issue"),
    [
        pytest.param(20, 20, True, id="common among failures"),
        pytest.param(60, 60, False, id="rare, and may be chance"),
        pytest.param(60, 600, True, id="rare, but its runs clearly fail more"),
    ],
)
def test_an_error_that_was_worked_round(project, other_failures, other_successes, is_an_issue):
    outcomes = ["failure"] * other_failures + ["success"] * other_successes
    make_runs(project, [{"outcome": outcome} for outcome in outcomes])

    found = titles(project, *several(5, retrying), retrying(outcome="success"))

    assert ("pay fails: The line is busy" in found) == is_an_issue


def test_failed_work_in_a_shell_that_no_test_checked(project):
    def editing():
        return Script(outcome="failure").call("bash", {"command": "sed -i s/a/b/ app.py"})

    pytest_call = ("bash", {"command": "pytest"})
    untested = [*several(4, editing), editing().call(*pytest_call, error="No module named pytest")]
    untested[-1].call("bash", {"command": "rm notes.txt"})
    tested = editing().call(*pytest_call, "1 failed, 2 passed")
    group(project, *(script.say("Done.") for script in [*untested, tested]))

    issue = project.issues.get(title__contains="no tests")
    assert trace_ids(issue) == {script.trace_id for script in untested}


def test_the_issue_of_a_cause_follows_it_when_it_is_renamed_or_merged(project):
    cause, other = (add_cause(project, name, "memory") for name in ("Old prices", "Stale data"))
    scripts = [Script().call(tool).say("It costs 5.") for tool in ("get_price", "search")]
    group(project, *scripts)
    for script in scripts:
        run = run_of(project, script)
        anchor = run.steps.get(number=2).anchors[0]
        save_review(run.first_trace, "ann", cause=cause, origin_anchor=anchor)
    assert titles(project) == ["Old prices"]

    change_cause(project, cause.key, name="Last year's prices")
    assert titles(project) == ["Last year's prices"]
    merge_cause(project, cause.key, other.key)
    assert titles(project) == ["Stale data"]


def test_the_list_ranks_by_cost_names_the_variant_and_takes_few_queries(
    project, django_assert_max_num_queries
):
    seats = {"error": "No seat is left", "variant": "v1"}
    harmless = [*several(4, **seats), *several(6, outcome="success", **seats)]
    group(
        project, *harmless, *several(3, variant="v2", at=soon()), working(variant="v2", at=soon())
    )

    with django_assert_max_num_queries(10):
        listed = IssueSerializer(issues_of(Selection(project)), many=True).data

    # Six of seven successes lack a seat too, so chance explains all four such failures.
    facts = [(each["runs"], each["cost"], each["brought_by"]) for each in listed]
    assert facts == [(3, 3 / 14, "v2"), (4, 0, None)]
