"""Requests captured from real SDKs around a scripted model; docs/frameworks.md has the versions.

The agent misspells a city, gets an error, corrects it and answers. Each of its three model calls
reports 100 input tokens, 40 of them cached, and 10 output tokens.
"""

import json
from pathlib import Path

import pytest

from ingest.otlp.convert import spans_from_request
from ingest.otlp.decode import JSON, PROTOBUF, decode_traces
from tests.ingest.steps.making import transcribe

CAPTURED = Path(__file__).parent / "captured"


@pytest.mark.parametrize(
    ("name", "cost"),
    [
        ("langfuse.pb", 0.0009),
        ("langfuse-langchain.pb", 0.0009),
        ("langsmith.pb", 0.0009),
        ("langsmith-langchain.pb", 0.0009),
        ("mlflow.pb", 0.0009),
        ("mlflow-langchain.pb", 0.0009),
        ("vercel-ai-5.json", 0.00105),  # its model spans do not count cached tokens
    ],
)
def test_real_sdks(name, cost):
    request = decode_traces((CAPTURED / name).read_bytes(), JSON if "json" in name else PROTOBUF)
    transcript = transcribe(spans_from_request(request))
    assert [(s.kind, s.text, s.arguments, s.error is not None) for s in transcript.steps] == [
        ("user", "Oslo?", None, False),
        ("tool", None, {"city": "Olso"}, True),
        ("tool", None, {"city": "Oslo"}, False),
        ("final", "It rains.", None, False),
    ]
    assert "function" not in transcript.steps[1].result
    assert json.loads(transcript.steps[2].result) == {"sky": "雨"}
    assert (transcript.llm_calls, transcript.input_tokens, transcript.output_tokens) == (3, 300, 30)
    assert (transcript.labels.task_type, transcript.labels.task_id) == ("sky", "7")
    assert list(transcript.tools) == ["weather"]
    assert transcript.cost == pytest.approx(cost)
