import random
import threading
from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta

import pytest
from django.db import connection

from ingest.storage import load_requests, load_spans, store_logs, store_traces, tallies, writing
from ingest.storage.tallies import Kind
from tests.ingest.otlp.requests import logs, nested, record, span, traces
from traces_app.models import Blob, Project, Trace


def stored_spans(project):
    [spans] = load_spans(project.traces.values_list("pk", flat=True)).values()
    return spans


def seconds_until_due(project):
    trace = project.traces.get()
    if trace.due_at is None:
        return None
    return max(0, round((trace.due_at - trace.last_received_at) / timedelta(seconds=10)) * 10)


def test_a_trace_comes_back_byte_for_byte(project):
    odd = span(1, {"nul": "a\0b", "nan": float("nan"), "raw": b"\xff", "none": None})
    odd.MergeFromString(b"\xf8\x06\x07")  # field 111, from a later version of OTLP
    odd.start_time_unix_nano = 2**64 - 1
    request = traces(odd, span(2**64 - 1), resource={"service.name": "shop"})
    [pk] = store_traces(project, request).trace_pks.values()
    assert load_requests([pk])[pk].spans.SerializeToString() == request.SerializeToString()


def test_each_span_keeps_its_own_resource(project):
    request = traces(span(1), resource={"service.name": "agent"})
    request.MergeFrom(traces(span(2), resource={"service.name": "tools"}))
    store_traces(project, request)
    assert [each.resource["service.name"] for each in stored_spans(project)] == ["agent", "tools"]


@pytest.mark.parametrize("small", [0, 16], ids=["asking first", "writing first"])
def test_only_new_spans_are_stored_counted_and_raise_the_revision(project, monkeypatch, small):
    monkeypatch.setattr(writing, "_SMALL_REQUEST", small)
    first = store_traces(project, traces(span(2), span(3), span(3)))
    again = store_traces(project, traces(span(2), span(3)))
    assert project.traces.get().revision == 1
    more = store_traces(project, traces(span(3, name="changed"), span(1)))

    assert [(each.stored, each.duplicates) for each in (first, again, more)] == [
        (2, 1),
        (0, 2),
        (1, 1),
    ]
    trace = project.traces.get()
    assert again.trace_pks == {trace.trace_id: trace.pk}
    assert (trace.span_count, trace.revision) == (3, 2)
    assert [each.name for each in stored_spans(project)] == ["span 2", "span 3", "span 1"]
    totals = tallies.totals(project)
    assert (totals[Kind.SPANS_TAKEN], totals[Kind.SPANS_DUPLICATE]) == (3, 4)


@pytest.mark.parametrize(
    ("requests", "due_in", "complete"),
    [
        pytest.param([traces(span(2))], 30, False, id="children wait for their root"),
        pytest.param([traces(span(2)), traces(span(1))], 0, True, id="the root"),
        pytest.param([traces(span(1)), traces(span(2))], 0, True, id="a late child"),
        pytest.param([traces(span(2, parent=0))], 0, True, id="a parent id of zeros is none"),
        pytest.param([traces(span(2, flags=0x300))], 0, True, id="a remote parent"),
        pytest.param([logs(record())], None, False, id="log records alone are not pending"),
        pytest.param([logs(record()), logs(record(time=2))], None, False, id="nor are more"),
        pytest.param([logs(record()), traces(span(1))], 0, True, id="until their spans come"),
    ],
)
def test_when_a_trace_is_due(project, requests, due_in, complete):
    for request in requests:
        (store_logs if hasattr(request, "resource_logs") else store_traces)(project, request)
    assert (seconds_until_due(project), project.traces.get().complete) == (due_in, complete)


def test_a_trace_from_a_file_needs_no_root(project):
    store_traces(project, traces(span(2)), from_file=True)
    assert (seconds_until_due(project), project.traces.get().complete) == (0, True)


def test_a_late_log_record_has_an_analysed_trace_done_again(project):
    store_traces(project, traces(span(1)))
    project.traces.update(due_at=None, analysed_revision=1)
    store_logs(project, logs(record("late")))
    assert (seconds_until_due(project), project.traces.get().revision) == (0, 2)


def test_log_records_are_stored_once_and_others_dropped(project):
    request = logs(
        record("yes"),
        record("yes"),
        record("old style", {"event.name": "gen_ai.choice"}, name="", time=2),
        record("GET /health", name=""),
        record("outside any span", trace=0),
    )
    first, again = store_logs(project, request), store_logs(project, request)
    store_traces(project, traces(span(1)))

    assert (first.stored, first.dropped, first.refused) == (3, 1, 1)
    assert "needs a trace id" in first.reason
    assert (again.stored, again.duplicates) == (0, 3)
    assert [event.body for event in stored_spans(project)[0].events] == ["yes", "yes", "old style"]
    assert project.traces.get().span_count == 1


@pytest.mark.parametrize("wrap", [lambda inner: {"k": inner}, lambda inner: [inner]])
def test_nesting_stops_at_its_limit(project, wrap):
    request = traces(*(span(n, {"deep": nested(n, wrap)}) for n in (30, 31, 90)))
    receipt = store_traces(project, request)
    assert receipt.reason == (
        "2 refused: a value is nested past the limit of 30 levels (MISSTEP_MAX_ATTRIBUTE_DEPTH)"
    )
    assert [each.attributes for each in stored_spans(project)] == [{"deep": nested(30, wrap)}]


def test_each_project_has_its_own_copy_of_the_same_ids(project):
    other = Project.objects.create(name="other")
    for each in (project, other):
        assert store_traces(each, traces(span(1), span(2))).stored == 2
    project.traces.all().delete()
    assert len(stored_spans(other)) == 2


def test_a_span_stored_between_the_question_and_the_write_is_not_doubled(project, monkeypatch):
    monkeypatch.setattr(writing, "_SMALL_REQUEST", 0)
    write = writing._write

    def overtaken(*arguments):
        monkeypatch.setattr(writing, "_write", write)
        store_traces(project, traces(span(2)))
        return write(*arguments)

    monkeypatch.setattr(writing, "_write", overtaken)
    receipt = store_traces(project, traces(span(1), span(2)))
    assert (receipt.stored, receipt.duplicates) == (1, 1)
    assert len(stored_spans(project)) == project.traces.get().span_count == 2


@pytest.mark.django_db(transaction=True)
def test_simultaneous_overlapping_requests_store_each_span_once(project):
    senders, start = 6, threading.Barrier(6)

    def send(seed):
        spans = [span(number, trace=trace) for trace in range(1, 11) for number in range(1, 9)]
        random.Random(seed).shuffle(spans)
        start.wait()
        try:
            batches = (spans[first : first + 16] for first in range(0, 80, 16))
            return sum(store_traces(project, traces(*batch)).stored for batch in batches)
        finally:
            connection.close()

    with ThreadPoolExecutor(senders) as pool:
        assert sum(pool.map(send, range(senders))) == 80
    assert list(Trace.objects.values_list("span_count", flat=True)) == [8] * 10
    loaded = load_spans(Blob.objects.values_list("trace", flat=True))
    assert [len(spans) for spans in loaded.values()] == [8] * 10
    totals = tallies.totals()
    assert (totals[Kind.SPANS_TAKEN], totals[Kind.SPANS_DUPLICATE]) == (80, 400)
