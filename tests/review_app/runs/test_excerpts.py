import pytest

from ingest.otlp.decode import JSON, PROTOBUF, decode_logs, decode_traces
from ingest.storage import store_logs, store_traces
from metrics_app.analysis import drain, examine
from review_app.runs import excerpts
from review_app.runs.search import find_in_steps, parts_of
from review_app.runs.waterfall import bars
from tests.cast import Script, record
from tests.recordings import RECORDINGS


@pytest.fixture(autouse=True)
def every_run_is_large(monkeypatch):
    monkeypatch.setattr(excerpts, "MOST_SPANS_OPENED", 0)
    monkeypatch.setattr(excerpts, "_NEIGHBOURS", 10)
    monkeypatch.setattr(excerpts, "_MOST_HOLDERS", 1)


def test_a_step_and_its_spans_open_without_reading_the_whole_run(project, monkeypatch):
    script = Script()
    for page in range(30):
        script.call("read", {"page": page}, f"Page {page}.")
    run = record(project, script.say("Done."))
    whole = examine(run)
    monkeypatch.delattr(excerpts, "examine")
    _, step_of = excerpts.spans_with_steps(run)
    acts = [step for step in whole.transcript.steps if step.tool]
    assert [step_of[step.span_id] for step in acts] == [step.number for step in acts]
    for step in whole.transcript.steps:
        opened = excerpts.open_step(run, step.number)
        assert (opened.step.number, parts_of(opened.step)) == (step.number, parts_of(step))
        assert opened.spans
        assert all(excerpts.open_span(run, span.span_id) in whole.spans for span in opened.spans)
    assert excerpts.open_span(run, "no-such-span") is None


@pytest.mark.parametrize(("text", "steps"), [("TIMED out", [12, 42]), ("nowhere", [])])
def test_a_search_does_not_read_the_whole_run(project, monkeypatch, text, steps):
    script = Script()
    for page in range(60):
        script.call("read", {"page": page}, "It timed out." if page in (10, 40) else "Fine.")
    run = record(project, script.say("Done."))
    monkeypatch.delattr(excerpts, "examine")

    assert [hit.step for hit in excerpts.find_in_run(run, text)] == steps


def test_real_frameworks_runs_read_the_same_in_parts(project, monkeypatch):
    for path in (path for each in RECORDINGS for path in each.requests):
        if ".logs" in path.suffixes:
            store_logs(project, decode_logs(path.read_bytes()))
        else:
            content_type = JSON if path.suffix == ".json" else PROTOBUF
            store_traces(project, decode_traces(path.read_bytes(), content_type))
    drain(project)
    assert project.runs.filter(step_count__gt=0).count() >= len(RECORDINGS) > 0
    for run in project.runs.all():
        for step in examine(run).transcript.steps:
            assert parts_of(excerpts.open_step(run, step.number).step) == parts_of(step)
        assert excerpts.open_step(run, run.step_count + 1) is None
        steps = examine(run).transcript.steps
        for text in {part[-12:] for step in steps[:-4:-2] for part in parts_of(step).values()}:
            assert excerpts.find_in_run(run, text) == list(find_in_steps(steps, text))

    from_outlines = [waterfall_of(run) for run in project.runs.all()]
    monkeypatch.setattr(excerpts, "MOST_SPANS_OPENED", 10**6)
    assert from_outlines == [waterfall_of(run) for run in project.runs.all()]


def waterfall_of(run):
    spans, step_of = excerpts.spans_with_steps(run)
    return [
        (bar.name, bar.depth, bar.width, bar.span.failed, bar.span.span_id in step_of)
        for bar in bars(spans)
    ]
