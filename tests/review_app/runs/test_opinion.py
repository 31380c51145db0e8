"""The judge's opinion on the run page and in a run's JSON."""

from playwright.sync_api import expect

from metrics_app.analysis import drain
from metrics_app.judge.asking import ask_opinion
from metrics_app.judge.settings import change_settings
from metrics_app.risk.scoring import FOLDS
from tests.cast import Script, record
from tests.people import key_holder, member
from tests.review_app.reviews.test_in_a_browser import press, visit  # noqa: F401
from tests.scripted_judge import MODEL, opinion, run_jobs
from tests.server import wait_for
from traces_app.models import Draw, Purpose, Review, RiskModel

API = "/api/v1/projects/support"
REASON = "It booked <b>Canada</b>."
BLAMES = opinion("failure", 2, "wrong_tool", "Sydney", REASON)


def booking(project):
    return record(project, Script("To Australia.").call("book", {"to": "Sydney"}).say("Booked."))


def judged(project, judge, reply=BLAMES):
    run = booking(project)
    judge.reply(reply)
    ask_opinion(run)
    drain(project)
    return run


def test_a_run_has_its_opinion_in_json_and_on_its_page(project, judge):
    run, unread = judged(project, judge), booking(project)
    api = key_holder(project)

    said = api.get(f"{API}/runs/{run.trace_id}").json()["opinion"]
    page = member(project, "viewer").get(f"/p/support/runs/{run.trace_id}").text

    expected = {"outcome": "failure", "origin_step": 2, "cause": "wrong_tool", "reason": REASON}
    assert said.items() >= (expected | {"model": MODEL, "quote": "Sydney"}).items()
    assert api.get(f"{API}/runs/{unread.trace_id}").json()["opinion"] is None
    assert ("“Sydney”" in page, "&lt;b&gt;Canada" in page, REASON in page) == (True, True, False)


def test_the_page_offers_to_ask_and_says_what_became_of_it(project, judge):
    run, reviewer = booking(project), member(project, "reviewer")
    url = f"/p/support/runs/{run.trace_id}"
    assert "Ask the judge" not in reviewer.get(url).text
    change_settings(project, enabled=True)
    assert "Ask the judge" in reviewer.get(url).text
    assert "Ask the judge" not in member(project, "viewer").get(url).text

    assert "has not answered yet" in reviewer.post(f"{url}/ask-judge", follow=True).text
    judge.reply("no JSON")
    run_jobs(project)

    page = reviewer.get(url).text
    assert ("The last request failed" in page, "Ask again" in page) == (True, True)


def test_a_drawn_run_hides_the_opinion_until_it_is_graded(project, judge):
    RiskModel.objects.create(project=project, opinion_weights={MODEL: {"failure": [3] * FOLDS}})
    run, reviewer = judged(project, judge), member(project, "reviewer")
    reviewer.post("/p/support/review/draw?mode=grade")
    url = f"/p/support/runs/{run.trace_id}"
    grading = reviewer.get("/p/support/review?mode=grade", follow=True)
    assert Draw.objects.filter(purpose=Purpose.GRADE).count() == 1

    for page in (grading, reviewer.get(url), reviewer.get(f"{url}/steps?at=1")):
        assert "book" in page.text
        assert [
            word for word in ("Canada", "Judge", "judge thinks", "83%") if word in page.text
        ] == []

    key_holder(project).put(
        f"{API}/runs/{run.trace_id}/outcome", {"outcome": "failure"}, "application/json"
    )
    drain(project)
    assert all(word in reviewer.get(url).text for word in ("Canada", "judge thinks", "83%"))


def test_two_keys_accept_an_opinion(project, judge, page, visit):  # noqa: F811
    run = judged(project, judge)
    visit(f"runs/{run.trace_id}")
    expect(page.locator("#accept-opinion")).to_be_visible()

    press(page, "Shift+A Enter")

    review = wait_for(lambda: page.wait_for_timeout(1) or Review.objects.first())
    assert (review.outcome, review.cause.key) == ("failure", "wrong_tool")
    assert review.origin_anchor in run.steps.get(number=2).anchors
