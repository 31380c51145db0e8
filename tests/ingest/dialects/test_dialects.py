"""The same run gives the same steps in every convention."""

import pytest

from ingest.spans import Event
from tests.ingest.dialects.samples import ARGUMENTS, SAMPLES, SCHEMA
from tests.ingest.steps.making import Trace, head, outline, transcribe


@pytest.mark.parametrize("name", SAMPLES)
def test_the_same_run(name):
    trace = SAMPLES[name]()
    transcript = transcribe(trace)
    assert outline(trace) == [
        ("user", "Oslo?"),
        ("tool", "weather", "Rain"),
        ("final", "It rains."),
    ]
    assert (transcript.steps[1].arguments, transcript.steps[1].error) == (ARGUMENTS, None)
    assert (transcript.llm_calls, transcript.input_tokens, transcript.output_tokens) == (2, 30, 3)
    assert (transcript.model, transcript.instructions, transcript.context) == (
        "gpt-4o",
        "Be brief.",
        [],
    )
    assert transcript.cost > 0


@pytest.mark.parametrize(
    "name", ["openllmetry_flattened", "vercel_5", "mlflow", "google_adk_schema_1"]
)
def test_tools_on_offer(name):
    assert transcribe(SAMPLES[name]()).tools["weather"].schema == SCHEMA


@pytest.mark.parametrize(
    "name",
    [
        "openllmetry_flattened",
        "vercel_5",
        "langfuse",
        "mlflow",
        "langsmith",
        "pydantic_ai_format_2",
        "google_adk_schema_1",
        "any_agent",
    ],
)
def test_a_tool_span_alone_gives_its_call(name):
    (step,) = transcribe([SAMPLES[name]().spans[2]]).steps
    assert (step.tool, step.arguments, step.result) == ("weather", ARGUMENTS, "Rain")


def test_the_head_names_every_dialect():
    assert head(SAMPLES["mixed"]()).dialects == (
        "genai",
        "langfuse",
        "openinference",
        "openllmetry",
    )


def test_a_langfuse_level_is_an_error():
    trace = SAMPLES["langfuse"]()
    trace.spans[2].attributes |= {
        "langfuse.observation.level": "ERROR",
        "langfuse.observation.status_message": "Down",
    }
    assert transcribe(trace).steps[1].error.message == "Down"


def test_hidden_values_are_not_captured():
    trace, hidden = Trace(), dict.fromkeys(("input.value", "output.value"), "__REDACTED__")
    trace.span({"openinference.span.kind": "TOOL", "tool.name": "a"} | hidden)
    (step,) = transcribe(trace).steps
    assert (step.arguments, step.result) == (None, None)


def test_log_records_with_content_off_name_the_call_but_give_no_result():
    trace, asked = Trace(), {"tool_calls": [{"id": "c", "function": {"name": "a"}}]}
    trace.chat(tokens=(1, 1), events=[Event("gen_ai.choice", 0, {}, {"message": asked})])
    history = [
        Event("gen_ai.assistant.message", 0, {}, asked),
        Event("gen_ai.tool.message", 0, {}, {"id": "c"}),
    ]
    trace.chat(tokens=(1, 1), events=history)
    step = transcribe(trace).steps[0]
    assert (step.tool, step.arguments, step.result, step.ran) == ("a", None, None, True)


def test_a_graph_node_called_agent_is_not_a_sub_agent():
    trace = SAMPLES["mixed"]()
    for model in (trace.spans[1], trace.spans[3]):
        attributes = {"openinference.span.kind": "AGENT", "metadata": '{"langgraph_node": "agent"}'}
        node = trace.span(attributes, name="agent", start_ns=model.start_ns, end_ns=model.end_ns)
        model.parent_id = node.span_id
    assert [(step.kind, step.depth) for step in transcribe(trace).steps] == [
        ("user", 0),
        ("tool", 0),
        ("final", 0),
    ]
    assert "agent" not in {step.agent for step in transcribe(trace).steps}


def test_embeddings_are_no_model_calls_and_their_tokens_do_not_count():
    trace = SAMPLES["genai_structured"]()
    trace.span({"gen_ai.operation.name": "embeddings", "gen_ai.usage.input_tokens": 500})
    trace.span({"openinference.span.kind": "EMBEDDING", "llm.token_count.prompt": 500})
    trace.span({"llm.request.type": "embedding", "gen_ai.usage.prompt_tokens": 500})
    transcript = transcribe(trace)
    assert (transcript.llm_calls, transcript.input_tokens) == (2, 30)
