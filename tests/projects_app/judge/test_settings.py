"""The judge's settings page and API."""

import re

import pytest

from tests.cast import Script, record
from tests.people import key_holder, member
from tests.scripted_judge import Raw, opinion, run_jobs
from traces_app.models import Opinion

PAGE = "/p/support/settings/judge"
API = "/api/v1/projects/support"
FORM = {"runs": "random", "percent": 100, "daily_runs": 5, "daily_tokens": 50_000}


@pytest.fixture
def run(project):
    return record(project, Script("Refund <b>order</b> 7.").call("get_order").say("Done."))


def patch(api, **values):
    return api.patch(f"{API}/settings/judge", values, "application/json")


def turn_on_button(page):
    return {"turn_on": re.search(r'name="turn_on" value="(\w+)"', page.text)[1]}


def test_an_admin_sees_what_is_sent_and_where_before_turning_it_on(project, run, judge):
    admin = member(project, "admin")
    page = admin.get(PAGE)
    assert f"127.0.0.1:{judge.server_port}" in page.text
    assert "Refund &lt;b&gt;order&lt;/b&gt; 7." in page.text
    criteria = {"task_type": ["", ""], "text": ["It refunded.", "It was polite."]}
    assert "This task type is listed twice." in admin.post(PAGE, FORM | criteria).text
    admin.post(PAGE, FORM)
    run_jobs(project)
    assert judge.requests == []

    shown = admin.get(f"{API}/runs/{run.trace_id}/judge-prompt").json()
    admin.post(PAGE, FORM | turn_on_button(page))
    run_jobs(project)
    assert [request["messages"] for request in judge.requests] == [shown["messages"]]
    assert "Today: 1 of 5 runs" in admin.get(PAGE).text

    admin.post(PAGE, {"turn_off": ""})
    record(project, Script().say("Another."))
    run_jobs(project)
    assert (len(judge.requests), Opinion.objects.count()) == (1, 1)


def test_consent_is_for_one_address(project, run, judge, settings):
    admin = member(project, "admin")
    button = turn_on_button(admin.get(PAGE))
    admin.post(PAGE, FORM | button)
    settings.JUDGE_URL += "/other"
    page = admin.post(PAGE, FORM | button, follow=True)
    assert "not turned on" in page.text
    run_jobs(project)
    assert judge.requests == []
    assert admin.get(f"{API}/settings/judge").json()["address_changed"]


def test_the_api_turns_it_on_asks_and_shows_spending_and_failures(project, run, judge):
    api, ask = key_holder(project, "admin"), f"{API}/runs/{run.trace_id}/opinion"
    assert api.post(ask).status_code == 409
    assert patch(api, enabled=True, success_criteria={"": "It refunded."}).json()["enabled"]
    run_jobs(project)
    judge.reply(opinion(), Raw(404, {"error": "No such model"}))
    for _ in range(2):
        assert api.post(ask).status_code == 202
        assert api.get(f"{API}/status").json()["pending_jobs"] > 0
        run_jobs(project)
    assert api.get(f"{API}/status").json()["pending_jobs"] == 0
    status = api.get(f"{API}/settings/judge").json()
    assert status["spending"] == [status["today"]]
    assert (status["today"]["runs"], status["today"]["output_tokens"]) == (1, 20)
    (failure,) = status["failures"]
    assert failure["trace_id"] == run.trace_id
    assert failure["message"] == "The server answered HTTP 404. No such model"


def test_a_reviewer_asks_from_a_page_and_returns_to_it(project, run, judge):
    patch(key_holder(project, "admin"), enabled=True)
    reviewer, page = member(project, "reviewer"), f"/p/support/runs/{run.trace_id}"
    assert reviewer.post(f"{page}/ask-judge", {"back": "/p/support/runs"}).url == "/p/support/runs"
    assert reviewer.post(f"{page}/ask-judge", {"back": "//example.com"}).url == page
    run_jobs(project)
    assert len(judge.requests) == 1


def test_bad_settings_are_refused_by_name(project):
    api = key_holder(project, "admin")
    bad = {"percent": 0, "runs": "all", "daily_runs": 2**31, "daily_tokens": -1, "url": "x"}
    for name, value in [*bad.items(), *(("success_criteria", v) for v in ([], {"\0": "x"}))]:
        response = patch(api, **{name: value})
        assert (response.status_code, name in response.text) == (400, True)
    refused = patch(api, enabled=True)
    assert (refused.status_code, "MISSTEP_JUDGE_URL" in refused.text) == (409, True)
    assert "No judge is configured" in member(project, "admin").get(PAGE).text
