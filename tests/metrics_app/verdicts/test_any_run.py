"""Whatever a run holds, it gets a verdict that can be stored."""

import json

import msgspec
from hypothesis import given, settings
from hypothesis import strategies as st

from ingest.transcript import CallError, Ending, ToolDefinition
from tests.metrics_app.verdicts.scripts import call, final, verdict
from traces_app.vocabulary import StepKind

TEXT = st.text(max_size=12) | st.sampled_from(
    [
        "Error: 1",
        '{"a',
        "{'error': {1, 2}}",
        "[" * 3000,
        "\ud83d\0",
        "A-1001 42.50",
        "cat > 'a",
        "I can't",
        "bash -c x",
        "{(1, 2): 3, 'success': False}",
    ]
)
KEYS = st.sampled_from(
    [
        "error",
        "command",
        "commands",
        "status",
        "text",
        "isError",
        "exit_code",
        "type",
        "enum",
        "required",
    ]
)
VALUES = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | TEXT,
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(KEYS, inner, max_size=3),
    max_leaves=5,
)
TOOLS = st.sampled_from(["get", "pay", "bash", "transfer_to_human", "", "7", "__"])
STEPS = st.fixed_dictionaries(
    {
        "kind": st.sampled_from([*StepKind, StepKind.TOOL, StepKind.TOOL]),
        "tool": st.none() | TOOLS,
        "text": st.none() | TEXT,
        "arguments": VALUES,
        "result": st.none() | TEXT | VALUES.map(json.dumps),
        "error": st.none() | st.builds(CallError, TEXT),
        "ran": st.booleans(),
    }
)


@settings(max_examples=80)
@given(
    script=st.lists(STEPS, max_size=4),
    rounds=st.sampled_from([1, 3]),
    ending=st.sampled_from(Ending),
    expected=st.none()
    | st.lists(st.tuples(TOOLS, st.none() | st.dictionaries(KEYS, VALUES, max_size=2)), max_size=2),
    schema=st.dictionaries(KEYS, VALUES, max_size=2),
)
def test_any_run_is_judged(script, rounds, ending, expected, schema):
    script = script * rounds
    tools = {"get": ToolDefinition("get", schema)}
    judged = verdict(script, outcome="failure", ending=ending, expected=expected, tools=tools)
    assert len(judged.steps) == len(script)
    assert all(
        each.step is None or 1 <= each.step <= len(script)
        for each in (*judged.findings, *judged.leads)
    )
    stored = msgspec.json.encode([judged.steps, judged.findings, judged.leads, judged.claim_reason])
    assert "\0" not in str(msgspec.json.decode(stored))


def test_results_of_10_mb_are_compared_whole():
    def page(middle):
        return call("fetch", {"url": "a"}, "1 " * 2_500_000 + middle + " a" * 2_500_000)

    assert verdict([page("x")] * 3 + [final()], outcome="failure").has_loop
    assert not verdict([page("x"), page("y"), page("z")]).has_loop
