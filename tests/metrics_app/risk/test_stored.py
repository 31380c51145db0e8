"""The risk of stored runs: what it may know, and how the jobs keep it up to date."""

from contextlib import suppress
from dataclasses import replace

import psutil
import pytest

from ingest.storage import store_traces
from metrics_app.analysis import analyse_next_batch, drain
from metrics_app.risk import jobs
from tests.cast import Script
from tests.metrics_app.risk.refunds import graded_refunds, looping, refund, settle
from tests.people import key_holder, member
from tests.server import wait_for
from traces_app.database.deletion import delete_trace
from traces_app.database.pending import change_settings, status
from traces_app.entries.entering import add_score, set_outcome
from traces_app.entries.reviews import save_review
from traces_app.models import Project, RiskModel
from traces_app.vocabulary import Outcome

API = "/api/v1/projects/support"


def ungraded_view(project):
    columns = ("risk", "suspect_if_ungraded", "signals", "detail__risk_inputs")
    rate = key_holder(project).get(f"{API}/metrics").json()["overall"]["suspect_rate"]
    return list(project.runs.values_list(*columns)), rate


def overrule_everything(run):
    anchor_of = {step.number: step.anchors[0] for step in run.steps.all()}
    overruled = [(finding.kind, anchor_of.get(finding.step)) for finding in run.findings.all()]
    save_review(run.first_trace, "ann", outcome="success", overruled=overruled)


@pytest.mark.parametrize(
    "grade",
    [
        lambda run: set_outcome(run.first_trace, Outcome.SUCCESS),
        lambda run: set_outcome(run.first_trace, Outcome.FAILURE),
        lambda run: add_score(run.first_trace, "grade", 0),
        overrule_everything,
    ],
    ids=["a success", "a failure", "a grade score", "a review"],
)
def test_grading_a_run_changes_nothing_that_guesses_at_its_outcome(project, grade):
    change_settings(project, lambda old: replace(old, grade_score="grade"))
    ignoring = Script().call("issue_refund", {"id": 7}, error="Card expired").say("Refunded!")
    runs = settle(project, looping(), ignoring, refund(1), refund(2, expected_actions=["notify"]))
    before = ungraded_view(project)
    assert before[1]["hits"] == 3

    for run in runs:
        grade(run)
    settle(project)

    assert not project.runs.filter(outcome="unknown").exists()
    assert ungraded_view(project) == before


def test_the_risk_does_not_depend_on_the_order_of_arrival(project):
    def of_length(calls):
        script = Script(type="search")
        for page in range(calls):
            script.call("search", {"page": page}, f"Page {page}")
        return script.say("Here it is.")

    scripts = [of_length(calls) for calls in (0, 2, 2, 6, 14)]
    other = Project.objects.create(name="other")
    for forward, backward in zip(scripts, reversed(scripts), strict=True):
        settle(project, forward)
        settle(other, backward)

    risks = [list(each.runs.order_by("trace_id").values_list("risk")) for each in (project, other)]
    assert risks[0] == risks[1] == [(0.1111,), (0.2,), (0.2,), (0.3333,), (0.5,)]


def test_a_running_run_has_a_risk_and_its_reasons(project):
    script = looping()
    store_traces(project, script.request(script.spans[:-1]))
    project.traces.update(due_at=project.created_at)
    analyse_next_batch()

    run = key_holder(project).get(f"{API}/runs/{script.trace_id}").json()

    assert (run["ending"], run["risk"]) == ("running", 0.5)
    assert run["risk_reasons"] == ["It repeated itself with no progress."]


def test_grades_teach_stored_and_later_runs_and_it_learns_again_after_a_fifth_more(project):
    def learned_from():
        return RiskModel.objects.get(project=project).grades

    stored, *_ = settle(project, refund(100, "issue_voucher"), *graded_refunds(range(19)))
    assert (stored.risk, learned_from()) == (0.2, 0)

    settle(project, *graded_refunds([19]))
    stored.refresh_from_db()
    assert (stored.risk > 0.5, learned_from(), status(project).pending_jobs) == (True, 20, 0)

    store_traces(project, (later := refund(101, "issue_voucher")).request())
    drain(project)  # and no job
    assert project.runs.get(trace_id=later.trace_id).risk > 0.5

    settle(project, *graded_refunds(range(20, 23)))
    assert learned_from() == 20
    settle(project, *graded_refunds([23]))
    assert learned_from() == 24


def test_the_model_is_forgotten_with_the_runs_that_it_learned_from(project):
    kept, *graded = settle(project, refund(100, "issue_voucher"), *graded_refunds(range(20)))
    delete_trace(graded[0].first_trace)
    settle(project)

    kept.refresh_from_db()
    assert (RiskModel.objects.get().weights, kept.risk) == (None, 0.2)


def test_a_deleted_runs_words_leave_the_model_at_once(project):
    scripts = graded_refunds(range(24))
    told = [Script("Refund it for Zebulon.", outcome="failure").say("No.") for _ in range(3)]
    run, *_ = settle(project, *told, *scripts)
    assert "zebulon" in str(RiskModel.objects.get().weights)

    delete_trace(run.first_trace)
    settle(project)
    assert RiskModel.objects.get().weights
    assert "zebulon" not in str(RiskModel.objects.get().weights)


def test_many_outdated_runs_are_left_to_the_job_with_its_own_process(project, monkeypatch):
    monkeypatch.setattr(jobs, "_MAX_RUNS_IN_WORKER", 1)

    runs = settle(project, refund(1), refund(2), looping())

    assert project.jobs.filter(kind="learn_risk", requests_served=1).exists()
    assert [run.risk for run in runs] == [0.2, 0.2, 0.6]


def test_every_order_of_the_api_pages_through_all_runs_once(project):
    runs = settle(project, *(refund(number) for number in range(3)), looping())
    api = key_holder(project)

    def listed(sort):
        url, trace_ids = f"{API}/runs?page_size=1&sort={sort}", []
        while url:
            page = api.get(url).json()
            trace_ids += [run["trace_id"] for run in page["results"]]
            url = page["next"]
        return trace_ids

    oldest_first = [run.trace_id for run in runs]
    assert listed("-risk") == oldest_first[::-1]
    assert listed("risk") == listed("task") == listed("steps") == listed("time") == oldest_first
    assert "Choose one of" in api.get(f"{API}/runs?sort=luck").json()["detail"]
    assert api.get(f"{API}/runs?sort=risk&after=x-1").status_code == 400


def test_the_queue_starts_with_the_riskiest_run(project):
    riskiest, _ = settle(project, looping(outcome="failure"), refund(1, outcome="failure"))

    response = member(project, "reviewer").get("/p/support/review")

    assert riskiest.trace_id in response.url


def test_the_run_page_says_why_but_not_to_someone_who_grades_a_sample(project):
    (run,) = settle(project, looping())
    ann = member(project, "reviewer")

    reading = ann.get(f"/p/support/runs/{run.trace_id}").text
    grading = ann.get(f"/p/support/review/{run.trace_id}?mode=grade").text

    for words in ("Risk 50%", "It repeated itself with no progress."):
        assert (words in reading, words in grading) == (True, False)


def test_compare_takes_the_risk_as_a_critic_unless_the_project_has_a_score_of_that_name(project):
    failed, passed, _ = settle(
        project,
        looping(variant="a", outcome="failure"),
        refund(1, variant="a", outcome="success"),
        refund(2, variant="b", outcome="success"),
    )
    api, route = key_holder(project), f"{API}/pilot?baseline=a&candidate=b&critic=risk"

    critic = api.get(route).json()["critic"]
    assert (critic["auroc"]["value"], critic["high_means"]) == (1, "failure")
    flagged = api.get(f"{API}/runs?{critic['thresholds'][0]['query']}").json()["results"]
    assert [run["trace_id"] for run in flagged] == [failed.trace_id]

    add_score(failed.first_trace, "risk", 1)
    add_score(passed.first_trace, "risk", 9)
    settle(project)
    assert api.get(route).json()["critic"]["high_means"] == "success"


def test_a_real_worker_learns_in_a_process_of_its_own(server):
    api = server.api("learning")
    ungraded = refund(100, "issue_voucher")
    for script in (ungraded, *graded_refunds(range(21))):
        body = script.request().SerializeToString()
        api.post(
            f"{server.url}/v1/traces",
            content=body,
            headers={"Content-Type": "application/x-protobuf"},
        ).raise_for_status()

    def is_up_to_date():
        counts = api.get("status").json()
        return counts["pending_runs"] == counts["pending_jobs"] == 0

    wait_for(is_up_to_date)

    assert api.get(f"runs/{ungraded.trace_id}").json()["risk"] > 0.5
    wait_for(lambda: not any(map(has_loaded_scipy, server.processes())))


def has_loaded_scipy(process):
    with suppress(psutil.Error):
        return any("scipy" in mapped.path for mapped in process.memory_maps())
    return False
