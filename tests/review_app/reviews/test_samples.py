"""Drawing and grading by API, and the estimates that follow."""

import json
from datetime import timedelta

import pytest
from django.db.models import F

from metrics_app.analysis import drain
from misstep.command_line.report_tables import print_section
from tests.cast import NOON, Script, make_runs, record
from tests.people import key_holder, member
from tests.projects_app.transfer.helpers import bring, take
from traces_app.database.deletion import delete_trace, delete_traces
from traces_app.database.pending import queue_all
from traces_app.entries.reviews import save_review
from traces_app.models import Chance, Draw, Project

FIVE_METRICS = [
    *("action_selection", "tool_success", "loop_rate"),
    *("step_efficiency_estimate", "stop_correctness_estimate"),
]


class Grader:
    def __init__(self, project):
        self.project, self.client = project, key_holder(project)
        self.url = f"/api/v1/projects/{project.name}"

    def draw(self, size, query="", **body):
        url = f"{self.url}/samples?{query}"
        response = self.client.post(url, {"size": size, **body}, "application/json")
        assert response.status_code == 201, response.text
        return [each["trace_id"] for each in response.json()["results"]]

    def put(self, trace_id, outcome):
        url = f"{self.url}/runs/{trace_id}/outcome"
        self.client.put(url, {"outcome": outcome}, "application/json")

    def mark(self, trace_ids, basis="api"):
        """Grades bare rows, whose `request` holds their true outcome."""
        runs = self.project.runs.filter(trace_id__in=trace_ids)
        runs.update(outcome=F("request"), outcome_basis=basis)

    def metrics(self, query=""):
        answer = self.client.get(f"{self.url}/metrics?{query}").json()
        return {group["key"]: group for group in answer["groups"]} | {"all": answer["overall"]}


@pytest.fixture
def grader(project):
    return Grader(project)


def add(project, count, truth, **columns):
    return make_runs(project, [{"request": truth, **columns}] * count)


def test_draws_under_different_filters_combine_by_their_chances(project, grader):
    add(project, 20, "failure", task_type="rare")
    add(project, 80, "success", task_type="common")
    grader.mark(grader.draw(10, "task_type=rare"))

    groups = grader.metrics()
    assert groups["common"]["success_estimate"]["value"] is None
    assert groups["all"]["sample"]["runs_covered"] == 20

    grader.mark(grader.draw(9))
    estimate = grader.metrics()["all"]["success_estimate"]
    assert (estimate["value"], estimate["hits"], estimate["n"]) == (pytest.approx(0.8), 8, 19)
    chances = Chance.objects.values_list("trace__run__task_type", "value").distinct()
    assert dict(chances) == pytest.approx({"rare": 1 - 0.5 * 0.9, "common": 0.1})


def test_a_day_with_no_graded_draw_has_no_estimate(project, grader):
    add(project, 20, "success")
    grader.mark(grader.draw(5))
    later = add(project, 20, "failure", occurred_at=NOON + timedelta(days=1))
    grader.mark([later[0].trace_id], "reviewer")

    assert grader.metrics()["all"]["sample"]["runs_covered"] == 20

    assert set(grader.draw(5, only_new=True)) <= {run.trace_id for run in later}
    days = grader.metrics("by=day")
    assert days["2026-03-03"]["success_estimate"]["value"] is None
    assert (days["all"]["success_estimate"]["value"], days["all"]["sample"]["runs_covered"]) == (
        1,
        20,
    )
    assert grader.draw(5, only_new=True) == []


def test_picked_failures_do_not_stand_in_for_the_ungraded(project, grader):
    early, late = add(project, 5, "failure"), add(project, 5, "failure")
    passes = add(project, 30, "success")
    grader.mark([run.trace_id for run in early], "reviewer")
    grader.draw(40)
    for run in late:
        save_review(run.first_trace, "ann", note="Wrong order.", outcome="failure")
    grader.mark([run.trace_id for run in late], "reviewer")
    assert grader.metrics()["all"]["success_basis"] is None

    grader.mark([run.trace_id for run in passes[:10]])
    group = grader.metrics()["all"]
    assert group["success_estimate"]["value"] == pytest.approx(0.75)
    waiting = grader.client.get(f"{grader.url}/samples").json()["results"]
    assert len(waiting) == group["sample"]["ungraded"] == 20


def test_drawing_again_among_unknown_outcomes_adds_to_the_same_sample(project, grader):
    add(project, 40, "success")
    for _ in range(2):
        grader.mark(grader.draw(10, "outcome=unknown"))
    assert Chance.objects.values("stratum", "value").distinct().get()["value"] == pytest.approx(0.5)


def test_a_filter_that_grading_changes_has_no_headline_estimate(project, grader):
    add(project, 30, "failure", suspect=True)
    grader.mark(grader.draw(5))
    assert grader.metrics()["all"]["success_basis"] == "estimate"
    assert grader.metrics("needs_review=true")["all"]["success_basis"] is None


@pytest.mark.parametrize("size", [0, 1001, "many"])
def test_a_bad_size_is_refused(grader, size):
    response = grader.client.post(f"{grader.url}/samples", {"size": size}, "application/json")
    assert (response.status_code, "size" in response.text) == (400, True)


def test_draws_survive_reanalysis_export_and_deletion(project, grader):
    scripts = [Script(type="rare" if n < 4 else "common").say("Done.") for n in range(12)]
    record(project, *scripts)
    for trace_id in grader.draw(4, "task_type=rare"):
        grader.put(trace_id, "failure")
    for trace_id in grader.draw(2):
        grader.put(trace_id, "success")
    queue_all(project)
    drain(project)
    before = grader.metrics()["all"]
    assert before["success_estimate"]["value"] == pytest.approx(8 / 12)
    assert before["stop_correctness_estimate"]["value"] == pytest.approx(8 / 12)

    copy = Project.objects.create(name="copy")
    bring(copy, take(project))
    drain(copy)
    assert Grader(copy).metrics()["all"] == before

    delete_trace(project.runs.filter(sampled=False).first().first_trace)
    assert grader.metrics()["all"]["success_estimate"]["value"] == pytest.approx(7 / 11)
    delete_traces(project, project.traces.all())
    assert not Chance.objects.filter(project=project).exists()


def test_fifty_grades_give_an_unlabelled_agent_all_five_metrics(project, grader, datasets):
    records = json.loads((datasets / "tau-bench/gpt-4o-airline.json").read_text())
    bring(project, [{"messages": run["traj"], "task_id": n} for n, run in enumerate(records)])
    drain(project)
    assert not project.runs.filter(outcome="success").exists()

    for run in project.runs.filter(trace_id__in=grader.draw(50)):
        grader.put(run.trace_id, "success" if records[int(run.task_id)]["reward"] else "failure")
    drain(project)

    group = grader.metrics()["all"]
    assert (group["success_basis"], group["success_estimate"]["n"]) == ("estimate", 50)
    assert [key for key in FIVE_METRICS if group[key]["value"] is None] == []


def test_pages_and_the_report_lead_with_estimates_and_not_with_picked_runs(project, grader, capsys):
    def shown():
        print_section("metrics", grader.client.get(f"{grader.url}/metrics").json(), "task_type")
        page = ann.get("/p/support/", follow=True)
        return page.context["cells"]["success"].rate.value, page.text, capsys.readouterr().out

    ann = member(project, "reviewer")
    grader.mark([run.trace_id for run in add(project, 6, "success", task_type="a")[:3]], "reviewer")
    add(project, 20, "failure")
    value, page, report = shown()
    assert (value, "picked by hand" in page, "100.0%" in report) == (None, True, False)

    grader.mark(grader.draw(8, "task_type=refund")[:6])
    value, page, report = shown()
    assert (value, "≈ 0" in page, "≈ 0" in report) == (0, True, True)
    assert "cover only 20 of these 26 runs" in page
    assert "2 drawn runs are still ungraded" in page
    assert "this week" not in page

    Draw.objects.update(drawn_at=F("drawn_at") - timedelta(days=8))
    assert "Grade this week's 6" in shown()[1]
    ann.post("/p/support/review/draw?mode=grade", {"size": 3, "only_new": "true"})
    assert project.runs.filter(task_type="a", sampled=True).count() == 3
