"""Issues in Chromium, under the product's content security policy."""

from playwright.sync_api import expect

from issues_app.issues import editing
from tests.accessibility import serious_violations_in_either_theme
from tests.review_app.reviews.test_in_a_browser import MARKUP, press


def test_a_run_joins_and_leaves_an_issue_by_keyboard_and_its_review_is_kept(issues, page, visit):
    card, hotel = issues
    visit(f"review?issue={card.number}")
    expect(page.locator(".step[aria-current]")).to_be_visible()
    trace_id = page.locator("#workbench").get_attribute("data-trace")
    press(page, "a g j I h o t e l Enter")
    expect(page.locator(".run-issues")).to_contain_text(f"Added to #{hotel.number}")
    assert hotel.issue_runs.get(run__trace_id=trace_id).step == 2
    press(page, f"I {card.number} Enter")
    expect(page.locator(".run-issues li")).to_have_count(1)
    assert card.issue_runs.count() == 3
    expect(page.locator("#origin-step")).to_have_value("3")
    press(page, "Enter")
    expect(page.locator(".undo")).to_contain_text("Saved: step 3")


def test_nothing_typed_is_lost_and_markup_stays_text(issues, page, visit):
    card = issues[0]
    visit(f"issues/{card.number}")
    comment = page.get_by_role("textbox", name="Comment")
    comment.fill(MARKUP)
    editing.rename(card, "Theirs", "bob")
    page.get_by_role("button", name="Rename").click()
    page.get_by_role("textbox", name="Title").fill(MARKUP)
    press(page, "Enter")
    expect(page.get_by_role("dialog").get_by_role("alert")).to_contain_text("Theirs")
    expect(page.get_by_role("textbox", name="Title")).to_have_value(MARKUP)
    press(page, "Enter")
    expect(page.locator("h1")).to_have_text(MARKUP)

    expect(comment).to_have_value(MARKUP)
    comment.press("Control+Enter")
    expect(page.locator(".comment")).to_have_text(MARKUP)
    expect(comment).to_have_value("")
    expect(page.locator(".js-plotly-plot")).to_have_count(1)
    for address in (f"issues/{card.number}", "issues"):
        visit(address)
        assert page.locator(".injected").count() == 0
        assert serious_violations_in_either_theme(page) == [], address
