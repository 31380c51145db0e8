"""Reviewing in Chromium, under the product's content security policy."""

import json
import re

import pytest
from playwright.sync_api import expect

from review_app.causes.editing import change_cause, merge_cause
from review_app.runs import lines
from tests.accessibility import serious_violations_in_either_theme
from tests.cast import Script, record
from tests.people import member
from tests.server import wait_for
from traces_app.entries.causes import add_cause
from traces_app.entries.reviews import save_review
from traces_app.models import Review

MARKUP = "<img src=x onerror=alert(1) class=injected><script>alert(1)</script>"
PIXEL = (
    "data:image/png;base64,iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mNk"
    "+M9QDwADhgGAWjR9awAAAABJRU5ErkJggg=="
)


@pytest.fixture
def visit(page, live_server, project):
    """Opens a page of the project as ann. A script error or a blocked request fails the test."""
    session = member(project, "reviewer", "ann").cookies
    cookies = [{"name": name, "value": session[name].value} for name in session]
    page.context.add_cookies([cookie | {"url": live_server.url} for cookie in cookies])
    problems = []
    page.on("pageerror", lambda error: problems.append(str(error)))
    page.on("console", lambda line: "Security Policy" in line.text and problems.append(line.text))
    expect.set_options(timeout=20_000)
    yield lambda path: page.goto(f"{live_server.url}/p/support/{path}")
    page.close()
    assert problems == []


def failure(number=0):
    """Its suggestion is step 3, a failed refund."""
    script = Script(f"Refund order {number}.", type="refund", id=str(number), outcome="failure")
    script.call("get_order", {"id": number}).call("refund", {"id": number}, error="Card expired")
    return script.say("Your refund is on its way.")


def press(page, keys):
    for key in keys.split():
        page.keyboard.press(key)


def cursor(page):
    return page.locator(".step[aria-current]:visible")  # a run that is being saved stays, hidden


def run_shown(page):
    return page.locator("#workbench:visible")


def done(page):
    return page.locator(".queue-progress b")


def hold_the_save(page):
    """Gives a function that waits for the saves that were sent, none of which is answered."""
    held = []
    page.route("**/save*", lambda route: held.append(route))
    return lambda: wait_for(lambda: page.wait_for_timeout(1) or held)  # the page runs meanwhile


def open_queue(page, visit, *, fetching_ahead=True):
    """Returns once it is settled whether the next run can be drawn before a save is answered."""
    if not fetching_ahead:
        page.route(re.compile(r"/ahead(\?|$)"), lambda route: route.abort())
        visit("review")
        return
    page.add_init_script("""
        const parse = DOMParser.prototype.parseFromString;
        DOMParser.prototype.parseFromString = function (...given) {
            window.hasReadAhead = true;
            return parse.apply(this, given);
        };
    """)
    visit("review")
    wait_for(lambda: page.evaluate("window.hasReadAhead"))


def test_from_the_overview_through_a_queue_at_two_keys_a_run(project, page, visit):
    record(project, *map(failure, range(5)))
    visit("")
    page.locator("main").get_by_role("link", name="Review", exact=True).press("Enter")
    expect(cursor(page)).to_have_id("step-3")
    for count in range(1, 6):
        press(page, "a Enter")
        expect(done(page)).to_have_text(str(count))
    expect(page.get_by_role("heading", name="This queue is done")).to_be_visible()
    assert list(project.runs.values_list("origin_step", flat=True)) == [3] * 5
    assert list(Review.objects.values_list("suggestion_taken", flat=True)) == [1] * 5


def test_a_save_that_fails_brings_the_run_back_with_its_review(project, page, visit):
    record(project, failure(1), failure(2))
    open_queue(page, visit)
    first, saves = run_shown(page).get_attribute("data-trace"), hold_the_save(page)

    press(page, "a Enter")
    expect(run_shown(page)).not_to_have_attribute("data-trace", first)
    press(page, "s")
    saves()[0].fulfill(status=503, body="Away", content_type="text/plain")
    page.unroute("**/save*")

    expect(page.locator("#toast")).to_contain_text("during the save were not applied")
    expect(run_shown(page)).to_have_attribute("data-trace", first)
    press(page, "Enter")
    expect(done(page)).to_have_text("1")
    assert project.runs.values_list("trace_id", "origin_step").get(reviewed=True) == (first, 3)


def test_every_key_of_a_review_and_a_draft_that_survives(project, page, visit):
    record(project, failure(1), failure(2))
    open_queue(page, visit)
    first = page.url
    press(page, "Space d k x k 3 1 f n")
    expect(page.locator("#step-3 .step-body")).to_contain_text("Card expired")
    page.keyboard.type("just a note")
    page.reload()
    expect(page.locator("#note")).to_have_value("just a note")
    press(page, "?")
    expect(page.locator("#keys")).to_be_visible()
    press(page, "Escape Enter")
    expect(done(page)).to_have_text("1")
    review = Review.objects.get()
    run = review.trace.run
    assert (run.origin_step, run.cause.key, review.outcome) == (1, "flawed_plan", "failure")
    assert review.contributing_anchors == run.steps.get(number=2).anchors[:1]
    assert (review.note, bool(review.overruled)) == ("just a note", True)

    expect(page.locator(".run-request")).to_have_text("Refund order 1.")
    expect(page).not_to_have_url(first)
    expect(page.locator("#note")).to_have_value("")
    press(page, "u")
    expect(page.get_by_text("Undid “Saved: step 1, Flawed plan")).to_be_in_viewport()
    expect(page).to_have_url(first)
    expect(page.locator("#note")).to_have_value("just a note")
    press(page, "s")
    expect(page.locator(".queue-progress")).to_contain_text("0 of 2 done, 1 skipped")


@pytest.mark.parametrize("fetching_ahead", [True, False])
def test_keys_pressed_during_a_slow_save_review_the_next_run(project, page, visit, fetching_ahead):
    record(project, failure(1), failure(2))
    open_queue(page, visit, fetching_ahead=fetching_ahead)
    saves = hold_the_save(page)
    press(page, "3 1 Enter")
    expect(page.get_by_text("Saving…")).to_be_visible()
    press(page, "k o . n o x Backspace k Enter")
    (save,) = saves()
    page.route("**/save*", lambda route: route.continue_())
    save.continue_()
    expect(page.get_by_role("heading", name="This queue is done")).to_be_visible()
    saved = Review.objects.values_list("trace__run__origin_step", "cause__key", "note")
    assert list(saved) == [(3, "flawed_plan", ""), (2, "flawed_plan", "ok")]


def saved_review(page):
    return page.locator(".saved-review").first


def test_a_draft_keeps_its_cause_through_a_merge_and_an_archiving(project, page, visit):
    run = record(project, failure())
    visit(f"runs/{run.trace_id}")
    page.get_by_label("Loop").check()
    merge_cause(project, "loop", "environment")
    page.reload()
    expect(page.get_by_label("Environment")).to_be_checked()
    page.locator("#save").click()
    expect(saved_review(page)).to_contain_text("Environment")

    change_cause(project, "environment", archived=True)
    page.reload()
    page.get_by_role("button", name="Add", exact=True).click()
    for name in ["environment", "Stale cache"]:
        page.get_by_label("Name").fill(name)
        page.get_by_role("button", name="Add and pick it").click()
        if name == "environment":
            expect(page.locator("#new-cause")).to_contain_text("is an archived cause")
    expect(page.get_by_label("Stale cache")).to_be_checked()
    assert project.causes.get(key="stale_cache").group == "other"
    page.locator("#discard").click()
    page.locator("#note").fill("Still so.")
    press(page, "Enter")
    expect(saved_review(page)).to_contain_text("Still so.")
    cause = project.runs.get().cause
    assert (cause.key, cause.archived) == ("environment", True)


def test_an_older_tab_says_what_changed_and_loses_nothing(project, page, visit):
    run = record(project, failure())
    visit(f"runs/{run.trace_id}")
    page.get_by_label("Wrong tool").check()
    expect(page.locator("#marks")).to_contain_text("Step 3 will count as a wrong choice")
    save_review(run.first_trace, "ann", note="From the other tab.")
    page.locator("#save").click()
    expect(page.locator("#review-changed")).to_contain_text("the note is now “From the other tab.”")
    page.locator("#save").click()
    expect(saved_review(page)).to_contain_text("Wrong tool")
    assert Review.objects.get(replaced_at=None).note == "From the other tab."


def test_an_origin_past_the_end_is_an_error(project, page, visit):
    visit(f"runs/{record(project, failure()).trace_id}")
    press(page, "O 2 2 2 Escape 3 1 Enter")
    expect(page.locator("#origin-error")).to_have_text("This run's steps are numbered 1 to 4.")
    expect(page.locator(".is-origin")).to_have_count(0)
    press(page, "Backspace Backspace")
    expect(page.locator(".is-origin")).to_have_id("step-2")
    press(page, "Enter")
    expect(saved_review(page)).to_contain_text("Step 2 Flawed plan")
    assert Review.objects.count() == 1


def test_a_finding_about_the_whole_run_can_be_seen_and_overruled(project, page, visit):
    script = Script(outcome="failure", expected_actions=["pay", "refund"])
    script.call("pay", error="Declined")
    run = record(project, script.say("Done"))
    visit(f"runs/{run.trace_id}")
    expect(page.locator(".run-end .overrule")).to_have_css("opacity", "1")
    for button in page.locator(".overrule").all():
        assert button.bounding_box()["height"] <= 20  # one line
    press(page, "g d Enter")
    expect(saved_review(page)).to_contain_text("overrules missed action")


def test_by_mouse_from_a_filtered_list_with_a_new_cause(project, page, visit):
    record(project, failure(1), Script(outcome="success").call("get_order"), failure(2))
    page.set_viewport_size({"width": 1024, "height": 600})  # where the causes have to scroll
    visit("runs")
    page.get_by_role("button", name="Filter").click()
    page.get_by_label("Outcome").select_option("failure")
    page.get_by_role("button", name="Apply").click()
    expect(page.locator(".run-link")).to_have_count(2)
    page.locator(".run-link").first.click()
    page.get_by_role("link", name="Next").click()
    expect(page.locator(".run-request")).to_have_text("Refund order 1.")
    page.get_by_role("button", name="Save review").click()
    expect(page.locator("#toast")).to_contain_text("Mark a step")
    page.get_by_label("Mark step 2 as the origin").click()
    page.get_by_role("button", name="Add", exact=True).click()
    page.get_by_label("Name").fill("Stale cache")
    page.get_by_role("button", name="Add and pick it").click()
    expect(page.get_by_label("Stale cache")).to_be_checked()
    page.get_by_role("button", name="Save review").click()
    expect(page.locator(".saved-review")).to_contain_text("Step 2 Stale cache")
    page.locator(".run-title a").click()
    expect(page.locator(".run-link")).to_have_count(2)


def test_one_key_grades_a_run(project, page, visit):
    record(project, Script().call("get_order").say("Done"), Script().call("refund").say("Done"))
    visit("runs")
    page.get_by_role("button", name="Grade a sample").click()
    page.wait_for_load_state()
    for count, key in enumerate("pf", start=1):
        press(page, key)
        expect(done(page)).to_have_text(str(count))
    expect(page.locator(".estimate .stat-value")).to_have_text("50%")


def test_any_step_of_a_long_run_can_be_reached_and_marked(project, page, visit, monkeypatch):
    monkeypatch.setattr(lines, "SECTION_STEPS", 40)
    script = Script(outcome="failure")
    for number in range(2, 200):
        script.call("read_page", {"page": number}, f"text of page {number}.")
    run = record(project, script.say("Done"))
    visit(f"runs/{run.trace_id}?at=81")
    expect(page.get_by_role("link", name="Transcript 200")).to_be_visible()
    for keys, step in [("k", 80), ("j", 81), ("G", 200), ("g", 1)]:
        press(page, keys)
        expect(cursor(page)).to_have_id(f"step-{step}")
    press(page, "/")
    page.keyboard.type("OF PAGE 133.")
    expect(page.locator(".hit")).to_have_count(1)
    press(page, "Enter")
    expect(cursor(page)).to_have_id("step-133")
    press(page, "Escape x")
    press(page, "O 1 7 7")
    expect(page.locator(".is-origin")).to_have_id("step-177")
    press(page, "Enter Enter")
    expect(page.locator(".saved-review")).to_contain_text("Step 177 No cause yet with step 133")


def test_images_show_and_json_is_copied_digit_for_digit(project, page, visit):
    script = Script().call("screenshot", {"id": 9007199254740993}, {"image": PIXEL}).say("Done")
    page.context.grant_permissions(["clipboard-read", "clipboard-write"])
    visit(f"runs/{record(project, script).trace_id}?at=2")
    expect(page.locator("#step-2 img").first).to_have_js_property("naturalWidth", 1)
    page.get_by_role("button", name="Copy as JSON").click()
    expect(page.locator("[data-copied]")).to_be_visible()
    copied = json.loads(page.evaluate("navigator.clipboard.readText()"))
    assert copied["steps"][1]["arguments"] == {"id": 9007199254740993}


def marked_up(outcome):
    expected = [{"name": MARKUP, "arguments": {MARKUP: MARKUP + "!"}}, "missed"]
    script = Script(
        MARKUP, type=MARKUP, id="1", variant=MARKUP, outcome=outcome, expected_actions=expected
    )
    script.call(MARKUP, {MARKUP: MARKUP + outcome}, {MARKUP: MARKUP}).call("pay", error=MARKUP)
    for _ in range(4):
        script.call("get_order", {"id": 7}, MARKUP)
    return script.say(MARKUP)


def test_markup_is_text_and_axe_finds_nothing_serious(project, page, visit):
    run = record(project, marked_up("failure"), marked_up("success"))
    cause, origin = add_cause(project, MARKUP, "planning"), run.steps.get(number=2).anchors[0]
    for reviewer in (MARKUP, "bob"):
        save_review(run.first_trace, reviewer, origin_anchor=origin, cause=cause, note=MARKUP)
    project.views.create(name=MARKUP[:60], query=f'q="{MARKUP}')
    path = f"runs/{run.trace_id}"
    pages = ["runs", f"review/{run.trace_id}?at=2", f"{path}/compare", f"{path}/waterfall"]
    for address in [*pages, "runs/trials?task_id=1", "review?mode=grade"]:
        visit(address)
        if "at=" in address:
            page.locator("#step-2 .raw-span summary").first.click()
            page.locator("#find").fill("onerror")
            expect(page.locator(".span-body .json, .hit-list")).to_have_count(2)
        assert page.locator(".injected, main script").count() == 0
        assert (MARKUP in page.locator("main").inner_text()) == ("grade" not in address)
        assert serious_violations_in_either_theme(page) == [], address
