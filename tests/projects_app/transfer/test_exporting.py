"""Exports: the table, the lines that an import reads back whole, and recovered episodes."""

import codecs
import csv
import io
import json
from dataclasses import replace
from unittest.mock import Mock

import pytest

from ingest.importers.files.sources import from_paths
from ingest.importers.shapes import Options
from metrics_app.analysis import drain, examine, examining
from metrics_app.figures.metrics import measure
from projects_app.transfer.exporting import lines, table
from projects_app.transfer.importing import import_sources
from review_app.api.representations import steps_json
from tests.cast import Script, record
from tests.ingest.importers import samples
from tests.ingest.importers.test_properties import AWKWARD, places, replaced
from tests.projects_app.transfer.helpers import bring, take
from tests.recordings import recording
from traces_app.database.pending import change_settings
from traces_app.entries.causes import add_cause, causes_by_key
from traces_app.entries.entering import add_score, set_labels, set_outcome
from traces_app.entries.reviews import save_review
from traces_app.filtering.selection import Selection
from traces_app.models import Draw, Project, Review


def rows_of(content):
    return list(csv.DictReader(io.StringIO(content.decode("utf-8-sig"), newline="")))


def records_of(content):
    return [json.loads(line) for line in content.decode().splitlines()]


def review(run, reviewer="ana", step=2, **said):
    anchor = run.steps.get(number=step).anchors[0]
    return save_review(run.first_trace, reviewer, origin_anchor=anchor, **said)


@pytest.fixture
def empty(db):
    return Project.objects.create(name="empty")


def test_the_table_has_exactly_the_filtered_rows_from_every_batch(project, monkeypatch):
    monkeypatch.setattr(table, "BATCH_RUNS", 2)
    record(
        project, *(Script(id=str(n), outcome="failure" if n % 2 else "success") for n in range(10))
    )
    assert [row["task_id"] for row in rows_of(take(project, "csv", outcome="failure"))] == list(
        "97531"
    )
    assert rows_of(take(project, "csv", task_type="none")) == []


def test_cells_survive_a_round_trip_and_open_as_utf8(project):
    said = 'Café, "ご注文"\nid 9007199254740993'
    run = record(project, Script(said).call("get_order", error="gone").say(said))
    review(run, cause=causes_by_key(project)["ignored_error"], note=said)
    content = take(project, "csv")
    [row] = rows_of(content)
    assert content.startswith(codecs.BOM_UTF8)
    assert row["request"] == row["final_answer"] == row["note"] == said
    names = ("started_at", "failed_calls", "origin_step", "cause", "reviewer", "variant")
    assert [row[name] for name in names] == [
        *("2026-03-02T12:00:00+00:00", "1", "2", "ignored_error", "ana", "")
    ]


@pytest.mark.parametrize("text", ["=1+1", "+1", "-1+A1", "@SUM(A1)", "\t=1", " =1", "＝1"])
def test_no_cell_runs_as_a_formula(text):
    assert table.cell(text) == f"'{text}"


def test_a_graded_table_goes_back_in(project):
    record(project, Script(type="=refund"))
    graded = take(project, "csv").replace(b",unknown,", b",fail,", 1)
    assert rows_of(graded)[0]["task_type"] == "'=refund"
    bring(project, graded)
    assert project.runs.values_list("task_type", "outcome").get() == ("=refund", "failure")


@pytest.fixture
def worked_on(project):
    """Runs of every origin, with everything that a person can enter."""
    change_settings(project, lambda settings: replace(settings, grade_score="grade"))
    logs = from_paths(recording("openai-v2-logs/recover").requests)
    import_sources(project, logs, Options())
    bring(project, samples.who_and_when(), [samples.tau()])
    turns = [Script(attributes={"session.id": "s"}).say("a\u2028b") for _ in range(2)]
    graded = record(project, *turns)
    add_score(graded.first_trace, "grade", 0.1, source="judge", comment="Rude")
    add_score(graded.first_trace, "grade", 0.9)
    run = record(project, Script(id="7").call("refund", {"id": 2**70}, error="gone").say("Done"))
    set_outcome(run.first_trace, "failure")
    set_labels(run.first_trace, {"variant": "v2", "trial": 3})
    own = add_cause(project, "Stale cache", "memory", description="Old data.")
    project.causes.filter(key="loop").update(archived=True, merged_into=own, name="Circles")
    review(run, note="First thought", suggestions=[("elsewhere", None)])
    review(run, cause=own, note="Second thought", is_final=True, overruled=[("crash", None)])
    review(run, "ben", 3, outcome="success", in_bulk=True)
    Draw.objects.create(trace=run.first_trace, purpose="grade")
    project.views.create(name="Failures", query="outcome=failure")
    drain(project)
    return project


def whole(project):
    """All that an export says, but for how the spans were cut into requests."""
    records = records_of(take(project))
    for trace in (trace for each in records for trace in each["traces"]):
        del trace["spans"], trace["logs"]
    once = records[0].pop("project")
    return once, {each["trace_id"]: each for each in records}


def test_lines_are_read_back_whole(worked_on, empty, monkeypatch):
    monkeypatch.setattr(lines, "BATCH_SPANS", 6)
    exported = take(worked_on)
    report = bring(empty, exported)
    assert (report.runs, report.reviews, report.problems) == (5, 3, [])
    assert whole(empty) == whole(worked_on)
    figures = [measure(Selection(each)).overall for each in (empty, worked_on)]
    assert figures[0].success == figures[1].success
    assert figures[0].tool_success == figures[1].tool_success
    assert empty.runs.get(task_id="7").cause.name == "Stale cache"
    assert Review.objects.filter(trace__project=empty).count() == 4
    for project in (empty, worked_on):
        before = list(project.traces.order_by("pk").values_list("revision", flat=True))
        assert bring(project, exported).new_spans == 0
        assert list(project.traces.order_by("pk").values_list("revision", flat=True)) == before


def test_lines_hold_the_steps_as_judged_and_judge_only_pending_runs(worked_on, monkeypatch):
    plain = record(worked_on, Script().call("get_order", {"id": 7}).say("Done."))
    set_outcome(plain.first_trace, "failure")
    worked_on.refresh_from_db()
    expected = {run.trace_id: steps_json(examine(run))["steps"] for run in worked_on.runs.all()}
    judge = Mock(wraps=examining.judge)
    monkeypatch.setattr(examining, "judge", judge)

    exported = {each["trace_id"]: each["steps"] for each in records_of(take(worked_on))}

    assert (exported, judge.call_count) == (expected, 1)


def test_one_line_alone_brings_its_cause(worked_on, empty):
    [line] = records_of(take(worked_on, task_id="7"))
    del line["project"]
    bring(empty, line)
    assert empty.runs.get().cause.description == "Old data."


def test_a_project_in_use_keeps_its_settings(worked_on, empty):
    record(empty, Script())
    assert bring(empty, take(worked_on)).other_settings
    assert Project.objects.get(name="empty").settings.grade_score is None


@pytest.mark.parametrize(("as_admin", "note"), [(True, "Later"), (False, "First")])
def test_only_an_admins_import_replaces_someones_review(project, empty, as_admin, note):
    run = record(project, Script().call("refund"))
    review(run, note="First")
    bring(empty, take(project))
    review(run, note="Later")
    bring(empty, take(project), as_admin=as_admin)
    assert Review.objects.get(trace__project=empty, replaced_at=None).note == note


def test_any_awkward_value_in_a_line_is_read_or_reported(worked_on):
    [line] = records_of(take(worked_on, task_id="7"))
    line = {key: line[key] for key in ("misstep_export", "project", "traces")}
    del line["project"]["causes"][1:]
    changed = [replaced(line, path, value) for path in places(line) if path for value in AWKWARD]
    found = samples.read_file("\n".join(map(json.dumps, [line, *changed])))
    assert found.spans
    assert {problem[:8] for problem in found.problems} == {"f, line "}


def test_a_recovered_episode_becomes_a_chat(project):
    recovers = Script("Refund 7.", outcome="failure").call("get_order", {"id": "7"}, error="Bad id")
    recovers.call("get_order", {"id": 7}, "paid").say("Found it.").call("refund").say("Done.")
    record(project, recovers, Script().call("get_order", error="Down").say("Sorry."), Script())
    [example] = records_of(take(project, "recoveries"))
    assert [
        (each["role"], each["content"], each.get("weight")) for each in example["messages"]
    ] == [
        ("user", "Refund 7.", None),
        ("assistant", None, 0),
        ("tool", "Bad id", None),
        ("assistant", None, 1),
        ("tool", "paid", None),
        ("assistant", "Found it.", 0),  # the run failed, so only the recovery itself is taught
    ]
    call = example["messages"][3]["tool_calls"][0]
    assert call["function"] == {"name": "get_order", "arguments": '{"id": 7}'}
    assert call["id"] == example["messages"][4]["tool_call_id"]
    assert example["metadata"].items() >= {"failed_step": 2, "response": "reconsider"}.items()
    assert take(project, "recoveries", tool="refund") == b""
