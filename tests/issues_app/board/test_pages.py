"""The list of issues, an issue's page, and issues on other pages."""

from datetime import timedelta

import pytest
from django.utils import timezone

from issues_app.issues import editing
from issues_app.issues.jobs import group_issues
from tests.cast import Script, record
from tests.people import member
from tests.review_app.causes.helpers import API, behind, refund, review, send
from traces_app.models import Project

LIST = "/p/support/issues"


def listed(client, query=""):
    return [each.issue for each in client.get(f"{LIST}?{query}").context["page"]]


def opened(client, issue):
    """Opens the issue's page now, and gives a function that posts one of its forms later."""
    url = f"{LIST}/{issue.number}"
    seen = client.get(url).context["seen"]
    return lambda action, **fields: client.post(url, {"action": action, "seen": seen, **fields})


def test_the_list_is_narrowed_by_state_owner_title_and_the_filters(issues, ann):
    card, hotel = issues
    assert listed(ann) == [card, hotel]
    assert "New in v2" in ann.get(LIST).text
    assert listed(ann, "title=HOTEL") == listed(ann, "task_type=booking") == [hotel]
    editing.assign(card, "ann", "ann")
    assert (listed(ann, "owner=ann"), listed(ann, "owner=(none)")) == ([card], [hotel])
    editing.ignore(card, "ann")
    editing.resolve(hotel, "ann")
    assert "No issue is open" in ann.get(f"{LIST}?state=nonsense&order=nonsense").text
    assert (listed(ann, "state=ignored"), listed(ann, "state=resolved")) == ([card], [hotel])


def test_an_empty_list_says_what_would_fill_it(project, ann):
    assert "Send your first trace" in ann.get(LIST).text
    record(project, refund())
    assert "Looking for issues" in ann.get(LIST).text
    group_issues(project)
    assert "No problem has recurred yet" in ann.get(LIST).text


def test_each_figure_of_an_issue_equals_the_runs_behind_its_link(project, issues, ann):
    page = ann.get(f"{LIST}/{issues[0].number}")
    spread = page.context["spread"]
    shares = [(each.name, each.rate.hits, each.rate.n) for each in spread.variants]
    assert shares == [("v2", 4, 6), ("v1", 0, 6)]
    assert [behind(project, each.query) for each in spread.variants] == [4, 0]
    bars = spread.chart.series[0].points
    assert [bar.value for bar in bars] == [0, 1, 1, 1, 1]
    assert [behind(project, bar.url.partition("?")[2]) for bar in bars] == [0, 1, 1, 1, 1]
    assert bars[1].text == "1 of 3 runs (33%)"
    assert page.text.count(f"?issue={issues[0].number}&amp;at=3") == 4


def test_an_issue_is_resolved_counts_down_and_regresses(project, issues, ann):
    card, url = issues[0], f"{LIST}/{issues[0].number}"
    opened(ann, card)("resolve", variant=" v3 ", tolerated_percent="")
    needed = ann.get(url).context["verification"].needed
    later = {"at": timezone.now() + timedelta(minutes=1), "variant": "v3"}
    record(project, Script(type="refund", outcome="success", **later).call("refund").say("Done."))
    group_issues(project)
    assert ann.get(url).context["verification"].left == needed - 1
    record(project, refund(**later))
    group_issues(project)
    assert listed(ann, "state=regressed") == [card]
    opened(ann, card)("resolve", tolerated_percent="2.5")
    assert "up to 2.5% of runs tolerated" in ann.get(url).text


@pytest.mark.parametrize(
    ("first", "second", "field", "values"),
    [
        ({"action": "rename", "title": "A"}, {"action": "rename", "title": "B"}, "title", "AB"),
        ({"action": "ignore"}, {"action": "resolve"}, "status", ["ignored", "resolved"]),
        (
            {"action": "link", "tracker_url": "https://example.com/1"},
            {"action": "link", "tracker_url": "https://example.com/2"},
            "tracker_url",
            ["https://example.com/1", "https://example.com/2"],
        ),
    ],
)
def test_a_form_that_missed_a_change_is_refused_once(
    issues, ann, bob, first, second, field, values
):
    issue = issues[0]
    by_ann, by_bob = opened(ann, issue), opened(bob, issue)
    by_ann(**first)
    refused = by_bob(**second)
    assert refused.status_code == 400
    assert "this issue changed after you opened the page. ann" in refused.text
    assert getattr(refused.context["issue"], field) == values[0]
    assert all(f'value="{typed}"' in refused.text for typed in second.values())
    by_bob(**second, seen=refused.context["seen"])
    issue.refresh_from_db()
    assert getattr(issue, field) == values[1]


def test_changes_to_different_things_and_comments_never_conflict(issues, ann, bob):
    by_ann, by_bob = opened(ann, issues[0]), opened(bob, issues[0])
    answers = [by_ann("rename", title="Cards"), by_bob("assign", owner="bob")]
    answers += [by_ann("comment", text="One"), by_bob("comment", text="Two")]
    assert [answer.status_code for answer in answers] == [302] * 4


def test_a_page_of_a_merged_issue_changes_nothing_but_keeps_a_comment(issues, ann, bob):
    card, hotel = issues
    by_bob = opened(bob, hotel)
    assert opened(ann, hotel)("merge", into=card.number).url == f"{LIST}/{card.number}"
    assert f"was merged into #{card.number}" in by_bob("ignore").text
    by_bob("comment", text="Still mine")
    page = bob.get(f"{LIST}/{hotel.number}", follow=True)
    assert (page.context["issue"], page.context["issue"].status) == (card, "open")
    assert "Still mine" in page.text


@pytest.mark.parametrize(
    "form",
    [
        {"action": "link", "tracker_url": "javascript:alert(1)"},
        {"action": "resolve", "tolerated_percent": "nan"},
        {"action": "resolve", "tolerated_percent": "150"},
        {"action": "merge", "into": "999"},
        {"action": "rename", "title": " "},
        {"action": "assign", "owner": "a stranger\0"},
        {"action": "comment", "text": ""},
        {"action": "mer"},
    ],
)
def test_bad_input_is_explained_and_changes_nothing(issues, ann, form):
    answer = opened(ann, issues[0])(**form)
    assert (answer.status_code, answer.text.count("data-refused")) == (400, 1)
    assert issues[0].events.count() == 1


def test_a_viewer_gets_no_forms(project, issues):
    viewer, run = member(project, "viewer"), issues[0].issue_runs.first().run
    assert 'name="action"' not in viewer.get(f"{LIST}/{issues[0].number}").text
    run_page = viewer.get(f"/p/support/runs/{run}").text
    assert issues[0].title in run_page
    assert 'id="run-issues"' not in run_page
    assert viewer.get(f"{LIST}/{10**20}").status_code == 404


def test_a_run_shows_no_issue_while_it_is_graded_or_its_reviews_are_hidden(issues, ann):
    run = issues[0].issue_runs.first().run
    review(run, "loop", 3, by="bob", note="A hidden note")

    def shows_issues(mode):
        return "run-issues" in ann.get(f"/p/support/review/{run}?mode={mode}").text

    assert (shows_issues("review"), shows_issues("grade")) == (True, False)
    assert "A hidden note" in ann.get(f"{LIST}/{issues[0].number}").text
    Project.objects.update(hide_other_reviews=True)
    assert not shows_issues("second")
    assert "A hidden note" not in ann.get(f"{LIST}/{issues[0].number}").text


def test_the_overview_lists_the_open_issues(issues, ann):
    editing.ignore(issues[1], "ann")
    for address in ("", "panels/issues"):
        text = ann.get(f"/p/support/{address}").text
        assert [f"{LIST}/{issue.number}" in text for issue in issues] == [True, False]


def test_a_review_is_copied_to_the_runs_of_its_issue_whatever_their_task_type(project, issues, ann):
    card, hotel = issues
    other = record(project, refund(look_ups=3, type="exchange"))
    group_issues(project)
    source = card.issue_runs.exclude(run=other).first().run
    review(source, "ignored_error", 3)
    assert f"/similar/{source}?issue={card.number}" in ann.get(f"{LIST}/{card.number}").text
    assert "4 more like it" in ann.get(f"/p/support/causes/similar/{source}/offer").text

    path = f"runs/{source}/similar"
    assert len(ann.get(f"{API}/{path}").json()["results"]) == 3  # by signature, as in 0.1.0
    assert ann.get(f"{API}/{path}?issue={hotel.number}").status_code == 400
    send(ann, "post", f"{path}?issue={card.number}", trace_ids=[other.trace_id])
    other.refresh_from_db()
    assert (other.cause.key, other.origin_step) == ("ignored_error", 5)


def test_the_address_of_similar_failures_leads_to_the_issues(ann):
    assert ann.get("/p/support/causes/similar?since=7d").url == f"{LIST}?since=7d"
