import html
import re

import pytest

from review_app.runs import paging
from tests.cast import Script, make_run, make_runs, record
from tests.metrics_app.figures.shop import fill
from tests.people import member

RUNS = "/p/support/runs"


@pytest.fixture
def ann(project):
    return member(project, "reviewer", "ann")


def words(markup):
    return " ".join(html.unescape(re.sub(r"<[^>]*>", "", markup)).split())


def line_under_heading(response):
    return words(re.search(r'<p class="extent">(.*?)</p>', response.text, re.DOTALL)[1])


def href(response, text):
    return html.unescape(re.search(rf'href="([^"]*)"[^>]*>{text}<', response.text)[1])


def test_a_view_is_replaced_only_after_asking(project, ann):
    make_run(project)
    save = f"{RUNS}/views?has_loop=true&page=3&sort=steps"
    ann.post(f"{RUNS}/views?outcome=success", {"name": "Mine"})
    ann.post(save, {"name": " "})

    asked = words(ann.post(save, {"name": "Mine"}).text)
    assert "Replace the view “Mine”?" in asked
    assert "Outcome: success" in asked
    assert project.views.get().query == "outcome=success"

    ann.post(save, {"name": "Mine", "replace": "true"})
    assert href(ann.get(RUNS), "Mine") == f"{RUNS}?has_loop=true&sort=steps"


def test_the_built_in_views_keep_the_period_and_labels(project, ann):
    make_run(project, environment="live")
    page = ann.get(f"{RUNS}?environment=live&reviewed=true&since=2026-01-01")
    assert href(page, "Failed") == f"{RUNS}?since=2026-01-01&environment=live&outcome=failure"
    assert 'aria-current="page">Reviewed<' in page.text


def test_clear_also_clears_the_search(project, ann):
    make_run(project)
    assert href(ann.get(f"{RUNS}?q=parcel&outcome=failure"), "Clear") == f"{RUNS}?"


def test_the_menu_shows_every_value_that_is_applied(project, ann):
    make_run(project)
    page = ann.get(f"{RUNS}?outcome=success&outcome=unknown&tool=pay&has_loop=yes")
    shown = [(each.title, each.value) for each in page.context["menu_fields"] if each.value]
    assert shown == [
        ("Outcome", "success"),
        ("or outcome", "unknown"),
        ("Has a loop", "yes"),
        ("Tool", "pay"),
    ]
    assert '<option value="yes" selected>' in page.text


def test_a_tools_total_opens_its_failed_calls_each_at_its_step(project, ann):
    twice = Script().call("find", error="Gone").call("pay", {"id": 1}, error="Bank is down")
    twice.call("pay", {"id": 2}, {"error": "Card refused"})
    record(project, Script().call("pay", error="Down").call("pay"), Script().call("pay"), twice)

    listed = ann.get(href(ann.get("/p/support/tools"), "3 failed calls"))

    assert line_under_heading(listed) == "3 failed calls in 2 runs, all time"
    assert "Step 3 pay Bank is down" in words(listed.text)
    assert "Card refused" in words(listed.text)
    assert '"start":4' in html.unescape(ann.get(href(listed, "Step 4")).text)
    # Previous and Next name no step, and must still arrive at the failed call.
    row = next(row for row in listed.context["rows"] if row.run.trace_id == twice.trace_id)
    assert '"start":3' in html.unescape(ann.get(row.run_url).text)


@pytest.mark.parametrize(
    ("query", "line"),
    [
        ("fell_short=tool_success", "11 failed calls in 9 runs"),
        ("fell_short=silent_failures", "5 silent failures in 5 runs"),
        ("counted_in=recovery", "11 failure episodes in 9 runs"),
        ("fell_short=missed_actions", "5 missed actions in 5 runs"),
        ("missed=issue_refund", "5 missed actions in 5 runs"),
        ("waste=failures", "11 wasted steps in 9 runs"),
        ("step=tool:get_item", "72 calls in 12 runs"),
        ("step=tool:get_item&step=kind:handoff", "4 handoffs in 4 runs"),
        ("fell_short=success", "10 runs"),
        ('missed="\\', "0 runs"),
    ],
)
def test_a_list_states_the_count_that_led_to_it(project, ann, query, line):
    fill(project)
    assert line_under_heading(ann.get(f"{RUNS}?{query}")) == f"{line}, all time"


def test_a_long_list_fetches_that_count_afterwards(project, ann, monkeypatch):
    twice = Script().call("pay", {"id": 1}, error="Down").call("pay", error="Down")
    record(project, twice, Script().call("pay", error="Down"))
    monkeypatch.setattr(paging, "MAX_COUNTED", 1)
    monkeypatch.setattr(paging, "PAGE_SIZE", 1)
    later = f"{RUNS}/matching-steps?fell_short=tool_success"
    assert f'hx-get="{later}"' in ann.get(f"{RUNS}?fell_short=tool_success").text
    assert ann.get(later).text.strip() == "3 failed calls in 2 runs"


def test_the_next_page_repeats_no_run_and_goes_past_those_counted(project, ann, monkeypatch):
    monkeypatch.setattr(paging, "MAX_COUNTED", 60)
    make_runs(project, [{"step_count": steps} for steps in range(1, 121)])
    first = ann.get(f"{RUNS}?sort=steps")
    make_run(project, step_count=0)
    second = ann.get(RUNS + href(first, "Next"))
    third = ann.get(RUNS + href(second, "Next"))

    rows = [row for page in (first, second, third) for row in page.context["rows"]]
    assert [row.run.step_count for row in rows] == list(range(1, 121))
    assert line_under_heading(first) == "60+ runs, all time"
    assert "101–120 of 60+" in words(third.text)
    assert 'rel="next"' not in third.text


@pytest.mark.parametrize("page", ["2:nonsense", "2:1e999-1", "2:1-1"])
def test_a_key_that_leads_nowhere_leaves_the_number_to_decide(project, ann, page):
    make_run(project)
    assert len(ann.get(RUNS, {"page": page}).context["rows"]) == 1


_FILLER = "lorem ipsum " * 200


@pytest.mark.parametrize(
    ("ours", "theirs", "shown"),
    [
        pytest.param(
            {"note": _FILLER, "flights": [{"day": 1}, {"day": 20}]},
            {"note": _FILLER, "flights": [{"day": 1}, {"day": 21}]},
            r"\(…, flights\[1\].day=<mark>20</mark>\)",
            id="a nested value after a long one",
        ),
        pytest.param(
            {"body": f"{_FILLER}<b>Monday {_FILLER}"},
            {"body": f"{_FILLER}<b>Wednesday {_FILLER}"},
            r"\(…, body=…[a-z ]+&lt;b&gt;<mark>Monday</mark>[a-z ]+…\)",
            id="one word deep in a text",
        ),
        pytest.param(
            {"note": _FILLER},
            {"note": _FILLER, "urgent": True},
            r"urgent=<mark><i>not given",
            id="an absent argument",
        ),
        pytest.param(
            {"code": "a  b"}, {"code": "a b"}, r"<mark> </mark>", id="white space, lost in previews"
        ),
    ],
)
def test_a_difference_deep_in_an_argument_is_picked_out(project, ann, ours, theirs, shown):
    failed = Script(type="book", id="1", outcome="failure").call("book", ours)
    record(project, failed, Script(type="book", id="1", outcome="success").call("book", theirs))
    for page in (f"{failed.trace_id}/compare", "trials?task_type=book&task_id=1"):
        assert re.search(shown, ann.get(f"{RUNS}/{page}").text), page
