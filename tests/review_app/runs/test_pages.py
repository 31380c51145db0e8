import html
import re
from datetime import timedelta

import pytest
from django.db import connection
from django.test.utils import CaptureQueriesContext

from ingest.storage import store_traces
from metrics_app.analysis import drain
from tests.cast import NOON, Script, make_run, make_runs, record
from tests.people import member
from traces_app.models import RunDetail, Trace

RUNS = "/p/support/runs"


@pytest.fixture
def ann(project):
    return member(project, "reviewer", "ann")


def words(response):
    assert response.status_code == 200
    return " ".join(html.unescape(re.sub(r"<[^>]*>", "", response.text)).split())


def link(response, rel):
    found = re.search(rf'href="([^"]*)" rel="{rel}"', response.text)
    return found and html.unescape(found[1])


def refund(outcome="failure", amount=50, **task):
    expected = [{"name": "refund", "arguments": {"id": 7, "amount": 40}}, "send_receipt"]
    script = Script(type="refund", id="1", outcome=outcome, expected_actions=expected, **task)
    script.call("get_order", {"id": 7}, {"total": 40}).call("refund", {"id": 7, "amount": amount})
    return script


@pytest.mark.parametrize("sort", ["", "time", "steps", "-steps", "cost", "-cost", "task", "junk"])
def test_next_and_previous_walk_exactly_the_filtered_list(project, ann, sort):
    for at, (steps, cost) in enumerate([(2, None), (1, 0.1), (2, 0.1), (3, None)]):
        columns = {"step_count": steps, "cost": cost, "occurred_at": NOON + timedelta(at // 2)}
        for outcome in ("failure", "success"):
            run = make_run(project, outcome=outcome, **columns)
            RunDetail.objects.create(run=run, trace_ids=[])
    listed = [row.url for row in ann.get(f"{RUNS}?outcome=failure&sort={sort}").context["rows"]]
    pages = [ann.get(url) for url in listed]
    assert len(listed) == 4
    assert [link(page, "next") for page in pages] == [*listed[1:], None]
    assert [link(page, "prev") for page in pages] == [None, *listed[:-1]]


@pytest.mark.parametrize(
    ("asked", "number", "steps"),
    [
        pytest.param("", 1, range(50), id="none"),
        pytest.param("2", 2, range(50, 100), id="a full last page"),
        pytest.param("999", 2, range(50, 100), id="past the end"),
        pytest.param("0", 1, range(50), id="before the start"),
        pytest.param("x", 1, range(50), id="no number"),
    ],
)
def test_a_page_of_the_list_and_its_counts(project, ann, asked, number, steps):
    outcomes = ["failure", "success", "success", "success"]
    make_runs(
        project, [{"step_count": n * 37 % 100, "outcome": outcomes[n % 4]} for n in range(100)]
    )

    shown = ann.get(RUNS, {"sort": "steps", "page": asked}).context

    assert [row.run.step_count for row in shown["rows"]] == list(steps)
    assert (shown["page"].number, shown["count"], shown["listed"].to_review) == (
        number,
        100,
        25,
    )


def test_the_list_costs_the_same_queries_however_long(project, ann):
    def queries():
        with CaptureQueriesContext(connection) as captured:
            assert ann.get(RUNS).status_code == 200
        return len(captured)

    make_run(project)
    queries()  # the first visit makes the default causes
    few = queries()
    for cause in project.causes.all()[:8]:
        make_run(project, reviewed=True, cause=cause, strip="uox")
    assert queries() == few


@pytest.mark.parametrize("page", [RUNS, "/p/support/review"])
def test_a_bad_filter_is_named(ann, page):
    response = ann.get(f"{page}?since=soon")
    assert response.status_code == 400
    assert "since: Give a date" in response.text


def test_a_run_reads_with_no_click_and_opens_no_payload(project, ann):
    run = record(project, refund().call("delete_order", {"id": 7}, error="locked").say("Done."))
    with CaptureQueriesContext(connection) as queries:
        text = words(ann.get(f"{RUNS}/{run.trace_id}"))
    assert not any("blob" in query["sql"] for query in queries)
    for expected in [
        'get_order(id=7) → {"total": 40}',
        "delete_order(id=7) → locked",
        "Stopped prematurely",
        "Differs refund amount is 50, expected 40",
        "Extra delete_order(id=7)",
        "Missed send_receipt",
        "Suggestion 1",
    ]:
        assert expected in text


def test_values_keep_their_characters_and_digits_everywhere(project, ann):
    script = Script("東京へ").call("find", {"id": 9007199254740993}, {"city": "大阪"}).say("Done")
    path = f"{RUNS}/{record(project, script).trace_id}"
    for url in (path, f"{path}/steps/2", f"{path}/search?find=大阪"):
        assert "大阪" in words(ann.get(url))
    for url in (path, f"{path}/steps/2", f"{path}/steps/2/arguments.txt"):
        assert "9007199254740993" in words(ann.get(url))
    assert "東京へ" in words(ann.get(f"{RUNS}?q=大阪"))


def test_a_long_result_shows_its_start_and_size_and_loads_whole(project, ann):
    result = "lorem ipsum " * 100_000
    path = f"{RUNS}/{record(project, Script().call('read', result=result)).trace_id}"
    opened = ann.get(f"{path}/steps/2")
    assert len(opened.text) < 30_000
    assert "Open all 1.1 MB" in words(opened)
    assert ann.get(f"{path}/steps/2/result.txt").text == result


def test_the_nearest_success_is_compared_from_the_first_difference(project, ann):
    near = refund("success", 40)
    far = refund("success", 40).call("get_order", {"id": 8}).call("get_order", {"id": 9})
    run = record(project, refund(), near, far)
    page = ann.get(f"{RUNS}/{run.trace_id}/compare")
    assert page.context["other"].trace_id == near.trace_id
    assert page.context["first_difference"].left.tool == "refund"
    assert "amount=<mark>50</mark>" in page.text
    assert "3 differences" in words(ann.get(f"{RUNS}/{run.trace_id}/compare?with={far.trace_id}"))
    assert "No run of this project" in words(ann.get(f"{RUNS}/{run.trace_id}/compare?with=%00"))
    trials = ann.get(f"{RUNS}/trials?task_type=refund&task_id=1")
    assert "2 of 3 trials with an outcome succeeded" in words(trials)
    differing = {
        column.run.trace_id: [row.left.number for row in column.rows if row.differs]
        for column in trials.context["columns"]
    }
    assert trials.context["baseline"].outcome == "success"
    assert (differing[run.trace_id], differing[near.trace_id]) == ([3], [])


def test_a_handoff_shows_the_request_beside_the_brief(project, ann):
    script = Script("Refund order 4471 by Friday.")
    script.call("transfer_to_billing_agent", {"message": "Refund an order."}).say("Done")
    run = record(project, script)
    text = words(ann.get(f"{RUNS}/{run.trace_id}/steps/{run.steps.get(kind='handoff').number}"))
    assert re.search(
        "user asked Refund order 4471 by Friday. What the next .*Refund an order", text
    )


def test_a_trace_says_how_far_it_has_come(project, ann):
    script = Script().call("get_order")
    path = f"{RUNS}/{script.trace_id}"
    assert ann.get(path).status_code == 404
    store_traces(project, script.request(script.spans))
    waiting = ann.get(path)
    changes = f"{path}/changes?stamp={waiting.context['stamp']}"
    assert "Waiting for analysis" in words(waiting)
    assert "HX-Trigger" not in ann.get(changes)
    Trace.objects.update(analysis_error="ValueError: odd")
    assert "could not be analysed ValueError: odd" in words(ann.get(path))
    Trace.objects.update(last_received_at=NOON, due_at=NOON)
    drain(project)
    assert "runchange" in ann.get(changes)["HX-Trigger"]
    assert "This run is partial" in words(ann.get(path))
    project.runs.update(ending="running")
    assert "still going" in words(ann.get(path))


@pytest.mark.parametrize(
    ("suffix", "status"),
    [
        ("?at=0", 200),
        ("?at=²", 200),
        (f"?at={10**30}", 200),
        ("?outcome=junk", 200),
        ("/waterfall?part=junk", 200),
        ("/search?find=%00", 200),
        ("/briefing", 200),
        ("/steps/0", 404),
        (f"/steps/{10**30}", 404),
        ("/steps/1/result.txt", 404),
        ("/spans/feed", 404),
    ],
)
def test_odd_addresses(project, suffix, status):
    run = record(project, refund())
    assert member(project, "viewer").get(f"{RUNS}/{run.trace_id}{suffix}").status_code == status


def test_a_missed_action_is_written_as_calls_are(project, ann):
    expected = [{"name": "refund", "arguments": {"id": 2**70, "why": "späť", "tags": [1.5]}}]
    run = record(project, Script(expected_actions=expected).say("Done."))
    shown = words(ann.get(f"{RUNS}/{run.trace_id}"))
    assert f'Missed refund(id={2**70}, why="späť", tags=[1.5])' in shown
