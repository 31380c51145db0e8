"""How a run ended, and whether its last words are a final answer."""

import pytest

from tests.ingest.steps.making import Trace, agent, asks, call, outline, raised, says, transcribe


@pytest.mark.parametrize(
    ("kind", "message", "expected"),
    [
        ("MaxTurnsExceeded", "Max turns (10) exceeded", "limit"),
        ("langgraph.errors.GraphRecursionError", "", "limit"),
        ("RuntimeError", "Reached maximum number of steps", "limit"),
        ("StepLimitExceeded", "", "limit"),
        ("TimeoutError", "", "limit"),
        ("RateLimitError", "429: request limit reached", "crashed"),
        ("BadRequestError", "The context window's token limit was passed", "crashed"),
        ("ConnectionError", "Max retries exceeded with url", "crashed"),
        ("RecursionError", "maximum recursion depth exceeded", "crashed"),
        ("KeyError", "'id'", "crashed"),
        ("ValueError", "Order 7 is already cancelled", "crashed"),
        ("asyncio.exceptions.CancelledError", "", "cancelled"),
        ("KeyboardInterrupt", "", "cancelled"),
        ("langgraph.errors.GraphInterrupt", "Approve?", "paused"),
    ],
)
def test_what_the_root_raised(kind, message, expected):
    trace = Trace(root=agent("a"), **raised(kind, message))
    trace.chat(says("Working on it."))
    transcript = transcribe(trace)
    assert (transcript.ending, transcript.final_answer) == (expected, None)
    assert transcript.steps[-1].kind == "message"


def test_a_tools_timeout_that_reaches_the_root_is_a_crash():
    trace = Trace(**raised("TimeoutError"))
    trace.tool("pay", None, **raised("TimeoutError"))
    assert transcribe(trace).ending == "crashed"


def test_failures_that_the_run_got_past_do_not_end_it():
    trace = Trace()
    trace.tool("a", None, under=trace.agent("first", **raised("KeyError")), **raised("KeyError"))
    trace.chat(says("Done"), under=trace.agent("second"))
    assert transcribe(trace).ending == "finished"


def test_a_last_model_call_that_failed_is_a_crash_though_the_root_is_fine():
    trace = Trace()
    trace.chat(**raised("APIError", "Overloaded"))
    transcript = transcribe(trace)
    assert (transcript.ending, transcript.ending_detail) == ("crashed", "APIError: Overloaded")


def test_an_executor_that_reports_its_limit_as_an_answer():
    output = '{"output": "Agent stopped due to iteration limit or time limit."}'
    trace = Trace(root={"openinference.span.kind": "AGENT", "output.value": output})
    trace.tool("a")
    assert transcribe(trace).ending == "limit"


def test_what_an_importer_states_about_the_whole_run():
    stated = {"ending": "limit", "ending_detail": "max_steps", "duration_ms": 1500, "cost": 0.25}
    found = transcribe(Trace(root={f"misstep.{key}": value for key, value in stated.items()}))
    assert (found.ending, found.ending_detail, found.duration_ms, found.cost) == tuple(
        stated.values()
    )


def test_only_the_last_turn_ends_a_chat():
    first, second = Trace(1, **raised("KeyError")), Trace(2)
    second.chat(says("Done"))
    assert transcribe(first, second).ending == "finished"


def test_words_before_a_last_call_are_no_final_answer():
    trace = Trace()
    trace.chat(says("I will pass you on."))
    trace.chat(asks(call("transfer_to_human_agents")))
    assert transcribe(trace).final_answer is None


def test_an_answer_tool_is_the_final_step_unless_it_fails():
    trace = Trace()
    trace.tool("final_result", "Try again", arguments='{"total": "x"}', **raised("ValidationError"))
    trace.chat(asks(call("final_result", total=3, unit="kg")))
    assert outline(trace) == [
        ("tool", "final_result", "Try again"),
        ("final", '{"total":3,"unit":"kg"}'),
    ]
