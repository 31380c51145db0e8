"""`GET recoveries`: what worked after an error like this one."""

import pytest

from ingest.steps.model_replies import REFUSAL
from metrics_app.verdicts.similar_errors import errors_like
from tests.cast import Script, record
from tests.people import key_holder
from traces_app.models import Project

EXPIRED = "Token {} has expired"


def look_up(project, **query):
    return key_holder(project, "read").get(f"/api/v1/projects/{project.name}/recoveries", query)


def counts(rows):
    return [
        (row["response"], row["next_tool"], row["recovery"]["hits"], row["recovery"]["n"])
        for row in rows
    ]


def expired(number, **task):
    return Script(**task).call("pay", {"id": number}, error=EXPIRED.format(f"t{number}"))


def test_a_failed_retry_gets_no_credit_for_what_worked_after_it(project):
    scripts = []
    for number in range(4):
        script = expired(number, outcome="success" if number else "failure")
        script.call("pay", {"id": number}, error=EXPIRED.format("t9")).call("think")
        scripts.append(script.call("sign_in").call("pay", {"id": number}, "paid").say("Paid."))
    lucky = expired(5).call("pay", {"id": "5"}, "paid").say("Paid.")
    gives_up = expired(6).say("Sorry, the payment failed.")
    other_error = Script().call("pay", error="Card declined").call("pay").say("Paid.")
    record(project, *scripts, lucky, gives_up, other_error)
    record(Project.objects.create(name="other"), expired(7).call("pay", {"id": 7}).say("Paid."))

    found = look_up(project, tool="pay", error="Token abc123 has expired").json()

    assert (found["errors"], found["failed_calls"]) == (["Token … has expired"], 10)
    assert counts(found["results"]) == [
        ("reconsider", "sign_in", 4, 4),
        ("reconsider", "pay", 1, 1),  # as high a rate, but on less evidence
    ]
    assert counts(found["never_recovered"]) == [("retry", None, 0, 4), ("escalate", None, 0, 1)]
    best = found["results"][0]
    assert (best["run_success"]["hits"], best["run_success"]["n"]) == (3, 4)
    assert best["example"]["trace_id"] != scripts[0].trace_id  # that run failed all the same
    assert [
        (step["number"], step["tool"], step["status"]) for step in best["example"]["steps"]
    ] == [
        (3, "pay", "error"),
        (5, "sign_in", "ok"),
        (6, "pay", "ok"),
    ]
    assert ("retry", None, 1, 5) in counts(look_up(project, tool="pay").json()["results"])
    only_failures = look_up(project, tool="pay", outcome="failure").json()
    assert only_failures["failed_calls"] == 2


def test_a_tool_that_is_not_called_again_recovered_only_if_the_run_succeeded(project):
    outcomes = ({"outcome": "success"}, {"outcome": "failure"}, {})
    record(project, *(expired(1, **each).call("pay_by_bank").say("Paid.") for each in outcomes))
    found = look_up(project, tool="pay").json()
    assert counts(found["results"]) == [("reconsider", "pay_by_bank", 1, 3)]


def test_a_shell_is_looked_up_by_its_own_name_and_its_whole_output(project):
    output = (
        "<returncode>1</returncode>\n<output>\nTraceback (most recent call last):\n"
        "  File \"a.py\", line 1\nModuleNotFoundError: No module named '{}'\n</output>"
    )
    script = Script().call("bash", {"command": "python a.py"}, output.format("yaml"))
    script.call("bash", {"command": "pip install pyyaml"}, "<returncode>0</returncode>")
    record(project, script.call("bash", {"command": "python a.py"}, "<returncode>0</returncode>"))

    [best] = look_up(project, tool="bash", error=output.format("numpy")).json()["results"]

    assert best["example"]["steps"][1]["arguments"] == "$ pip install pyyaml"


def test_a_reply_that_was_refused_for_its_format_is_no_response(project):
    script = expired(1)
    for words in ("Two actions.", "Three actions."):
        refusal = script.say(words).spans[-1].attributes.add(key=REFUSAL)
        refusal.value.string_value = "Give exactly one action."
    record(project, script.call("sign_in").call("pay", {"id": 1}).say("Paid."))
    assert counts(look_up(project, tool="pay").json()["results"]) == [
        ("reconsider", "sign_in", 1, 1)
    ]


KNOWN = {
    "Rate limit exceeded": 9,
    "Daily limit exceeded": 9,
    "No such user alice": 1,
    "No such user bob": 1,
    "Error": 9,
}


@pytest.mark.parametrize(
    ("asked", "expected"),
    [
        ("rate limit exceeded.", {"Rate limit exceeded"}),
        ('{"error": {"message": "Rate limit exceeded"}}', {"Rate limit exceeded"}),
        ("Error: Rate limit exceeded, try again in 20s", {"Rate limit exceeded"}),
        ("limit", {"Rate limit exceeded", "Daily limit exceeded"}),
        ("No such user alice", {"No such user alice", "No such user bob"}),
        ("Error: disk full", set()),
        ("12345", set()),
    ],
)
def test_which_errors_are_alike(asked, expected):
    assert errors_like(asked, KNOWN) & set(KNOWN) == expected


def test_an_unknown_error_has_no_responses_and_a_missing_tool_is_named(project):
    record(project, expired(1).call("pay", {"id": 1}).say("Paid."))
    nothing = {"errors": [], "failed_calls": 0, "results": [], "never_recovered": []}
    assert look_up(project, tool="pay", error="Disk\0 full").json() == nothing
    assert look_up(project, tool="p%").json() == nothing
    refused = look_up(project, error="Disk full")
    assert (refused.status_code, refused.json()["detail"]) == (400, "tool: This field is required.")
