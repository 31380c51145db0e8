"""The tabs of Causes in Chromium, under the product's content security policy."""

from datetime import timedelta

from playwright.sync_api import expect

from issues_app.issues.jobs import group_issues
from tests.accessibility import serious_violations_in_either_theme
from tests.cast import NOON, Script, record
from tests.review_app.causes.helpers import behind, refund, review, run_of
from tests.review_app.reviews.test_in_a_browser import MARKUP, press
from tests.thorough import only_if_thorough
from traces_app.entries.causes import add_cause


def test_the_runs_like_a_reviewed_one_are_confirmed_by_keyboard(project, page, visit):
    record(project, *(refund(order) for order in range(5)))
    group_issues(project)
    visit("issues/1")
    page.get_by_role("link", name="Review 5 runs").click()
    expect(page.locator(".step[aria-current]")).to_be_visible()
    press(page, "a Enter")
    expect(page.get_by_role("link", name="4 more like it")).to_be_visible()
    page.route("**/backlog*", lambda _unanswered: None)  # a slow poll must not swallow keys
    press(page, "l")

    rows = page.locator(".matches > li")
    expect(rows.first).to_be_focused()
    for keys, left in [("x j y", 3), ("A", 1), ("u", 3), ("u", 4)]:
        press(page, keys)
        expect(rows).to_have_count(left)
        expect(page.locator("[data-ticked]")).to_have_text(str(left - 1))
        assert behind(project, "in_bulk=true") == 4 - left
    rows.last.get_by_role("button", name="Confirm").click()
    expect(rows).to_have_count(3)


def test_the_cursor_and_the_ticks_survive_back_and_no_key_is_lost(project, page, visit):
    run = record(project, *(refund(order) for order in range(5)))
    review(run, "loop", 3)
    visit(f"causes/similar/{run.trace_id}")
    rows = page.locator(".matches > li")
    order = [row.get_attribute("data-trace") for row in rows.all()]
    press(page, "x j o")
    expect(page.locator("#workbench")).to_be_visible()
    page.go_back()
    expect(page.locator("[data-ticked]")).to_have_text("3")
    press(page, "y y")
    expect(rows).to_have_count(2)
    copies = project.runs.filter(reviewed=True).exclude(pk=run.pk)
    assert [copy.trace_id for copy in copies] == order[1:3]


def test_a_note_is_sorted_in_place_and_its_cause_merged(project, page, visit):
    review(record(project, refund()), step=3, note="Hm.")
    visit("causes")
    page.locator("#unsorted select").select_option("loop")
    page.get_by_role("button", name="Set cause").click()
    expect(page.locator("#ranking")).to_contain_text("Loop")
    expect(page.locator(".js-plotly-plot")).to_have_count(3)

    visit("causes/list?edit=loop")
    page.on("dialog", lambda question: question.accept())
    page.get_by_label("Move its 1 run to").select_option("environment")
    page.get_by_role("button", name="Merge").click()
    expect(page.locator(".cause-list").last).to_contain_text("Merged into “Environment”")
    assert behind(project, "cause=environment") == 1


@only_if_thorough
def test_markup_stays_text_and_axe_finds_nothing_serious(project, page, visit):
    named = {"type": MARKUP, "outcome": "failure", "attributes": {"gen_ai.agent.name": MARKUP}}
    scripts = [
        Script(MARKUP, at=NOON + timedelta(days=day), **named).call(MARKUP, error=MARKUP).say("Ok")
        for day in range(4)
    ]
    record(project, *scripts)
    first, second, third, _ = (run_of(project, script) for script in scripts)
    cause = add_cause(project, MARKUP, "planning", description=MARKUP).key
    review(first, cause, 2, note=MARKUP)
    review(first, "loop", 1, by=MARKUP, note=MARKUP)
    review(second, cause, 2, in_bulk=True)
    review(third, step=2, note=MARKUP)
    tabs = ["/notes", f"/similar/{first.trace_id}", "/agreement", "/list?edit=loop"]
    for tab in [f"?task_type={MARKUP}", *tabs]:
        visit(f"causes{tab}")
        if tab not in tabs:
            expect(page.locator(".js-plotly-plot")).to_have_count(4)
            expect(page.locator(".legendtext", has_text="<img src=x")).to_have_count(1)
        assert page.locator(".injected, main script").count() == 0
        assert MARKUP in page.locator("main").inner_text()
        assert serious_violations_in_either_theme(page) == [], tab


def test_long_names_fit_a_phone_and_the_queue_bar_keeps_to_one_line(project, page, visit):
    task_type = "customer_support_refund_and_exchange_of_international_orders"
    run = record(project, refund(type=task_type), refund(type=task_type), refund())
    review(run, step=3, note="Hm.")
    visit(f"review?task_type={task_type}")
    page.set_viewport_size({"width": 1280, "height": 800})
    press(page, "s")
    expect(page.locator(".undo")).to_be_visible()
    assert page.locator(".queue-bar").bounding_box()["height"] < 50
    page.set_viewport_size({"width": 390, "height": 800})
    for address in ["causes/notes", "causes/list"]:
        visit(address)
        assert page.evaluate("document.documentElement.scrollWidth") == 390, address
    description = page.get_by_text("Went round the same steps")
    assert description.bounding_box()["width"] > 200
