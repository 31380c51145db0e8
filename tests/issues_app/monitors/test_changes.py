from datetime import timedelta

import pytest
from django.utils import timezone

from issues_app.models import Delivery
from issues_app.monitors import jobs
from issues_app.monitors.replaying import latest_watcher, replay
from issues_app.notifying.messages import message_of
from tests.cast import Script, record
from tests.issues_app.monitors.helpers import BAD, GOOD, Traffic
from tests.people import key_holder, member
from traces_app.database.changes import restart_baselines
from traces_app.database.deletion import delete_project, delete_traces
from traces_app.database.pending import queue_all
from traces_app.entries.entering import set_labels, set_outcome
from traces_app.jobs.requesting import pending_jobs
from traces_app.models import Run

UNGRADED = GOOD | {"outcome": "unknown", "outcome_basis": None}


@pytest.fixture
def traffic(project):
    steady = Traffic(project)
    steady.send(150, variant="v1")
    return steady


def update(runs, **columns):
    Run.objects.filter(pk__in=[run.pk for run in runs]).update(**columns)
    return runs


def test_an_incident_is_one_alert_one_message_and_one_all_clear(project, traffic):
    api = key_holder(project)
    since = traffic.clock
    traffic.send(15, BAD, variant="v2")
    traffic.send(15, BAD, variant="v2")

    (alert,) = api.get("/api/v1/projects/support/alerts").json()["results"]
    assert (alert["metric"], alert["task_type"], alert["state"]) == ("success", "refund", "firing")
    assert alert["message"] == (
        f"The task type “refund” got worse from {since:%Y-%m-%d %H:%M} UTC on, with the release "
        "“v2”. Success fell from 100% to 0% over 30 runs. "
        "Tool success fell from 100% to 50% over 30 runs."
    )
    pilot = api.get(f"/api/v1/projects/support/pilot?{alert['url'].partition('/compare?')[2]}")
    (compared,) = [each for each in pilot.json()["changes"] if each["metric"] == "tool_success"]
    assert (compared["baseline"]["value"], compared["candidate"]["value"]) == (1, 0.5)

    viewer, notice = member(project, "viewer"), "An alert is firing: Success fell in “refund”."
    assert all(notice in viewer.get(f"/p/support/{page}").text for page in ("", "issues"))

    traffic.send(40, variant="v3")
    traffic.send(40, variant="v3")
    assert notice not in viewer.get("/p/support/").text
    assert project.alerts.get().ending == "recovered"
    assert traffic.messages == ["alert", "all_clear"]

    traffic.send(20, BAD, variant="v4")
    assert traffic.messages == ["alert", "all_clear", "alert"]


def test_task_types_that_one_release_harms_share_their_messages(project, traffic):
    traffic.send(150, task_type="exchange", variant="v1")
    traffic.send(15, BAD, variant="v2")
    traffic.send(15, BAD, variant="v2", task_type="exchange")
    assert project.alerts.count() == 2
    assert "“exchange” got worse" in message_of(Delivery.objects.get()).body

    traffic.send(40)
    assert traffic.messages == ["alert"]
    traffic.send(40, task_type="exchange")
    assert traffic.messages == ["alert", "all_clear"]


def test_old_runs_raise_an_alert_that_notifies_nobody(project):
    traffic = Traffic(project, ago=timedelta(hours=25))
    traffic.send(150)
    traffic.send(20, BAD)
    assert (project.alerts.get().state, traffic.messages) == ("firing", [])


def test_late_outcomes_from_a_grader_count(project, traffic):
    runs = traffic.send(20, UNGRADED)
    traffic.send(300, task_type="exchange")
    assert not project.alerts.exists()
    traffic.changed(update(runs, outcome="failure", outcome_basis="api"))
    assert (project.alerts.get().metric, traffic.messages) == ("success", ["alert"])


def test_failures_that_are_known_before_their_neighbours_successes_are_no_change(project):
    traffic = Traffic(project)
    runs = traffic.send(300) + traffic.send(300, UNGRADED)
    traffic.changed(update(runs[5::10], outcome="failure", outcome_basis="inferred"))
    assert not project.alerts.exists()


def test_outcomes_that_reviewers_gave_move_nothing(project, traffic):
    runs = traffic.send(30, UNGRADED)
    before = UNGRADED | {"has_loop": None}
    traffic.changed(update(runs, **BAD, before_review=before))
    assert not project.alerts.exists()


def test_unusually_costly_runs_are_a_change(project):
    traffic = Traffic(project)
    traffic.send(200, cost=0.01)
    traffic.send(20, cost=0.05)
    assert "unusually costly runs rose from 0% to 100%" in project.alerts.get().message


def test_a_restart_makes_the_stored_runs_the_baseline_silently(project, traffic):
    runs = traffic.send(100)
    restart_baselines(project)
    traffic.changed(update(runs, suspect_if_ungraded=True))
    traffic.send(50, suspect_if_ungraded=True)
    assert (project.alerts.count(), traffic.messages) == (0, [])

    traffic.send(15, BAD, suspect_if_ungraded=True)
    assert [each["metric"] for each in project.alerts.get().changes] == ["success", "tool_success"]

    restart_baselines(project)
    traffic.send(15, BAD, suspect_if_ungraded=True)
    assert (project.alerts.get().ending, traffic.messages) == ("restarted", ["alert"])


def test_nothing_is_tested_until_a_reanalysis_is_done(project, traffic):
    project.traces.update(due_at=timezone.now())
    restart_baselines(project)
    traffic.send(20, BAD)
    assert not project.alerts.exists()


def test_reanalysis_and_relabelling_restart_baselines_and_an_outcome_does_not(project):
    trace = record(project, Script(type="refund").say("Done")).first_trace
    restarts = project.run_changes.filter(restarts_baselines=True)
    set_outcome(trace, "failure")
    assert (restarts.count(), project.run_changes.count()) == (0, 1)
    assert pending_jobs(project).filter(kind="watch").exists()
    set_labels(trace, {"task_type": "exchange"})
    queue_all(project)
    assert restarts.count() == 2


def test_an_alert_that_late_runs_disprove_is_withdrawn_after_an_hour(project, traffic):
    runs = traffic.send(20, BAD)
    traffic.changed(update(runs, **GOOD))
    assert project.alerts.get().state == "firing"
    project.alerts.update(confirmed_at=timezone.now() - timedelta(hours=2))
    traffic.watch()
    assert (project.alerts.get().ending, traffic.messages) == ("withdrawn", ["alert", "all_clear"])


def test_checkpoints_give_the_result_of_reading_all_runs_in_order(project, monkeypatch):
    monkeypatch.setattr(jobs, "MAX_RUNS_IN_A_TURN", 300)
    traffic = Traffic(project)
    early = traffic.send(400)
    traffic.send(250)
    traffic.changed(update(early[300:320], **BAD))
    traffic.send(5)

    assert project.jobs.get(kind="replay_monitors").requests_served == 2
    stepwise = latest_watcher(project)
    assert (stepwise.runs, project.alerts.count()) == (655, 1)
    assert replay(project, None, None).watcher == stepwise


def test_deleted_runs_and_projects_take_their_alerts_with_them(project, traffic):
    traffic.send(20, BAD, variant="v2")
    delete_traces(project, project.traces.filter(run__variant="v2"))
    traffic.watch()
    assert (project.alerts.count(), latest_watcher(project).runs, traffic.messages) == (0, 150, [])

    traffic.send(20, BAD)
    delete_project(project)
    assert not Delivery.objects.exists()
