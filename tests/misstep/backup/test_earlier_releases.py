"""A backup made by any release restores. `make_sample.py` writes the sample of a new one."""

from pathlib import Path

import pytest

from misstep.backup.archive import verify
from misstep.backup.restoring import restore_backup
from tests.misstep.backup.sample import settle
from tests.people import key_holder
from traces_app.database.pending import Status, queue_all, status
from traces_app.models import Project, Review

SAMPLES = Path(__file__).parent.glob("*.misstep")
RELEASES = sorted({"0.1.0", "0.2.0", *(path.stem for path in SAMPLES)})


@pytest.mark.django_db(transaction=True)
@pytest.mark.parametrize("release", RELEASES)
def test_its_runs_reviews_and_settings_come_back_and_can_be_analysed_again(release):
    backup = Path(__file__).with_name(f"{release}.misstep")

    restore_backup(backup, verify(backup))
    project = Project.objects.get(name="sample")
    queue_all(project)
    settle(project)

    # Twelve runs of six spans, two of which repeat a call three more times.
    assert status(project) == Status(
        spans=84, runs=12, pending_runs=0, failed_analyses=0, pending_jobs=0, failed_jobs=0
    )
    assert project.runs.filter(outcome="failure").count() == 3
    assert project.retention_days == 900
    assert Review.objects.get().note == "It went on after the timeout."
    if release != "0.1.0":
        check_what_people_entered(Project.objects.get(name="unlabelled"))


def check_what_people_entered(project):
    queue_all(project)
    settle(project)
    api = key_holder(project)

    def get(route):
        return api.get(f"/api/v1/projects/unlabelled/{route}").json()

    def count(query):
        return len(get(f"runs?{query}")["results"])

    assert (count(""), count("check=No refunds"), count("task_type=sign-in")) == (60, 20, 20)
    assert (count("opinion=failure"), count("score=critic:..0.5")) == (1, 1)
    assert get("metrics")["overall"]["success_estimate"]["n"] == 10
    issue = project.issues.get(title="Refunds without approval")
    assert (issue.status, issue.resolved_in, issue.assignee.username) == ("resolved", "v2", "owner")
    assert (count(f"issue={issue.number}"), issue.events.filter(kind="commented").count()) == (
        20,
        1,
    )
    assert [each.min for each in project.monitors.filter(metric="tool_success")] == [0.9]
    assert project.channels.get().url == "json://127.0.0.1:9/hook"
    assert (count("outcome=failure"), project.imports.get().files) == (11, "grades.csv")
    assert project.views.get().query == "risk=0.5.."
