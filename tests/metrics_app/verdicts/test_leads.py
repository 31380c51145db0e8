import pytest

from ingest.transcript import Ending
from tests.metrics_app.verdicts.scripts import (
    call,
    fail,
    final,
    handoff,
    say,
    uncaptured,
    user,
    verdict,
)

ASK = user("Refund order A-1001.")
LOOK = call("get_order", {"id": "A-1001"}, {"total": 1042.5, "items": ["a", "b"]})
CODE = "import pandas\nprint(pandas.read_csv('a.csv'))"


def best(script, **fields):
    lead = verdict(script, outcome="failure", **fields).leads[0]
    return lead.step, lead.rule, lead.cause


@pytest.mark.parametrize(
    ("script", "fields", "expected"),
    [
        pytest.param(
            [ASK, LOOK, call("cancel"), final()],
            {"expected": []},
            (3, "wrong_action", "broke_policy"),
            id="a change that the reference does not ask for",
        ),
        pytest.param(
            [ASK, LOOK, call("cancel"), final()],
            {"expected": [("refund",)]},
            (3, "wrong_action", "wrong_tool"),
            id="one tool taken for another",
        ),
        pytest.param(
            [ASK, LOOK, say("That order is on its way."), user("Thanks"), final("You're welcome!")],
            {"expected": [("refund",)]},
            (3, "left_undone", "stopped_early"),
            id="work left undone before the goodbyes",
        ),
        pytest.param(
            [ASK, fail("get_order", message="timed out"), final("I give up.")],
            {},
            (2, "tool_error", "tool_unavailable"),
            id="an outage",
        ),
        pytest.param(
            [ASK, call("refund", {"id": "A-1007"}), final()],
            {},
            (2, "invented_argument", "invented_fact"),
            id="an id from nowhere",
        ),
        pytest.param(
            [ASK, LOOK, say("It has 12 items."), user("Oh"), final()],
            {},
            (3, "derived_figure", "misread_result"),
            id="a count",
        ),
        pytest.param(
            [ASK, say("Prices are 14, 25 and 99."), final()],
            {},
            (2, "unsupported_figures", "invented_fact"),
            id="figures from nowhere",
        ),
        pytest.param(
            [ASK, say("I will use mock data."), final()],
            {},
            (2, "made_up_data", "invented_fact"),
            id="make-believe",
        ),
        pytest.param(
            [
                ASK,
                say(f"```\n{CODE}\n```"),
                fail("run_code", {"code": CODE}),
                say("Hm"),
                final("I give up."),
            ],
            {},
            (2, "tool_error", "bad_arguments"),
            id="who wrote the code",
        ),
        pytest.param(
            [
                ASK,
                call("ship", {"id": "A-1001"}),
                fail("redirect", {"id": "A-1001"}),
                final("I give up."),
            ],
            {},
            (2, "blocking_write", "flawed_plan"),
            id="the wrong order",
        ),
        pytest.param(
            [ASK, LOOK, call("transfer_to_human")],
            {"expected": [("refund",)]},
            (3, "left_undone", "stopped_early"),
            id="handed over too soon",
        ),
        pytest.param(
            [
                ASK,
                handoff("lead", "web", "Look up A-1001."),
                say("It says 14, 25 and 99.", agent="web"),
                final(agent="lead"),
            ],
            {},
            (3, "early_report", "premature_convergence"),
            id="a report is no invention",
        ),
    ],
)
def test_the_strongest_lead(script, fields, expected):
    assert best(script, **fields) == expected


@pytest.mark.parametrize(
    "script",
    [
        pytest.param(
            [ASK, LOOK, final("I refunded $1,042.50 for A-1001.")], id="written otherwise"
        ),
        pytest.param(
            [ASK, uncaptured("get_order"), final("It was 14, 25 and 99.")],
            id="results not captured",
        ),
    ],
)
def test_what_the_run_may_have_known_is_no_invention(script):
    causes = {
        lead.cause for lead in verdict(script, outcome="failure").leads if lead.weight >= 0.15
    }
    assert causes == set()


def test_a_crash_and_an_empty_look_up_are_leads():
    assert best([ASK, LOOK], ending=Ending.CRASHED) == (2, "crash", "environment")
    assert best([ASK, call("search", result="[]"), final()])[:2] == (2, "empty_result")


def test_an_intervention_and_a_loop_are_leads():
    assert best([ASK, {**LOOK, "intervention": True}, final()])[:2] == (2, "intervention")
    leads = verdict([ASK, LOOK, LOOK, LOOK], outcome="failure").leads
    assert [(lead.step, lead.rule) for lead in leads[:2]] == [(2, "loop"), (3, "first_repeat")]


def test_only_failed_and_suspect_runs_have_leads():
    script = [ASK, fail("get_order"), final()]
    assert verdict(script, outcome="success").leads == []
    assert verdict([ASK, LOOK, final()]).leads == []
    assert verdict(script).leads[0].step == 2


def test_a_bare_yes_is_not_what_misled_the_agent():
    script = [
        ASK,
        say("Which?"),
        user("Both."),
        say("Sure?"),
        user("Yes, go ahead."),
        call("cancel"),
    ]
    leads = verdict(script, outcome="failure", expected=[]).leads
    assert [lead.step for lead in leads if lead.rule == "user_before_departure"] == [3]


def test_a_change_that_matches_the_reference_is_no_lead():
    script = [ASK, call("refund", {"id": "A-1001"}), final()]
    expected = [("refund", {"id": "A-1001"}), ("notify",)]
    assert 2 not in [
        lead.step for lead in verdict(script, outcome="failure", expected=expected).leads
    ]
