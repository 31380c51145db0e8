"""The API of issues, the `issue` filter, and a run's `issues`."""

import pytest

from tests.issues_app.issues.helpers import failing, group, several, working
from tests.people import key_holder, member


@pytest.fixture
def api(project):
    client = key_holder(project, "review", "ci")

    def call(method, path, body=None):
        send = getattr(client, method)
        return send(f"/api/v1/projects/support/{path}", body, content_type="application/json")

    return call


@pytest.fixture
def scripts(project):
    """Issue 1 has four runs, and issue 2 has three. The last run went well."""
    made = [*several(4), *several(3, error="No seat is left", tool="book"), working()]
    group(project, *made)
    return made


def test_issues_are_listed_costliest_first(api, scripts):
    first, second = api("get", "issues").json()["results"]

    expected = {
        "id": 1,
        "title": "pay fails: The card of order … has expired",
        "status": "open",
        "verified": False,
        "assignee": None,
        "runs": 4,
        "first_seen": "2026-03-02T12:00:00Z",
        "last_seen": "2026-03-02T12:00:00Z",
        "cost": 4 / 8,
        "cost_basis": "outcomes",
    }
    assert {name: first[name] for name in expected} == expected
    assert (second["id"], second["cost"]) == (2, 3 / 8)
    listed = api("get", f"runs?{second['query']}").json()["results"]
    assert {run["trace_id"] for run in listed} == {each.trace_id for each in scripts[4:7]}
    assert [run["issues"] for run in listed] == [[2]] * 3
    assert api("get", f"runs/{scripts[-1].trace_id}").json()["issues"] == []


def test_a_change_is_made_whole_or_not_at_all(project, api, scripts):
    member(project, "reviewer", "ann")
    change = {"title": "Cards", "assignee": "ann", "tracker_url": "https://tracker.example/7"}
    for wrong in (
        {"status": "regressed"},
        {"status": "resolved", "tolerated_rate": 1},
        {"status": "open", "resolved_in": "v2"},
        {"assignee": "nobody"},
        {"tracker_url": "javascript:alert(1)"},
        {"title": "x" * 201},
    ):
        assert api("patch", "issues/1", change | wrong).status_code == 400, wrong
    assert [each["kind"] for each in api("get", "issues/1/history").json()["results"]] == ["opened"]

    change |= {"status": "resolved", "resolved_in": "v2"}
    changed = api("patch", "issues/1", change).json()

    assert {name: changed[name] for name in change} == change
    assert [each["id"] for each in api("get", "issues?status=resolved").json()["results"]] == [1]
    for missing in ("issues/3", f"issues/{10**30}"):
        assert api("get", missing).status_code == 404


def test_a_merged_issue_gives_up_its_runs_comments_and_number(project, api, scripts):
    api("post", "issues/2/comments", {"text": "Seen on Monday."})

    assert api("post", "issues/2/merge", {"into": 1}).json()["runs"] == 7

    group(project, failing("No seat is left", "book"))
    assert api("get", "issues/2").json()["id"] == 1
    assert len(api("get", "runs?issue=2").json()["results"]) == 8
    (comment,) = api("get", "issues/1/comments").json()["results"]
    assert comment["text"] == "Seen on Monday."
    assert api("post", "issues/1/merge", {"into": 2}).status_code == 400


def test_a_run_is_added_at_a_step_and_removed(api, scripts):
    added, removed = scripts[-1].trace_id, scripts[0].trace_id

    assert api("put", f"issues/1/runs/{added}", {"step": 9}).status_code == 400
    assert api("put", f"issues/1/runs/{added}", {"step": 2}).json()["step"] == 2
    assert api("delete", f"issues/1/runs/{removed}").status_code == 204

    assert [api("get", f"runs/{each}").json()["issues"] for each in (added, removed)] == [[1], []]
