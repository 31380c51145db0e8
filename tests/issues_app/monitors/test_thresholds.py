import json
from datetime import timedelta

import pytest
from django.utils import timezone

from tests.cast import Script, record
from tests.commands import misstep
from tests.issues_app.monitors.helpers import BAD, GOOD, Traffic
from tests.people import key_holder, member
from traces_app.models import Project

MONITORS = "/api/v1/projects/support/monitors"


def add(project, **body):
    return key_holder(project).post(MONITORS, body, content_type="application/json")


def test_a_threshold_fires_once_and_ends_when_it_is_surely_met(project):
    traffic = Traffic(project)
    made = add(project, metric="tool_success", min=0.6, filters={"task_type": "refund"})
    assert made.json()["name"] == "Tool success is at least 60% over 24 hours"
    traffic.send(30, BAD, task_type="exchange")
    traffic.send(19, BAD)
    assert not project.alerts.exists()

    traffic.send(1, BAD)
    alert = project.alerts.get()
    assert (alert.metric, alert.task_type) == ("tool_success", "refund")
    assert alert.message == (
        "Tool success is 50%, below the minimum of 60%. "
        "That is over 20 runs with task type: refund in the last 24 hours."
    )
    runs = key_holder(project).get(f"/api/v1/projects/support/metrics?{alert.query}").json()
    assert runs["overall"]["runs"] == 20

    traffic.send(6)  # 62%
    assert traffic.messages == ["alert"]
    traffic.send(40)
    assert traffic.messages == ["alert", "all_clear"]


def test_a_threshold_that_is_barely_met_ends_after_an_hour(project):
    traffic = Traffic(project)
    add(project, metric="cost", max=0.2, min_runs=1)
    traffic.send(1, cost=0.4)
    assert project.alerts.get().message.startswith("Typical cost is $0.40, above the maximum")
    project.alerts.update(confirmed_at=timezone.now() - timedelta(hours=2))
    traffic.send(1, cost=0.09)
    assert project.alerts.get().ending == "recovered"


@pytest.mark.parametrize("metric", ["success", "pass^2"])
def test_reviewers_move_no_threshold(project, metric):
    traffic = Traffic(project)
    add(project, metric=metric, min=0.9, min_runs=1)
    traffic.send(4, task_id="a")
    traffic.send(4, BAD, task_id="a", before_review=GOOD)
    assert not project.alerts.exists()
    traffic.send(4, BAD, task_id="a")
    assert project.alerts.get().metric == metric


def test_crashes_alone_are_no_success_rate(project):
    traffic = Traffic(project)
    add(project, metric="success", min=0.9, min_runs=1)
    traffic.send(20, outcome="unknown")
    traffic.send(2, outcome="failure", outcome_basis="inferred")
    assert not project.alerts.exists()


@pytest.mark.parametrize(
    ("body", "problem"),
    [
        ({"metric": "joy", "min": 0.5}, "metric: Choose one of success"),
        ({}, "Give either min or max"),
        ({"min": 0.1, "max": 0.9}, "Give either min or max"),
        ({"min": 95}, "min: A rate lies between 0 and 1"),
        ({"min": 0.5, "task_type": "refund"}, "'task_type' is not one of"),
        ({"min": 0.5, "filters": {"colour": "red"}}, "'colour' is not a filter"),
        ({"min": 0.5, "filters": {"since": "7d"}}, "the window sets the period"),
        ({"min": 0.5, "filters": {"has_loop": "perhaps"}}, "filters: has_loop"),
    ],
)
def test_a_bad_threshold_is_refused(project, body, problem):
    answer = add(project, **{"metric": "success"} | body)
    assert (answer.status_code, project.monitors.count()) == (400, 0)
    assert problem in answer.json()["detail"]


def test_the_page_adds_and_deletes_a_threshold(project):
    traffic, client = Traffic(project), member(project, "reviewer")
    form = {"metric": "success", "side": "min", "window_hours": 6, "min_runs": 5}
    filters = "http://localhost/p/support/runs?task_type=refund&sort=-risk"
    page = "/p/support/issues/monitors"
    assert "A rate lies between" in client.post(page, form | {"bound": 101}).text
    client.post(page, form | {"bound": 90, "filters": filters})
    traffic.send(5, BAD)

    threshold, silence, changes = client.get(MONITORS).json()["results"]
    assert (threshold["min"], threshold["filters"]) == (0.9, {"task_type": ["refund"]})
    assert [each["state"] for each in (threshold, silence, changes)] == [
        "firing",
        *["learning"] * 2,
    ]
    assert "Success crossed its threshold" in client.get("/p/support/issues/alerts").text

    client.post(f"{page}/{threshold['id']}/delete")
    assert (project.alerts.get().state, project.monitors.count()) == ("ended", 0)


def test_an_export_has_thresholds_and_alerts_but_no_channel(project, tmp_path):
    traffic = Traffic(project)
    add(project, metric="success", min=0.9, min_runs=1, filters={"has_loop": False})
    record(project, Script(at=traffic.clock, outcome="failure").say("Done"))
    traffic.watch()

    exported = misstep("export", "--project", "support").stdout
    assert "json://" not in json.dumps(json.loads(exported))
    (file := tmp_path / "runs.jsonl").write_text(exported)
    for _ in range(2):
        assert misstep("import", file, "--project", "copy").exit_code == 0
    copy = Project.objects.get(name="copy")
    assert (copy.monitors.get().min, copy.monitors.get().query) == (0.9, "has_loop=false")
    assert copy.alerts.get(ending="restarted").message == project.alerts.get().message
