import pytest

from ingest.transcript import Ending
from tests.metrics_app.verdicts.scripts import (
    call,
    fail,
    final,
    found,
    handoff,
    say,
    shell,
    uncaptured,
    user,
    verdict,
)
from traces_app.project_settings import ProjectSettings, ToolSettings
from traces_app.vocabulary import FindingKind

LOOK = call("get_order", {"id": 7}, {"state": "shipped"})
POLICY = call("get_policy", {"topic": "damage"}, "Refund within 30 days")
PENDING = call("check_job", {"id": 1}, {"state": "pending"})
READY = call("check_job", {"id": 1}, {"state": "ready"})
SLEEP = call("sleep", {"seconds": 5})
TIMEOUT = fail("get_order", {"id": 7}, "Request timed out")
THERE_AND_BACK = [handoff("triage", "billing"), handoff("billing", "triage")]


def failing_tests(seconds):
    return shell("python -m pytest -q", f"FAILED test_a.py::test_sum\n1 failed in {seconds}s")


def edit(attempt):
    return shell(f"sed -i 's/x/{attempt}/' a.py")


def loops(script, **fields):
    findings = verdict(script, **fields).findings
    return [[each.step, *each.steps] for each in findings if each.kind is FindingKind.LOOP]


LOOPS = {
    "same call and result": ([LOOK] * 3, [1, 2, 3]),
    "reads in between": ([LOOK, POLICY, LOOK, say("Hm."), LOOK], [1, 3, 5]),
    "the same write again is no progress": ([call("send_email", {"to": "a"})] * 3, [1, 2, 3]),
    "a failed write is no progress": ([LOOK, fail("cancel"), LOOK, LOOK], [1, 3, 4]),
    "a cycle": ([LOOK, POLICY] * 3, [1, 2, 3, 4, 5, 6]),
    "a cycle with a write": ([call("set_flag", {"on": 1}), LOOK] * 3, [1, 2, 3, 4, 5, 6]),
    "handoffs back and forth": (THERE_AND_BACK * 3, [1, 2, 3, 4, 5, 6]),
    "agents thanking each other": (
        [say("Thanks", agent="a"), say("No, thank you", agent="b")] * 3,
        [1, 2, 3, 4, 5, 6],
    ),
    "same error, other arguments": ([fail("pay", {"card": n}) for n in range(3)], [1, 2, 3]),
    "same message": ([say("Let me check.")] * 3, [1, 2, 3]),
    "four transient failures": ([TIMEOUT] * 4 + [LOOK], [1, 2, 3, 4]),
    "transient failures that never end": ([TIMEOUT] * 3, [1, 2, 3]),
    "polling that never ends": ([PENDING, SLEEP] * 3, [1, 2, 3, 4, 5, 6]),
    "the same test with no edit": ([failing_tests(s) for s in (0.11, 0.13, 0.12)], [1, 2, 3]),
    "timestamps and request ids": (
        [
            call(
                "get_order",
                {"id": 7, "request_id": f"r{n}"},
                {"at": f"2026-01-01T10:00:0{n}Z", "requestId": f"x{n}"},
            )
            for n in range(3)
        ],
        [1, 2, 3],
    ),
    "key order and 1.0": (
        [
            call("get", {"a": 1, "b": 2}, '{"x":1,"y":2}'),
            call("get", {"b": 2, "a": 1.0}, '{"y": 2, "x": 1}'),
        ]
        * 2,
        [1, 2, 3, 4],
    ),
    "the last result never came": ([LOOK] * 3 + [call("get_order", {"id": 7}, None)], [1, 2, 3, 4]),
}
NO_LOOPS = {
    "twice": [LOOK, LOOK],
    "paging": [call("read_file", {"page": n}, f"page {n}") for n in range(6)],
    "paging with a hidden cursor": [call("next_page", {}, f"page {n}") for n in range(6)],
    "scrolling and looking": [
        step
        for n in range(5)
        for step in (call("scroll_down"), call("read_screen", {}, f"part {n}"))
    ],
    "one tool over many items": [call("archive", {"id": n}) for n in range(9)],
    "many requests approved": [
        call("approve_request", {"request_id": n, "by": "me"}) for n in range(4)
    ],
    "many items, each missing": [fail("get_user", {"id": n}, f"No user {n}") for n in range(4)],
    "polling with progress": [call("check_job", {"id": 1}, {"done": n}) for n in range(6)],
    "polling that ends": [PENDING] * 5 + [READY],
    "polling and sleeping": [PENDING, SLEEP] * 5 + [READY],
    "three transient failures, then success": [TIMEOUT] * 3 + [LOOK],
    "a silent rate limit, then success": [call("get_order", {"id": 7}, {"error": "rate limit"})] * 3
    + [LOOK],
    "reading again after each write": [
        step for n in range(4) for step in (LOOK, call("add_note", {"n": n}))
    ],
    "editing and testing": [step for n in range(5) for step in (edit(n), failing_tests(0.1))],
    "failures with a success between": [
        fail("pay"),
        fail("pay"),
        call("pay", {"n": 1}),
        fail("pay"),
    ],
    "parallel calls that all fail": [fail("pay", {"card": n}, turn=1) for n in range(3)],
    "the same answer to three user turns": [user("Well?"), say("Not yet.")] * 3,
    "three agents read the same page": [{**POLICY, "agent": name} for name in "abc"],
    "one helper, three briefs": [
        step for n in range(3) for step in (handoff("lead", "support", f"Order {n}"), POLICY)
    ],
    "two rounds of handoffs": THERE_AND_BACK * 2,
}


@pytest.mark.parametrize("name", LOOPS)
def test_a_loop_is_one_finding_with_its_steps(name):
    script, steps = LOOPS[name]
    assert loops(script) == [steps]
    assert verdict(script).has_loop is True


@pytest.mark.parametrize("name", NO_LOOPS)
def test_what_is_no_loop(name):
    assert verdict(NO_LOOPS[name]).has_loop is False


@pytest.mark.parametrize(
    "script",
    [
        [uncaptured("get_order")] * 3,
        [uncaptured("get_order")],
        [call("get", {"id": 1}, None, ran=True)] * 3,
    ],
    ids=["no content", "too short to loop, but no content", "no results"],
)
def test_without_content_it_is_unknown(script):
    assert verdict(script).has_loop is None


def test_thresholds_and_polling_tools_are_settings():
    assert loops([LOOK] * 4, settings=ProjectSettings(loop_repeats=5)) == []
    assert loops([LOOK] * 2, settings=ProjectSettings(loop_repeats=2)) == [[1, 2]]
    polls = ProjectSettings(tools={"check_job": ToolSettings(polls=True)})
    assert loops([PENDING, SLEEP] * 9, settings=polls) == []


def test_a_loop_wastes_its_repeats():
    judged = verdict(
        [{**LOOK, "input_tokens": 100 * n, "output_tokens": 5} for n in (1, 2, 3)] + [final()]
    )
    assert judged.findings[0].wasted_tokens == 510
    assert judged.findings[0].message == (
        "get_order was called 3 times with the same arguments and the same result (steps 1–3)."
    )
    assert [step.loop_start for step in judged.steps] == [1, 1, 1, None]
    assert [step.choice for step in judged.steps] == ["right", "wrong", "wrong", None]


def test_waste_counts_each_step_once():
    waste = verdict([fail("pay")] * 3 + [POLICY, POLICY, final()]).waste
    assert (waste.loops, waste.failed_calls, waste.repeats) == (2, 1, 1)


def test_an_overruled_loop_is_shown_and_in_no_figure():
    judged = verdict([LOOK] * 4, outcome="failure", overruled=[(FindingKind.LOOP, 1)])
    assert (judged.has_loop, judged.stop, found(judged)) == (False, "unknown", [])
    assert [each.kind for each in judged.findings] == ["loop"]
    assert {step.choice for step in judged.steps} == {"right"}
    assert (judged.waste.loops, judged.waste.repeats) == (0, 0)


def test_a_loop_of_25_000_steps_is_one_finding():
    judged = verdict([LOOK, POLICY] * 12_500, ending=Ending.LIMIT)
    assert found(judged) == [("loop", 1), ("never_stopped", 25_000)]
    assert judged.waste.loops == 24_998
