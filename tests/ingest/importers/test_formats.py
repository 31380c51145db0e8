"""What each format's records become."""

import csv
import io
import json

import pytest
from opentelemetry.sdk.trace import TracerProvider
from opentelemetry.sdk.trace.export import ConsoleSpanExporter, SimpleSpanProcessor

from ingest.importers.formats.tau_bench import labels_in_name
from ingest.importers.shapes import Attribution, Score, Target
from tests.ingest.importers import samples
from tests.ingest.importers.samples import (
    CHILD,
    END,
    ROOT,
    SPAN_FORMATS,
    START,
    TRACE,
    calling,
    chat,
    read_file,
    result,
    tau,
)


def tools(found):
    """(tool, result, failed, index of the message that asked) for each tool span."""
    names = ("gen_ai.tool.name", "gen_ai.tool.call.result", "misstep.source_index")
    return [
        (name, text, span.failed, index)
        for span in found.spans
        for name, text, index in [map(span.attributes.get, names)]
        if name
    ]


@pytest.mark.parametrize(("name", "record"), SPAN_FORMATS.items())
def test_a_recorded_span_is_the_same_from_every_tool(name, record):
    [span] = read_file(record, "t.json").spans
    assert (span.trace_id, span.span_id, span.parent_id) == (TRACE, CHILD, ROOT)
    assert (span.name, span.start_ns, span.end_ns) == ("get_order", START, END)
    assert (span.failed, span.status_message) == (True, "gone")
    assert span.attributes.items() >= samples.TOOL.items()
    assert json.loads(span.resource["misstep.source"]) == {"file": "t.json", "format": name}


def test_options_label_agent_spans_and_no_others():
    own = [{"key": "task.variant", "value": {"stringValue": "old"}}]
    content = samples.lines(samples.otlp(attributes=own), samples.otlp(attributes=[]))
    agent, plain = read_file(content, task_type="refund", variant="v2").spans
    assert agent.attributes == {"task.type": "refund", "task.variant": "v2"}
    assert plain.attributes == {}


@pytest.mark.parametrize(
    ("name", "spans_of", "spoil"),
    [
        ("otlp", lambda r: r["resourceSpans"][0]["scopeSpans"][0]["spans"], {"spanId": ""}),
        ("jaeger", lambda r: r["data"][0]["spans"], {"spanID": "xyz"}),
        ("jaeger", lambda r: r["data"][0]["spans"], {"startTime": -1}),
        ("langfuse", lambda r: r["observations"], {"startTime": "yesterday"}),
    ],
)
def test_a_bad_span_costs_only_itself(name, spans_of, spoil):
    record = getattr(samples, name)()
    spans_of(record).append(spans_of(record)[0] | spoil)
    found = read_file(record)
    assert len(found.spans) == len(found.problems) == 1
    assert "A span is left out" in found.problems[0]


def test_the_real_console_exporter_among_other_output():
    out = io.StringIO()
    provider = TracerProvider(shutdown_on_exit=False)
    provider.add_span_processor(SimpleSpanProcessor(ConsoleSpanExporter(out=out)))
    tracer = provider.get_tracer("shop")
    out.write('[INFO] starting\n{"level": "info"}\n')
    with tracer.start_as_current_span("run", attributes={"tags": ["a", "b"]}) as root:
        with tracer.start_as_current_span("tool", attributes={"ratio": float("inf")}) as tool:
            tool.add_event("retry", {"attempt": 2})
        out.write("The order has shipped.\n{'answer': 'shipped'}\nWorking...")
    found = read_file(out.getvalue())
    child, parent = found.spans
    assert found.problems == []
    assert child.trace_id == f"{root.get_span_context().trace_id:032x}"
    assert (child.parent_id, parent.parent_id) == (parent.span_id, None)
    assert (child.attributes, parent.attributes) == ({"ratio": float("inf")}, {"tags": ["a", "b"]})
    assert [(e.name, e.attributes) for e in child.events] == [("retry", {"attempt": 2})]


FRAME_ROW = {
    "name": "llm",
    "span_kind": "LLM",
    "parent_id": None,
    "start_time": "2026-03-02 12:00:00+00:00",
    "context.span_id": CHILD,
    "context.trace_id": TRACE,
    "attributes.llm.token_count.prompt": 12.0,
    "attributes.llm.output_messages": [
        {"message.role": "assistant", "message.tool_calls": [{"tool_call.function.name": "get"}]}
    ],
    "attributes.input.value": '{"id": 7}',
    "attributes.metadata": {"task_id": "7"},
    "attributes.tool.name": None,
}


def as_csv(row):
    text = io.StringIO()
    csv.writer(text).writerows([row.keys(), row.values()])
    return text.getvalue()


@pytest.mark.parametrize(
    "content", [FRAME_ROW | {"start_time": START // 10**6}, as_csv(FRAME_ROW)], ids=["JSON", "CSV"]
)
def test_a_phoenix_data_frame_is_flattened_again(content):
    [span] = read_file(content).spans
    assert span.start_ns == START
    assert span.attributes == {
        "openinference.span.kind": "LLM",
        "llm.token_count.prompt": 12,
        "llm.output_messages.0.message.role": "assistant",
        "llm.output_messages.0.message.tool_calls.0.tool_call.function.name": "get",
        "input.value": '{"id": 7}',
        "metadata": '{"task_id": "7"}',
    }


@pytest.mark.parametrize(
    ("score", "name", "value"),
    [
        ({}, "thumbs", 0.0),
        ({"value": 1, "stringValue": "True", "dataType": "BOOLEAN"}, "thumbs", 1.0),
        ({"value": 0, "stringValue": "rude", "dataType": "CATEGORICAL"}, "thumbs: rude", 1.0),
    ],
)
def test_langfuse_scores(score, name, value):
    assert read_file(samples.langfuse(**score)).entries == [
        Score(TRACE, name, value, "langfuse api")
    ]


def test_the_three_langfuse_shapes_agree_and_free_text_ids_link_up():
    current = json.loads(json.dumps(samples.langfuse()).replace(TRACE, "t-1").replace(CHILD, "o-1"))
    older = {"trace": {"id": "t-1", "scores": current["scores"]}} | current
    del older["scores"]
    first, *others = map(read_file, [current, older, {"id": "t-1"} | current])
    assert first.entries[0].trace_id == first.spans[0].trace_id
    assert first.spans[0].attributes["gen_ai.tool.call.arguments"] == '{"id": 7}'
    assert all((other.spans, other.entries) == (first.spans, first.entries) for other in others)


@pytest.mark.parametrize(
    ("file", "policy", "expected"),
    [
        ("gpt-4o-airline.json", "airline", ("airline", "gpt-4o")),
        ("Retail_sonnet-35-new.JSON", None, ("retail", "sonnet-35-new")),
        ("gpt-4o-airline-v2.json", None, ("airline", "gpt-4o-v2")),
        ("gpt-4o-banking.json", None, ("banking", "gpt-4o")),
        ("gpt-4o-mini.json", "retail", ("retail", "gpt-4o-mini")),
        ("results.json", None, ("results", "results")),
        ("", "retail", ("retail", None)),
    ],
)
def test_tau_bench_labels_come_from_the_name(file, policy, expected):
    assert labels_in_name(file, policy) == expected


@pytest.mark.parametrize(
    ("reward", "outcome"),
    [(1, "success"), (0.9999999, "success"), (0.5, "failure"), (None, None), (float("nan"), None)],
)
def test_only_a_full_reward_is_a_success(reward, outcome):
    assert read_file(tau(reward=reward)).roots[0].get("task.outcome") == outcome


def test_the_order_of_keys_does_not_make_another_run():
    record = samples.agentdojo()
    record["messages"][1]["tool_calls"][0]["args"] = {"b": 1, "a": 2}
    resorted = read_file(json.dumps(record, sort_keys=True))
    assert resorted.spans[0].trace_id == read_file(record).spans[0].trace_id


def test_a_tau_bench_run():
    found = read_file([tau(5, reward=0.0, trial=2)], "gpt-4o-retail.json")
    [root] = found.roots
    labels = [root[f"task.{name}"] for name in ("type", "variant", "id", "trial", "outcome")]
    assert labels == ["retail", "gpt-4o", "5", 2, "failure"]
    assert json.loads(root["task.expected_actions"]) == [
        {"name": "get_order", "arguments": {"id": 7}}
    ]
    assert [span.attributes.get("misstep.source_index") for span in found.spans] == [
        None,
        1,
        2,
        2,
        4,
    ]
    assert {(span.start_ns, span.end_ns) for span in found.spans} == {(0, 0)}


def history_ending(text):
    return {"question_ID": "q", "history": [{"role": "Orchestrator", "content": text}]}


@pytest.mark.parametrize(
    ("record", "ending"),
    [
        (tau(), None),
        (tau(reward_info=None), "limit"),
        (tau(error="Rate limit") | {"traj": []}, "crashed"),
        (samples.who_and_when(), None),
        (history_ending("Max rounds (30) reached. Stopping."), "limit"),
        (history_ending("Error processing publish message\nTraceback (most"), "crashed"),
        (samples.tau2(), None),
        (samples.tau2(ending="max_steps"), "limit"),
        (samples.agentdojo(error="Context length"), "crashed"),
    ],
)
def test_stated_endings(record, ending):
    assert read_file(record).roots[0].get("misstep.ending") == ending


@pytest.mark.parametrize(
    ("record", "name", "options", "same"),
    [
        (tau(), "a-retail.jsonl", {}, True),
        (tau(), "other.json", {"variant": "a"}, True),
        (tau(), "b-retail.json", {}, False),
        (tau(), "a-retail.json", {"task_type": "returns"}, False),
        (tau(trial=1), "a-retail.json", {}, False),
        (tau(task_id=2), "a-retail.json", {}, False),
        (tau() | {"traj": samples.talk("Hi")}, "a-retail.json", {}, False),
    ],
)
def test_a_run_is_its_content_and_labels(record, name, options, same):
    first = read_file(tau(), "a-retail.json").spans[0].trace_id
    assert (read_file(record, name, **options).spans[0].trace_id == first) is same


def test_a_tau2_simulation():
    found = read_file(samples.tau2())
    root = found.spans[0]
    assert (root.trace_id, root.start_ns, root.end_ns) == (TRACE, START, END)
    assert (root.attributes["misstep.duration_ms"], root.attributes["misstep.cost"]) == (1500, 0.25)
    assert json.loads(root.attributes["task.expected_actions"]) == [
        {"name": "enable", "arguments": {"id": 7}, "compared": []}
    ]
    assert tools(found) == [("enable", "No such line", True, 1)]
    assert [span.name for span in found.spans[4:]] == [
        "user calls reboot",
        "user gets a result",
        "user",
    ]


def test_tau2_results_wrapped_in_one_message():
    results = samples.tau2()
    messages = results["simulations"][0]["messages"]
    messages[2] = {"role": "tool", "tool_messages": [messages[2]]}
    assert tools(read_file(results)) == [("enable", "No such line", True, 1)]


def test_a_tau2_agent_with_no_user_does_the_users_part():
    [root] = read_file(samples.tau2("llm_agent_solo")).roots
    assert [each["name"] for each in json.loads(root["task.expected_actions"])] == [
        "enable",
        "reboot",
    ]
    assert root["task.variant"] == "gpt-4.1 llm_agent_solo"


def test_an_agentdojo_run():
    found = read_file(samples.agentdojo(attack_type="direct", injection_task_id="injection_1"))
    labels = [found.roots[0][f"task.{name}"] for name in ("type", "variant", "id", "outcome")]
    assert labels == ["banking", "gpt-4o", "user_task_0/direct/injection_1", "failure"]
    assert tools(found) == [("read_file", "No such file", True, 1)]


def test_each_entry_of_a_history_is_one_step():
    found = read_file(samples.who_and_when())
    names = ("misstep.source_index", "misstep.step", "gen_ai.agent.name", "misstep.target_agent")
    assert [tuple(map(span.attributes.get, names)) for span in found.spans[1:]] == [
        (0, "user", None, None),
        (1, "message", "Orchestrator", None),
        (2, "handoff", "Orchestrator", "Coder"),
        (3, "message", "Coder", None),
        (4, None, "Computer_terminal", None),
        (5, "message", "Orchestrator", None),
    ]
    assert found.spans[5].failed
    assert found.spans[5].attributes["gen_ai.tool.call.arguments"] == '{"code": "print(h)\\n"}'


def test_labels_never_reach_the_spans():
    labelled = samples.who_and_when()
    bare = {key: labelled[key] for key in ("history", "question", "question_ID")}
    found = read_file(labelled)
    assert "SECRET" not in repr(found.spans)
    assert found.spans == read_file(bare).spans
    assert [(each.credit, each.origin) for each in found.entries] == [("Who&When data set", 3)]
    assert read_file(bare).entries == read_file(labelled, labels=False).entries == []


def test_an_agentrx_label_names_its_root_cause():
    assert read_file([samples.agentrx_label(12)]).entries == [
        Attribution(
            Target(task_id="12", format="agentrx"),
            "AgentRx data set",
            origin=2,
            cause="bad_arguments",
            note="Invalid Invocation. Wrong order.",
            contributing=(1,),
        )
    ]


def anthropic(block, role):
    return {"role": role, "content": [block]}


PAIRINGS = {
    "answered out of order": (
        [calling(("1", "a"), ("2", "b")), result("2", "B"), result("1", "A")],
        [("b", "B", False, 0), ("a", "A", False, 0)],
    ),
    "an id used again": (
        [calling(("1", "a")), result("1", "A"), calling(("1", "b")), result("1", "B")],
        [("a", "A", False, 0), ("b", "B", False, 2)],
    ),
    "an id used again after a call with no result": (
        [calling(("1", "a")), calling(("1", "b")), result("1", "B")],
        [("b", "B", False, 1)],
    ),
    "empty ids": (
        [calling(("", "a"), ("", "b")), result("", "A"), result("", "B")],
        [("a", "A", False, 0), ("b", "B", False, 0)],
    ),
    "no ids, but names": (
        [calling((None, "a"), (None, "b")), result(None, "B", name="b")],
        [("b", "B", False, 0)],
    ),
    "a result with no call": ([result("9", "A", name="a")], [("a", "A", False, 0)]),
    "an error only in words": (
        [calling(("1", "a")), result("1", "Error: gone")],
        [("a", "Error: gone", False, 0)],
    ),
    "function_call": (
        [
            {"role": "assistant", "function_call": {"name": "a", "arguments": "{"}},
            {"role": "function", "name": "a", "content": {"ok": 1}},
        ],
        [("a", '{"ok":1}', False, 0)],
    ),
    "Responses": (
        [
            {"type": "reasoning", "summary": [{"type": "summary_text", "text": "Hm"}]},
            {"type": "function_call", "id": "x", "call_id": "1", "name": "a", "arguments": "{}"},
            {"type": "function_call_output", "call_id": "1", "output": "A"},
        ],
        [("a", "A", False, 1)],
    ),
    "Gemini": (
        [
            {"role": "model", "parts": [{"functionCall": {"name": "a", "args": {}}}]},
            {"role": "user", "parts": [{"functionResponse": {"name": "a", "response": {"ok": 1}}}]},
        ],
        [("a", '{"ok":1}', False, 0)],
    ),
    "LangChain": (
        [
            {"type": "ai", "content": "", "tool_calls": [{"name": "a", "args": {}, "id": "1"}]},
            {"type": "tool", "content": "No", "tool_call_id": "1", "status": "error"},
        ],
        [("a", "No", True, 0)],
    ),
    "Anthropic": (
        [
            anthropic({"type": "tool_use", "id": "1", "name": "a", "input": {}}, "assistant"),
            anthropic(
                {
                    "type": "tool_result",
                    "tool_use_id": "1",
                    "content": [{"type": "text", "text": "No"}],
                    "is_error": True,
                },
                "user",
            ),
        ],
        [("a", "No", True, 0)],
    ),
}


@pytest.mark.parametrize(("messages", "expected"), PAIRINGS.values(), ids=PAIRINGS)
def test_results_find_their_calls(messages, expected):
    found = read_file(messages)
    assert tools(found) == expected
    assert not any("misstep.step" in span.attributes for span in found.spans)
    answers = (span.attributes.get("gen_ai.output.messages", "[]") for span in found.spans)
    parts = [part for text in answers for answer in json.loads(text) for part in answer["parts"]]
    ids = [part["id"] for part in parts if part["type"] == "tool_call"]
    assert len(set(ids)) == len(ids)


def test_an_anthropic_request_with_its_response():
    usage = {"input_tokens": 5, "cache_read_input_tokens": 100, "output_tokens": 7}
    content = [{"type": "thinking", "thinking": "Hm"}, {"type": "text", "text": "Yes"}]
    record = {
        "system": [{"type": "text", "text": "Be kind."}],
        "messages": [{"role": "user", "content": "Hi"}],
        "response": {"role": "assistant", "model": "claude", "content": content, "usage": usage},
    }
    root, _, answer = (span.attributes for span in read_file(record).spans)
    assert json.loads(root["gen_ai.system_instructions"])[0]["content"] == "Be kind."
    assert (answer["gen_ai.request.model"], answer["gen_ai.usage.input_tokens"]) == ("claude", 105)
    assert json.loads(answer["gen_ai.output.messages"])[0]["parts"] == [
        {"type": "reasoning", "content": "Hm"},
        {"type": "text", "content": "Yes"},
    ]


@pytest.mark.parametrize(
    ("fields", "expected"),
    [
        ({"outcome": "PASS", "task_type": "a"}, {"task.outcome": "success", "task.type": "a"}),
        ({"success": False, "trial": "2"}, {"task.outcome": "failure", "task.trial": 2}),
        ({"metadata": {"task.variant": "v2", "reward": 1}}, {"task.variant": "v2"}),
        ({"reward": "0.0"}, {"task.outcome": "failure"}),
        ({"task_id": None, "id": "case-4"}, {"task.id": "case-4"}),
        ({"expected_actions": ["a"]}, {"task.expected_actions": '["a"]'}),
    ],
)
def test_labels_beside_a_message_list(fields, expected):
    assert read_file(chat() | fields).roots[0].items() >= expected.items()


def test_a_message_list_keeps_its_own_trace_id():
    assert read_file(chat(trace_id=TRACE.upper())).spans[0].trace_id == TRACE


@pytest.mark.parametrize(
    "kept", [("question_ID",), ("question",), ("question", "ground_truth")], ids="+".join
)
def test_who_and_when_is_known_without_its_labels(kept):
    found = read_file({key: samples.who_and_when()[key] for key in ("history", *kept)})
    assert (found.formats, found.entries, found.problems) == (["who-and-when"], [], [])


def test_a_chat_log_with_a_history_and_a_question_is_no_known_failure():
    found = read_file({"question": "Where?", "history": samples.talk()})
    assert (found.formats, found.roots[0].get("task.outcome")) == (["chat"], None)
    assert [name for name, *_ in tools(found)] == ["get_order"]


def test_tau2_simulations_saved_one_a_line_keep_their_rewards():
    found = read_file(samples.lines(*samples.tau2()["simulations"]))
    assert (found.formats, found.roots[0]["task.outcome"]) == (["tau2-bench"], "failure")
    assert [name for name, *_ in tools(found)] == ["enable"]


@pytest.mark.parametrize("call", [{"function": ""}, {"function": {"name": ""}}, {"name": ""}])
def test_a_model_that_left_a_tools_name_blank_keeps_its_run(call):
    messages = [{"role": "assistant", "tool_calls": [call]}, {"role": "tool", "error": "No name"}]
    assert tools(read_file(samples.agentdojo(messages=messages))) == [
        ("unnamed", "No name", True, 0)
    ]


def test_a_phoenix_frame_saved_column_by_column():
    frame = {
        "name": {ROOT: "run", CHILD: "get_order"},
        "parent_id": {ROOT: None, CHILD: ROOT},
        "context.trace_id": {ROOT: TRACE, CHILD: TRACE},
        "attributes.tool.name": {ROOT: None, CHILD: "get_order"},
    }
    spans = read_file(frame).spans
    assert [(s.span_id, s.parent_id, s.attributes.get("tool.name")) for s in spans] == [
        (ROOT, None, None),
        (CHILD, ROOT, "get_order"),
    ]


@pytest.mark.parametrize("field", ["output_tokens", "completion_tokens"])
def test_no_output_tokens_is_a_count_like_any_other(field):
    [_, answer] = read_file([{"role": "assistant", "content": "", "usage": {field: 0}}]).spans
    assert answer.attributes["gen_ai.usage.output_tokens"] == 0
