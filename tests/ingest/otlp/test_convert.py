from itertools import permutations

import pytest

from ingest.otlp.convert import join_logs, spans_from_request
from ingest.otlp.messages import LogsRequest
from ingest.spans import Event, Span
from tests.ingest.otlp.requests import logs, record, span, traces

VALUES = {"s": "", "b": False, "i": 0, "f": 0.5, "raw": b"\0", "none": None, "l": [{"k": "v"}]}


def test_a_span_keeps_all_that_analysis_reads():
    sent = span(
        2,
        VALUES,
        start_time_unix_nano=5,
        end_time_unix_nano=9,
        status={"code": 2, "message": "timed out"},
        events=[{"name": "exception", "time_unix_nano": 8}],
        dropped_attributes_count=3,
        flags=0x300,
    )
    assert spans_from_request(traces(sent, span(0), resource={"service.name": "shop"})) == [
        Span(
            trace_id=f"{1:032x}",
            span_id=f"{2:016x}",
            parent_id=f"{1:016x}",
            name="span 2",
            start_ns=5,
            end_ns=9,
            attributes=VALUES,
            resource={"service.name": "shop"},
            scope="tests",
            failed=True,
            status_message="timed out",
            events=[Event("exception", 8, {})],
            dropped_attributes=3,
            has_remote_parent=True,
        )
    ]


def test_log_records_join_in_one_order_however_their_batches_come():
    batches = [
        logs(record("z", time=1), record("y", time=2), record("y", time=2)),
        logs(record("x", time=2), record("w", time=3)),
        logs(record("for a span that never came", on=9)),
    ]
    for arrival in permutations([*batches, batches[0]]):
        spans = spans_from_request(traces(span(1)))
        join_logs(spans, LogsRequest.FromString(b"".join(b.SerializeToString() for b in arrival)))
        assert [event.body for event in spans[0].events] == ["z", "y", "y", "x", "w"]


@pytest.mark.parametrize(
    ("names_span", "response", "expected"),
    [
        pytest.param(3, "resp-2", "span 3", id="the span that it names"),
        pytest.param(9, "resp-2", "span 2", id="else the response"),
        pytest.param(0, "resp-9", "span 1", id="else the root"),
    ],
)
def test_where_an_evaluation_goes(names_span, response, expected):
    spans = spans_from_request(traces(span(3), span(2, {"gen_ai.response.id": "resp-2"}), span(1)))
    attributes = {"gen_ai.response.id": response}
    join_logs(spans, logs(record(None, attributes, name="gen_ai.evaluation.result", on=names_span)))
    assert [each.name for each in spans if each.events] == [expected]
