"""What goes wrong on the way: missing roots, odd counts and times, control flow, cut content."""

import json

import pytest

from ingest.steps import build_transcript, read_trace
from tests.ingest.steps.making import (
    NOON,
    SECOND,
    Trace,
    agent,
    asks,
    call,
    outline,
    raised,
    returns,
    says,
    transcribe,
    usage,
    user,
)
from traces_app.project_settings import ProjectSettings


def refund(**root):
    trace = Trace(root=agent("desk") | {"task.type": "refund"}, **root)
    trace.chat(asks(call("pay", "a")), [user("Pay")], tokens=(100, 10), also={"task.type": "child"})
    trace.tool("pay", id="a")
    trace.chat(says("Paid"), tokens=(200, 20))
    return trace


WHOLE = [("user", "Pay"), ("tool", "pay", "ok"), ("final", "Paid")]


def test_a_run_whose_root_has_not_come():
    children = refund().spans[1:]
    waiting, given_up = transcribe(children, quiet=False), transcribe(children)
    assert (waiting.ending, waiting.final_answer, waiting.steps[-1].kind) == (
        "running",
        None,
        "message",
    )
    assert (given_up.ending, given_up.labels.task_type) == ("partial", "child")
    assert outline(children) == WHOLE


def test_a_late_root_brings_its_labels():
    transcript = transcribe(refund().spans[::-1], quiet=False)
    assert (transcript.ending, transcript.labels.task_type) == ("finished", "refund")


@pytest.mark.parametrize(("flagged", "at_once"), [(True, "partial"), (False, "running")])
def test_a_top_span_whose_parent_is_in_another_service(flagged, at_once):
    trace = refund(has_remote_parent=flagged)
    trace.root.parent_id = "f" * 16
    assert transcribe(trace, quiet=False).ending == at_once
    assert (transcribe(trace).ending, transcribe(trace).labels.task_type) == ("partial", "refund")
    assert outline(trace) == WHOLE


@pytest.mark.parametrize(
    "parents",
    [
        pytest.param({2: 99}, id="a parent that never came"),
        pytest.param({2: 99, 3: 98, 4: 97}, id="none came"),
        pytest.param({3: 3}, id="its own parent"),
        pytest.param({1: 4}, id="a circle"),
    ],
)
def test_broken_parent_links(parents):
    trace = refund()
    trace.root.attributes |= usage(300, 30)
    for number, parent in parents.items():
        trace.spans[number - 1].parent_id = f"{parent:016x}"
    assert outline(trace) == WHOLE
    assert transcribe(trace).input_tokens == 300
    assert {step.agent for step in transcribe(trace).steps[1:]} == {"desk"}


@pytest.mark.parametrize(
    ("sent", "expected"),
    [
        *((form, 25) for form in (25, "25", 25.0, " 25 ", '"25"')),
        (0, 0),
        *((bad, None) for bad in ("many", "", -1, 2.5, True, float("nan"), [25], 2**63 - 1)),
    ],
)
def test_token_counts(sent, expected):
    trace = Trace()
    trace.chat(says("Hi"), tokens=(sent, 1))
    transcript = transcribe(trace)
    assert (transcript.input_tokens, transcript.steps[0].input_tokens) == (expected, expected)
    assert (transcript.cost is None) == (expected is None)


def test_a_total_past_32_bits():
    trace = Trace()
    trace.chat(tokens=(2**31, 1))
    trace.chat(tokens=(2**31, 1))
    assert transcribe(trace).input_tokens == 2**32


def test_a_parents_total_counts_only_when_nothing_below_it_reports():
    trace = refund()
    trace.root.attributes |= usage(300, 30)
    assert transcribe(trace).input_tokens == 300
    silent = trace.agent("silent", usage(50, 5))
    trace.chat(says("Hi"), under=silent)
    assert transcribe(trace).input_tokens == 350


def test_a_wrapper_around_several_model_calls_is_not_one():
    trace = Trace()
    outer = trace.chat(says("Two"), tokens=(30, 3))
    trace.chat(says("One"), tokens=(10, 1), under=outer)
    trace.chat(says("Two"), tokens=(20, 2), under=outer)
    assert (transcribe(trace).llm_calls, transcribe(trace).input_tokens) == (2, 30)


@pytest.mark.parametrize(("second_scope", "calls"), [("client", 1), ("framework", 2)])
def test_equal_model_spans_side_by_side_are_one_call_only_from_two_instrumentations(
    second_scope, calls
):
    trace = Trace()
    trace.chat(says("Hi"), tokens=(10, 1), scope="framework", lasts=5)
    trace.chat(says("Hi"), tokens=(10, 1), scope=second_scope)
    transcript = transcribe(trace)
    assert (transcript.llm_calls, transcript.input_tokens, len(transcript.steps)) == (
        calls,
        10 * calls,
        calls,
    )


@pytest.mark.parametrize("which", [0, 1, 2, 3], ids=["root", "first model", "tool", "last model"])
@pytest.mark.parametrize(
    "spoil",
    [
        pytest.param(
            lambda span: (span.start_ns, span.start_ns - SECOND), id="ends before it starts"
        ),
        pytest.param(lambda span: (span.start_ns, 0), id="no end"),
        pytest.param(lambda span: (5 * SECOND, span.end_ns), id="starts in 1970"),
        pytest.param(lambda span: (span.start_ns, 2**64 - 1), id="ends in 2554"),
    ],
)
def test_impossible_times(spoil, which):
    trace = refund()
    span = trace.spans[which]
    span.start_ns, span.end_ns = spoil(span)
    transcript = transcribe(trace)
    assert outline(trace) == WHOLE
    assert [step.impossible_times for step in transcript.steps] == [
        False,
        which in (1, 2),
        which == 3,
    ]
    assert [step.duration_ms for step in transcript.steps[1:]] == [
        None if which == n else 500 for n in (2, 3)
    ]
    assert transcript.started_ns > NOON
    assert transcript.duration_ms == (900_000 if which else 2500)


@pytest.mark.parametrize("call_id", ["a", None])
def test_one_tool_on_a_monotonic_clock_still_meets_its_call(call_id):
    trace = Trace()
    trace.chat(asks(call("pay", call_id)), [user("Pay")])
    trace.tool("pay", id=call_id, start_ns=5 * SECOND, end_ns=6 * SECOND)
    trace.chat(says("Paid"))
    assert outline(trace) == WHOLE


@pytest.mark.parametrize("lost", [(1,), (3,), (5,), (3, 5), (1, 3, 5)])
@pytest.mark.parametrize("times", [(0, 0), (5 * SECOND, 6 * SECOND)], ids=["none", "monotonic"])
def test_a_model_span_with_no_usable_time_is_placed_by_its_content(lost, times):
    trace, history = Trace(), [user("Go")]
    for name in "ab":
        trace.chat(asks(call(name, name)), history)
        trace.tool(name, id=name)
        history = [*history, asks(call(name, name)), returns("ok", name)]
    trace.chat(says("Done"), history)
    for at in lost:
        trace.spans[at].start_ns, trace.spans[at].end_ns = times
    assert outline(trace) == [
        ("user", "Go"),
        ("tool", "a", "ok"),
        ("tool", "b", "ok"),
        ("final", "Done"),
    ]


def test_a_whole_trace_on_a_monotonic_clock_has_an_order_but_no_times():
    trace = refund()
    for span in trace.spans:
        span.start_ns, span.end_ns = span.start_ns - NOON, span.end_ns - NOON
    assert outline(trace.spans[::-1]) == WHOLE
    assert (transcribe(trace).started_ns, transcribe(trace).duration_ms) == (None, None)


@pytest.mark.parametrize(
    ("fields", "kind"),
    [
        (raised("langgraph.errors.GraphInterrupt"), "tool"),
        (raised("pydantic_ai.exceptions.CallDeferred"), "tool"),
        (raised("ApprovalRequired"), "tool"),
        ({"failed": True, "status_message": "GraphInterrupt((Interrupt(value='ok?'),))"}, "tool"),
        ({"failed": True, "status_message": "(Interrupt(value='ok?'),)"}, "tool"),
        (raised("langgraph.errors.ParentCommand"), "handoff"),
        ({"failed": True, "status_message": "ParentCommand: Command(goto='b')"}, "handoff"),
    ],
)
def test_control_flow_is_no_error_but_a_real_exception_is(fields, kind):
    trace = Trace()
    trace.tool("real", None, **raised("KeyError", "No GraphInterrupt handler"))
    trace.tool("steer", None, **fields)
    transcript = transcribe(trace)
    real, steering = transcript.steps
    assert (real.error.type, real.paused) == ("KeyError", False)
    assert (steering.error, steering.kind, steering.paused) == (None, kind, kind == "tool")
    assert transcript.ending == ("paused" if kind == "tool" else "finished")


@pytest.mark.parametrize("pausing_span", ["tool", "node"])
def test_a_call_that_waits_for_approval_and_runs_in_the_next_trace(pausing_span):
    first, second = Trace(1), Trace(2)
    first.chat(asks(call("pay", "a")), [user("Pay")])
    if pausing_span == "tool":
        first.tool("pay", None, id="a", **raised("ApprovalRequired"))
    else:
        first.span({}, **raised("GraphInterrupt"))
    second.tool("pay", id="a")
    second.chat(says("Paid"), [user("Pay"), asks(call("pay", "a")), returns("ok", "a")])
    assert (transcribe(first).ending, transcribe(first).steps[1].paused) == ("paused", True)
    assert outline(first, second) == WHOLE
    assert not transcribe(first, second).steps[1].paused


def limited(trace, length):
    """As OTEL_ATTRIBUTE_VALUE_LENGTH_LIMIT leaves a trace."""
    for span in trace.spans:
        span.attributes = {
            k: v[:length] if isinstance(v, str) else v for k, v in span.attributes.items()
        }
    return trace


def test_a_reply_cut_in_the_middle_of_a_string():
    trace = Trace()
    trace.chat(says("The refund has been issued and will arrive within five days."))
    (step,) = transcribe(limited(trace, 81)).steps
    assert (step.text, step.incomplete) == ("The refund has been", True)


def test_a_reply_cut_before_it_says_anything_shows_what_is_left():
    trace = Trace()
    trace.chat(says("Hello"))
    (step,) = transcribe(limited(trace, 36)).steps
    assert (step.text, step.incomplete) == ('[{"role": "assistant", "parts": [{"t', True)


def test_a_result_cut_by_the_limit_is_incomplete_and_a_broken_one_is_not():
    trace, rows = Trace(), json.dumps({"rows": list(range(100))})
    trace.tool("long", rows)
    trace.tool("broken", '{"rows": [1, 2')
    cut, broken = transcribe(limited(trace, 128)).steps
    assert (cut.result, cut.incomplete, broken.incomplete) == (rows[:128], True, False)


def test_arguments_cut_in_the_reply_come_from_the_tool_span():
    trace, note = Trace(), "n" * 80
    trace.chat(asks(call("save", "a", note=note)))
    trace.tool("save", id="a", arguments=json.dumps({"note": note}))
    (step,) = transcribe(limited(trace, 128)).steps
    assert step.arguments == {"note": note}


def test_a_cut_history_does_not_repeat_an_old_turn():
    first, second, asked = Trace(1), Trace(2), user("Tell me about owls, and at some length")
    first.chat(says("No"), [asked])
    second.chat(says("Still no"), [asked, says("No"), user("Please")])
    assert [kind for kind, _ in outline(limited(first, 110), limited(second, 80))] == [
        "user",
        "message",
        "final",
    ]


def test_flattened_messages_with_gaps_come_in_numeric_order():
    attributes = {"openinference.span.kind": "LLM"}
    for index in (10, 2, 69, 1):
        attributes[f"llm.input_messages.{index}.message.role"] = "user"
        attributes[f"llm.input_messages.{index}.message.content"] = f"m{index}"
    trace = Trace()
    trace.span(attributes, dropped_attributes=14)
    transcript = transcribe(trace)
    assert transcript.context == ["user: m1", "user: m2", "user: m10"]
    assert [(step.text, step.incomplete) for step in transcript.steps] == [
        ("m69", True),
        (None, True),
    ]


@pytest.mark.parametrize("number", [9007199254740993, 2**80 + 1])
def test_real_characters_and_every_digit(number):
    value = {"label": "注文 😀", "order": number, "path": "C:\\users", "quote": '"'}
    trace = Trace()
    trace.chat(asks(call("find", "a", **value)), [user("注文")])
    trace.tool("find", json.dumps(value), id="a")
    request, step = transcribe(trace).steps
    assert (request.text, step.arguments) == ("注文", value)
    assert step.result == json.dumps(value, ensure_ascii=False)


def test_past_the_limit_the_root_and_the_earliest_spans_are_read():
    trace, settings = refund(), ProjectSettings()
    trace.root.start_ns = trace.root.end_ns
    transcript = build_transcript([read_trace(trace.spans[::-1], settings, max_spans=3)], settings)
    assert [step.kind for step in transcript.steps] == ["user", "tool"]
    assert (transcript.spans_left_out, transcript.labels.task_type) == (1, "refund")


@pytest.mark.parametrize(
    "attributes",
    [
        pytest.param(lambda number: {}, id="chains"),
        pytest.param(lambda number: agent(f"a{number}"), id="agents"),
        pytest.param(lambda number: {"gen_ai.operation.name": "chat"}, id="models"),
    ],
)
def test_nesting_deeper_than_python_can_recurse(attributes):
    trace = Trace()
    parent = trace.root
    for number in range(3000):
        parent = trace.span(attributes(number), under=parent, lasts=4000)
    trace.chat(says("Deep"), under=parent)
    assert outline(trace) == [("final", "Deep")]
