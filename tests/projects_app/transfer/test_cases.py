"""Regression cases, and the example that replays them."""

import json
import os
import runpy
import subprocess
import sys
from argparse import Namespace
from pathlib import Path

import pytest
from opentelemetry.exporter.otlp.proto.common.trace_encoder import encode_spans
from opentelemetry.sdk.trace import TracerProvider
from opentelemetry.sdk.trace.export import SimpleSpanProcessor
from opentelemetry.sdk.trace.export.in_memory_span_exporter import InMemorySpanExporter

from ingest.storage import store_traces
from metrics_app.analysis import drain
from tests.cast import Script, record
from tests.people import key_holder
from tests.projects_app.transfer.helpers import take
from traces_app.entries.reviews import save_review

EXAMPLES = Path(__file__).parents[3] / "examples"
stand_ins = Namespace(**runpy.run_path(EXAMPLES / "regression/stand_ins.py"))


def test_a_case_has_what_the_agent_was_given_and_what_went_wrong(project):
    schema = {"type": "object", "properties": {"id": {"type": "integer"}}}
    given = {
        "gen_ai.system_instructions": [{"type": "text", "content": "Be exact."}],
        "gen_ai.tool.definitions": [
            {"type": "function", "name": "refund", "description": "Pays.", "parameters": schema}
        ],
    }
    expected = [{"name": "refund", "arguments": {"id": 7}}]
    script = Script(
        "Refund 7.", id="7", outcome="failure", expected_actions=expected, attributes=given
    )
    long_result = "x" * 50_000
    script.call("refund", {"id": 6}, long_result).call("refund", {"id": 7}, error="Gateway down")
    run = record(project, script.say("Refunded."), Script(outcome="success").say("Hello."))
    origin = run.steps.get(number=3).anchors[0]
    save_review(run.first_trace, "ana", origin_anchor=origin, note="It never tried again.")

    response = key_holder(project, "read").get(
        "/api/v1/projects/support/export?format=cases&outcome=failure"
    )

    assert "support-cases.jsonl" in response["Content-Disposition"]
    [case] = map(json.loads, response.getvalue().splitlines())
    assert (case["task_id"], case["instructions"], case["request"], case["final_answer"]) == (
        ("7", "Be exact.", "Refund 7.", "Refunded.")
    )
    assert case["tools"] == [{"name": "refund", "description": "Pays.", "parameters": schema}]
    assert case["expected_actions"] == expected
    assert [(call["arguments"], call["result"], call["error"]) for call in case["calls"]] == [
        ({"id": 6}, long_result, None),
        ({"id": 7}, "Gateway down", "Gateway down"),
    ]
    went_wrong = case["went_wrong"]
    assert ("ignored_error", 3) in [(each["kind"], each["step"]) for each in went_wrong["findings"]]
    assert went_wrong["reviews"] == [
        {"origin_step": 3, "cause": None, "note": "It never tried again."}
    ]


def test_stand_ins_raise_the_recorded_error_once_and_invent_no_result(project):
    record(project, Script().call("refund", {"id": 7}, error="Gateway down").say("Refunded."))
    case = json.loads(take(project, "cases"))
    tools = stand_ins.StandInTools(case, otherwise={"refund": lambda id: f"refunded {id}"})

    assert case["tools"] == [{"name": "refund", "description": None, "parameters": None}]
    with pytest.raises(stand_ins.ToolError, match="Gateway down"):
        tools.call("refund", id=7)
    assert tools.still_failing == {"refund"}
    assert (tools.call("refund", id=7), tools.still_failing) == ("refunded 7", set())
    with pytest.raises(AssertionError, match="no result for cancel"):
        tools.call("cancel", id=7)


def send_faulty_runs(project, orders):
    provider, finished = TracerProvider(), InMemorySpanExporter()
    provider.add_span_processor(SimpleSpanProcessor(finished))
    example = {"__name__": "refund_agent"}
    exec((EXAMPLES / "refund_agent.py").read_text(), example)
    example["tracer"] = provider.get_tracer("refund-agent")
    for order in orders:
        options = Namespace(version="before", unlabelled=False)
        example["run_task"](f"Please refund order {order}.", order, options)
    store_traces(project, encode_spans(finished.get_finished_spans()))
    drain(project)


def run_the_example(**environment):
    return subprocess.run(
        [sys.executable, "-m", "pytest", "-q", "-p", "no:cacheprovider", EXAMPLES / "regression"],
        env=os.environ | {"PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1", **environment},
        capture_output=True,
        text=True,
    )


def test_the_example_fails_for_the_faulty_agent_and_passes_for_the_fixed_one(project, tmp_path):
    send_faulty_runs(project, range(7))
    exported = take(project, "cases", finding="ignored_error")
    (cases := tmp_path / "cases.jsonl").write_bytes(exported)

    faulty = run_the_example(CASES=str(cases), AGENT_VERSION="before")
    fixed = run_the_example(CASES=str(cases), AGENT_VERSION="after")

    assert (faulty.returncode, fixed.returncode) == (1, 0), faulty.stdout + fixed.stdout
    assert "3 failed" in faulty.stdout
    assert "It answered 'Order 3 has been refunded.'" in faulty.stdout
    assert "3 passed" in fixed.stdout

    def calls_in(path):
        return {case["task_id"]: case["calls"] for case in stand_ins.read_cases(path)}

    assert calls_in(EXAMPLES / "regression/cases.jsonl") == calls_in(cases)
