import pytest

from ingest.transcript import CallError, Ending, ToolDefinition
from metrics_app.verdicts import Entries
from metrics_app.verdicts.shapes import ArgumentDifference
from tests.metrics_app.verdicts.scripts import call, fail, found, handoff, uncaptured, user, verdict
from traces_app.vocabulary import FindingKind

LOOK = call("get_order", {"id": 7})
REFUND = call("refund", {"id": 7, "amount": 10})
TOO_MUCH = call("refund", {"id": 7, "amount": 99})
REFUSED = fail("refund", {"id": 7, "amount": 10})
EXPECTED = [("refund", {"amount": 10.0, "id": 7})]
R, W = "right", "wrong"


def choices(script, **fields):
    return [step.choice for step in verdict(script, **fields).steps]


@pytest.mark.parametrize(
    ("script", "expected", "judged"),
    [
        pytest.param(
            [LOOK, call("think"), REFUND], EXPECTED, [None, None, R], id="look-ups are free"
        ),
        pytest.param([call("cancel"), REFUND], EXPECTED, [W, R], id="an extra change"),
        pytest.param([TOO_MUCH, REFUND], EXPECTED, [W, R], id="equal arguments first"),
        pytest.param([REFUSED, REFUND], EXPECTED, [None, R], id="a failed attempt"),
        pytest.param(
            [fail("refund", {"id": 1}), TOO_MUCH], EXPECTED, [None, R], id="what worked first"
        ),
        pytest.param([LOOK, REFUND], [], [None, W], id="an empty reference"),
        pytest.param([call("transfer_to_human")], EXPECTED, [None], id="an escalation"),
        pytest.param([LOOK] * 3, EXPECTED, [None, W, W], id="a loop's repeats"),
        pytest.param([REFUND, LOOK], [("get_order",), ("refund",)], [R, R], id="any order"),
        pytest.param([handoff("a", "b"), handoff("b", "c")], [("b",)], [R, None], id="handoffs"),
    ],
)
def test_by_reference(script, expected, judged):
    assert choices(script, expected=expected) == judged


@pytest.mark.parametrize(
    ("script", "judged"),
    [
        pytest.param([LOOK, REFUND], [R, R], id="nothing against it"),
        pytest.param([REFUSED, REFUSED], [R, W], id="unchanged after a lasting failure"),
        pytest.param([REFUSED, REFUND], [R, R], id="the failure did not last"),
        pytest.param([REFUSED, user("Try now."), REFUSED], [R, None, R], id="the user asked"),
        pytest.param([fail("refund", message="timed out")] * 2, [R, R], id="transient"),
        pytest.param([fail("find_it", message=CallError(rejected=True))], [W], id="not on offer"),
        pytest.param([call("late_addition")], [R], id="not listed, but it ran"),
    ],
)
def test_by_rules(script, judged):
    assert (
        choices(script, tools={name: ToolDefinition(name) for name in ("get_order", "refund")})
        == judged
    )


def test_a_reviewer_goes_first_either_way():
    assert choices([REFUND], expected=EXPECTED, entries=Entries(wrong_choices=frozenset({1}))) == [
        W
    ]
    assert choices([REFUND], expected=[], overruled=[(FindingKind.WRONG_ACTION, 1)]) == [R]


@pytest.mark.parametrize(
    ("step", "action", "equal"),
    [
        pytest.param(REFUND, EXPECTED[0], True, id="key order and 10.0"),
        pytest.param(TOO_MUCH, EXPECTED[0], False, id="another value"),
        pytest.param(TOO_MUCH, (*EXPECTED[0], ("id",)), True, id="only some are compared"),
        pytest.param(TOO_MUCH, (*EXPECTED[0], ()), None, id="none is compared"),
        pytest.param(TOO_MUCH, ("refund",), None, id="the reference gives none"),
        pytest.param(uncaptured("refund"), EXPECTED[0], None, id="not captured"),
        pytest.param(
            call("refund", {"all": True}), ("refund", {"all": 1}), False, id="true is not 1"
        ),
        pytest.param(call("refund", "A-1"), ("refund", {"id": "A-1"}), True, id="a bare argument"),
        pytest.param(
            call("refund", {"id": 2**70 + 1}), ("refund", {"id": 2**70}), False, id="long ids"
        ),
    ],
)
def test_argument_accuracy(step, action, equal):
    assert verdict([step], expected=[action]).steps[0].arguments_match is equal


def test_each_miss_is_paired_with_its_nearest_call():
    expected = [("move", {"id": 1, "to": ["a", "b"]}), ("move", {"id": 2, "to": ["c", "d"]})]
    judged = verdict([call("move", {"id": 2, "to": ["c", "x"]})], expected=expected)
    assert [match.step for match in judged.reference] == [None, 1]
    assert judged.reference[1].differences == (ArgumentDifference("to[1]", '"d"', '"x"'),)
    assert [each.message for each in judged.findings] == [
        'In move, to[1] is "x", but "d" was expected.',
        "Expected, but not done: move.",
    ]


def test_one_tool_taken_for_another_is_one_finding():
    judged = verdict([call("cancel")], expected=[("get_order",), *EXPECTED])
    assert judged.steps[0].taken_for == "refund"
    assert [each.message for each in judged.findings] == [
        "cancel was called, but refund was expected."
    ]


def test_a_run_that_is_still_going_has_missed_nothing():
    assert found(verdict([LOOK], expected=EXPECTED, ending=Ending.RUNNING)) == []


def test_overruled_arguments_and_misses_leave_the_figures():
    overruled = [(FindingKind.WRONG_ARGUMENTS, 1), (FindingKind.MISSED_ACTION, None)]
    judged = verdict([TOO_MUCH], expected=[*EXPECTED, ("notify",)], overruled=overruled)
    assert (judged.steps[0].arguments_match, len(judged.reference), found(judged)) == (True, 1, [])
