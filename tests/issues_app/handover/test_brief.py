"""An issue's brief: what it says, that it stays small, and that a run's text stays text."""

import json
from datetime import timedelta

import pytest
from markdown_it import MarkdownIt

from issues_app.issues import editing
from tests.cast import NOON, Script
from tests.issues_app.issues.helpers import failing, group, run_of, several, working
from tests.people import key_holder, member
from tests.review_app.causes.helpers import review
from traces_app.models import Project

SECTIONS = [
    "How often, and since when",
    "Links",
    "What happens",
    "For contrast",
    "What recovered from the error",
    "What reviewers say",
]


def brief(project, client=None, number=1):
    client = client or key_holder(project, "read")
    return client.get(f"/api/v1/projects/{project.name}/issues/{number}/brief").json()["markdown"]


def sections(markdown):
    return dict(part.split("\n", 1) for part in markdown.split("\n## ")[1:])


def recovering(**task):
    script = Script(type="refund", outcome="success", **task)
    script.call("pay", {"n": 1}, error="The card of order 5 has expired").call("renew_card")
    return script.call("pay", {"n": 1}).say("Paid.")


def test_it_says_all_that_a_fix_needs(project):
    bad = [failing(id=str(day), variant="v2", at=NOON + timedelta(days=day)) for day in range(4)]
    same_task = working(id="3", variant="v2")
    others = [recovering(variant="v2"), *several(2, working, variant="v2", at=NOON + timedelta(9))]
    [issue] = group(project, *bad, same_task, *others)
    review(run_of(project, bad[3]), "loop", step=2, by="ana", note="It never renews the card.")
    editing.comment(issue, "Billing knows.", "ben")

    said = sections(brief(project))

    assert list(said) == SECTIONS
    facts = said["How often, and since when"]
    assert "4 of the 8 runs of its task types (50.0%)" in facts
    assert "First seen 2026-03-02 12:00 UTC, last seen 2026-03-05 12:00 UTC." in facts
    assert "`v2` (4 runs)" in facts
    assert "<http://testserver/p/support/issues/1>" in said["Links"]
    assert [script.trace_id in said["What happens"] for script in bad] == [False, True, True, True]
    assert said["What happens"].count("> 2. call pay(n=1)\n      failed: The card of order") == 3
    assert (
        f"succeeded: <http://testserver/p/support/runs/{same_task.trace_id}" in said["For contrast"]
    )
    assert "(`renew_card`): 1 of 1 recovered" in said["What recovered from the error"]
    assert "Note by ana: It never renews the card." in said["What reviewers say"]
    assert "Comment by ben: Billing knows." in said["What reviewers say"]

    cases = said["Links"].split("<")[-1].split(">")[0]
    lines = key_holder(project, "read").get(cases).getvalue().splitlines()
    assert {json.loads(line)["trace_id"] for line in lines} == {each.trace_id for each in bad}


def test_it_shows_the_call_that_was_left_out(project):
    expected = [{"name": "issue_refund", "arguments": {"order": 7}}]
    task = {"type": "refund", "outcome": "failure", "expected_actions": expected}
    group(project, *(Script(**task).call("get_order").say("Goodbye.") for _ in range(3)))
    said = sections(brief(project))
    assert said["What happens"].count('Expected: issue_refund {"order":7}') == 3
    assert "No run of its task types is known to have gone well." in said["For contrast"]


def test_a_run_with_no_outcome_is_not_called_a_success(project):
    group(project, *several(3), working(outcome="unknown"))
    assert "its outcome is unknown" in sections(brief(project))["For contrast"]


@pytest.mark.parametrize("filler", ["😀" * 400, "`" * 400], ids=["wide", "backticks"])
def test_whatever_runs_hold_it_is_whole_and_small_and_their_text_stays_text(db, filler):
    project = Project.objects.create(name="p" * 64)
    text = f"EVIL`\n```\n~~~\r# EVIL\u2028[EVIL](http://e.test) <b>\u202e\U000e0041 {filler}"
    tool = f"pay{text}"

    def start(number, outcome):
        labels = dict.fromkeys(("type", "id", "variant"), f"{number}{text}")
        script = Script(text, outcome=outcome, **labels).call(f"get{text}", {text: text}, text)
        return script.call(tool, {text: text}, error=f"Expired {text}")

    bad = [start(number, "failure").say(text) for number in range(5)]
    good = [start(n, "success").call(f"{n}{text}", {}, text).call(tool, {}, text) for n in range(3)]
    [issue] = group(project, *bad, *(script.say(text) for script in good))
    for script in bad:
        review(run_of(project, script), "loop", step=2, by=text, note=text)
        editing.comment(issue, text, text)
    editing.link(issue, f"https://e.test/EVIL>`[a](b){'x' * 1900}", "ana")
    editing.resolve(issue, "ana", variant=text)

    markdown = brief(project)

    assert len(markdown.encode()) < 8_000
    assert list(sections(markdown)) == SECTIONS
    assert "Comment by" in sections(markdown)["What reviewers say"]
    assert not {"\u202e", "\U000e0041", "\u2028", "\r"} & set(markdown)
    tokens = [each for top in MarkdownIt().parse(markdown) for each in top.children or [top]]
    assert {each.type for each in tokens if "EVIL" in each.content} == {"fence", "code_inline"}
    links = [each.attrs["href"] for each in tokens if each.type == "link_open"]
    assert all(link.startswith("http://testserver/") for link in links)


def test_a_reviewer_who_must_not_see_other_reviews_finds_none_in_it(project):
    group(project, *(bad := several(3)))
    review(run_of(project, bad[0]), "loop", step=2, by="ana", note="My own view.")
    review(run_of(project, bad[1]), "loop", step=3, by="ana")
    Project.objects.update(hide_other_reviews=True)
    for role, may_see in (("viewer", True), ("reviewer", False)):
        markdown = brief(project, member(project, role))
        seen = [words in markdown for words in ("My own view.", "Causes:", "A reviewer put")]
        assert seen == [may_see] * 3


def test_an_issue_whose_runs_are_gone_still_has_a_brief(project):
    [issue] = group(project, *(bad := several(3)))
    for script in bad:
        editing.remove_run(issue, run_of(project, script), "ana")
    assert "It has no runs at present." in brief(project)


def test_the_page_offers_the_brief_the_cases_and_the_recoveries(project):
    group(project, *several(3), recovered := recovering())
    viewer = member(project, "viewer")

    panel = viewer.get("/p/support/issues/1/handover").text
    download = viewer.get("/p/support/issues/1/brief.md")

    assert "/p/support/issues/1/handover" in viewer.get("/p/support/issues/1").text
    assert "/p/support/export?format=cases&amp;issue=1" in panel
    assert f'href="/p/support/runs/{recovered.trace_id}?at=2"' in panel
    assert download.text == brief(project)
    assert "support-issue-1.md" in download["Content-Disposition"]
    assert viewer.get("/p/support/issues/2/brief.md").status_code == 404
