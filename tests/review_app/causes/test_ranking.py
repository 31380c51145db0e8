"""The figures of the Causes page, and the runs that each links to."""

from datetime import timedelta

import pytest
from django.db import connection
from django.test.utils import CaptureQueriesContext

from tests.cast import NOON, make_run, record
from tests.people import member
from tests.review_app.causes.helpers import API, PAGE, behind, refund, review, run_of, send
from traces_app.entries.reviews import set_final, summarise_reviews
from traces_app.models import Draw, Project, Review


def draw(run, purpose="review"):
    Draw.objects.create(trace_id=run.pk, purpose=purpose)
    summarise_reviews([run.pk])


@pytest.fixture
def reviewed(project):
    """Ten refunds of which six fail, and on the next day ten bookings of which two do."""
    refunds = [make_run(project, outcome="failure") for _ in range(6)]
    later = {"task_type": "booking", "occurred_at": NOON + timedelta(days=2)}
    bookings = [make_run(project, outcome="failure", **later) for _ in range(2)]
    for _ in range(4):
        make_run(project, outcome="success")
    passed = [make_run(project, outcome="success", **later) for _ in range(8)]
    for name in ("ann", "bob", "cy"):
        review(refunds[0], "loop", by=name)
    review(refunds[1], "loop", in_bulk=True)
    review(refunds[2], "wrong_tool")
    review(refunds[3], note="Odd.")
    review(bookings[0], "loop")
    review(passed[0], "stopped_late")
    draw(refunds[2])
    draw(refunds[5])
    return refunds


def report(client, query=""):
    return client.get(f"{API}/metrics/causes?{query}").json()


def costs(ranking):
    return [(each["key"], round(each["cost"]["value"], 4)) for each in ranking["causes"]]


def test_a_cause_costs_its_share_of_the_failure_rate(reviewed, ann):
    rankings = report(ann)["rankings"]
    assert costs(rankings["overall"]) == [("loop", 0.3), ("wrong_tool", 0.1)]
    refunds, bookings = [("loop", 0.4), ("wrong_tool", 0.2)], [("loop", 0.2)]
    assert list(map(costs, rankings["by_task_type"])) == [refunds, bookings]
    assert list(map(costs, rankings["over_time"])) == [refunds, [], bookings]


@pytest.mark.parametrize(
    ("query", "expected"),
    [
        ("sampled=true", [("wrong_tool", 0.4)]),
        ("in_bulk=false", [("loop", 0.2667), ("wrong_tool", 0.1333)]),
        ("outcome=failure&reviewed=true", [("loop", 0.3), ("wrong_tool", 0.1)]),
        ("cause=wrong_tool", [("loop", 0.3), ("wrong_tool", 0.1)]),
        ("task_type=booking", [("loop", 0.2)]),
    ],
)
def test_choosing_among_reviews_leaves_the_failure_rate_alone(reviewed, ann, query, expected):
    assert costs(report(ann, query)["rankings"]["overall"]) == expected


def test_how_the_reviews_came_about(reviewed, ann):
    assert {name: each["count"] for name, each in report(ann)["coverage"].items()} == {
        "failures": 8,
        "reviewed": 5,
        "unreviewed": 3,
        "drawn_at_random": 1,
        "picked": 4,
        "in_bulk": 1,
        "without_cause": 1,
        "unreviewed_suspects": 0,
        "other_reviewed": 1,
    }


def links(value):
    if isinstance(value, dict):
        count = value.get("count", value.get("runs", value.get("share", {}).get("hits")))
        if count and "query" in value:
            yield count, value["query"]
        value = list(value.values())
    for each in value if isinstance(value, list) else ():
        yield from links(each)


@pytest.mark.parametrize("query", ["", "sampled=true", "task_type=refund", "outcome=failure"])
def test_every_figure_links_to_exactly_its_runs(project, reviewed, ann, query):
    found = list(links(report(ann, query)))
    assert len(found) > 5
    assert [(behind(project, link), link) for _, link in found] == found


def test_a_run_is_in_bulk_only_while_that_review_counts(project, reviewed):
    review(reviewed[1], "wrong_tool", by="bob")
    assert behind(project, "in_bulk=true") == 0
    set_final(Review.objects.get(in_bulk=True))
    assert behind(project, "in_bulk=true") == 1


def test_with_only_failures_known_causes_have_shares_and_no_cost(project, ann):
    review(make_run(project, outcome="failure"), "loop")
    make_run(project)
    (cause,) = report(ann)["rankings"]["overall"]["causes"]
    assert (cause["share"]["value"], cause["cost"]["value"]) == (1, None)
    assert "Too few outcomes are known" in ann.get(PAGE).text


def test_origins_and_suggestions_taken(project, ann):
    scripts = [refund(order) for order in range(5)]
    record(project, *scripts)
    runs = [run_of(project, script) for script in scripts]
    for run, step in zip(runs, [3, 3, 2, 1], strict=False):
        shown = [(run.steps.get(number=at).anchors[0], "loop") for at in (3, 2)]
        review(run, "ignored_error", step, suggestions=shown)
        review(run, by="bob", note="Later.", suggestions=shown)
    found = report(ann)
    named = {by: [(x["label"], x["runs"]) for x in each] for by, each in found["origins"].items()}
    assert named["by_tool"] == [("refund", 2), ("A user's turn", 1), ("get_order", 1)]
    assert named["by_agent"] == [("support", 3), ("The user", 1)]
    assert [runs for _, runs in named["by_position"]] == [1, 1, 0, 2, 0]
    assert all(behind(project, link) == count for count, link in links(found["origins"]))
    taken = found["suggestions"]
    assert (taken["first"]["value"], taken["any_of_three"]["value"]) == (0.5, 0.75)
    linked = [behind(project, taken[name]) for name in ("first_query", "any_query", "query")]
    assert linked == [2, 3, 4]
    assert [each["key"] for each in found["rankings"]["overall"]["causes"]] == ["ignored_error"]
    assert f"/runs/{runs[2].trace_id}?at=2" in ann.get(PAGE).text


def test_the_number_of_queries_does_not_grow(project, reviewed, ann):
    def queries():
        with CaptureQueriesContext(connection) as made:
            for tab in ("", "/notes", "/agreement", "/list"):
                assert ann.get(PAGE + tab).status_code == 200
        return len(made)

    disputed = record(project, refund())
    review(disputed, "loop", 3, note="Round and round.")
    review(disputed, "loop", 2, by="bob")
    review(reviewed[2], "loop", by="bob")
    review(record(project, refund()), step=2)
    few = queries()
    for number, cause in enumerate(["environment", "flawed_plan", "bad_arguments"]):
        run = record(project, refund(type=f"type-{number}"))
        review(run, cause, 2, note="Again.")
        review(run, "loop", 3, by="bob")
    assert queries() == few


@pytest.mark.parametrize(
    ("outcome", "query", "says"),
    [
        (None, "", "first-trace"),
        ("success", "", "No run is known to have failed"),
        ("failure", "", "No failure has been reviewed yet"),
        ("failure", "sampled=true", "No run of a random sample has a cause yet"),
        ("failure", "task_type=other", "No failures under these filters"),
    ],
)
def test_an_empty_page_says_what_to_do(project, ann, outcome, query, says):
    if outcome:
        make_run(project, outcome=outcome)
    assert says in ann.get(f"{PAGE}?{query}").text


@pytest.mark.parametrize("query", ["signature=x", "origin=x", "suggestion=x", "in_bulk=x"])
def test_a_bad_filter_is_named(ann, query):
    answer = ann.get(f"{API}/metrics/causes?{query}")
    assert answer.status_code == 400
    assert answer.json()["detail"].startswith(query.partition("=")[0])


def test_sorting_a_note_keeps_the_review_and_says_who_chose(project, ann):
    run = record(project, refund())
    unsorted = review(run, step=3, by="bob", note="Hm.", outcome="failure")
    assert [each["note"] for each in ann.get(f"{API}/notes?unsorted=true").json()["results"]] == [
        "Hm."
    ]
    ann.post(f"{PAGE}/notes/sort", {"review": unsorted.pk, "cause": "loop"})
    now = Review.objects.get(replaced_at=None)
    assert (now.reviewer, now.origin_anchor) == ("bob", unsorted.origin_anchor)
    assert (now.outcome, now.note) == ("failure", "Hm.\n\n(Cause chosen by ann.)")
    assert behind(project, "cause=loop") == 1
    again = ann.post(
        f"{PAGE}/notes/sort", {"review": unsorted.pk, "cause": "environment"}, follow=True
    )
    assert "has changed since" in again.text


def test_sorting_ones_own_note_through_the_api(project, ann):
    run = make_run(project, outcome="failure")
    review(run, note="Hm.")
    path = f"runs/{run.trace_id}/reviews/sort"
    assert send(ann, "post", path, reviewer="ann", cause="nonsense").status_code == 400
    answer = send(ann, "post", path, reviewer="ann", cause="loop").json()
    assert (answer["cause"], answer["note"], answer["origin_step"]) == ("loop", "Hm.", None)


def test_hidden_reviews_stay_hidden_until_one_has_written_ones_own(project, ann):
    Project.objects.update(hide_other_reviews=True)
    run = make_run(project, outcome="failure")
    review(run, "loop", by="bob", note="bob's secret")
    review(run, "environment", by="cy", note="cy's secret")
    tabs = [PAGE, f"{PAGE}/notes", f"{PAGE}/agreement", f"{API}/notes", f"{API}/disagreements"]

    def shown_to(client):
        return ["s secret" in client.get(tab).text for tab in tabs]

    review(run, outcome="failure")
    assert not any(shown_to(ann))
    assert all(shown_to(member(project, "viewer")))
    review(run, "loop")
    assert all(shown_to(ann))


@pytest.mark.parametrize(("value", "shown"), [("true", False), ("false", True), ("", True)])
def test_only_a_true_value_hides_the_notes_that_have_a_cause(project, ann, value, shown):
    review(make_run(project, outcome="failure"), "loop", note="Round and round.")
    assert ("Round and round." in ann.get(f"{PAGE}/notes?unsorted={value}").text) == shown


def test_reviewed_runs_with_no_outcome_count_in_every_chart_and_in_no_rate(project, ann):
    scripts = [refund(at=NOON + timedelta(days=day), outcome="unknown") for day in (0, 2, 3)]
    record(project, *scripts)
    for script in scripts[:2]:
        review(run_of(project, script), "ignored_error", 3)
    found = report(ann)
    (cause,) = found["rankings"]["overall"]["causes"]
    assert (cause["share"]["hits"], cause["cost"]["value"]) == (2, None)
    for rankings, hits in [("by_task_type", [2]), ("over_time", [1, 0, 1])]:
        assert [each["failures_with_cause"] for each in found["rankings"][rankings]] == hits
    assert [sum(bar["runs"] for bar in bars) for bars in found["origins"].values()] == [2, 2, 2]
    assert all(behind(project, link) == count for count, link in links(found))
    assert ann.get(f"{API}/metrics").json()["overall"]["success"]["n"] == 0
    assert "according to 2 reviewed runs" in ann.get("/p/support/").text
    assert "Share of reviewed failures, by day" in ann.get(PAGE).text
