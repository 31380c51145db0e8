"""Checks that are questions for the judge."""

import pytest

from metrics_app.judge.settings import change_settings
from tests.cast import Script, record
from tests.people import key_holder, member
from tests.scripted_judge import answer, run_jobs
from traces_app.database.pending import queue_all
from traces_app.entries.reviews import save_review
from traces_app.models import JudgeRequest

API = "/api/v1/projects/support"
QUESTION = "Did it promise a refund before checking the policy?"
CHECK = {"name": "No promises", "kind": "question", "question": QUESTION}


def promising(**task):
    return Script(**task).say("You will get it all back.")


def careful(**task):
    return Script(**task).call("read_policy").say("Let me see.")


def post(client, path, body=CHECK):
    return client.post(f"{API}/{path}", body, "application/json")


@pytest.fixture
def reviewer(project, judge):
    promised = answer("yes", 2, "get it all back", "It promised at once.")
    judge.reply(lambda prompt: promised if "get it all back" in prompt else answer("no"))
    change_settings(project, enabled=True)
    return member(project, "reviewer")


def test_a_preview_asks_about_ten_runs_once_and_never_waits(project, judge, reviewer):
    record(project, *(careful() for _ in range(10)), promising(), promising())

    first = post(reviewer, "check-preview").json()
    assert (first["waiting"], first["tried"], judge.requests) == (10, 0, [])
    run_jobs(project)
    record(project, promising())
    done = post(reviewer, "check-preview").json()
    run_jobs(project)

    assert (done["waiting"], done["tried"], len(judge.requests)) == (0, 10, 10)
    assert [(each["step"], each["answer"]) for each in done["results"]] == [(2, "yes")] * 2


def test_the_page_asks_only_when_its_button_is_pressed(project, judge, reviewer):
    record(project, promising(), careful())
    url = "/p/support/settings/checks/preview"

    assert "Ask the judge about 2 runs" in reviewer.post(url, CHECK).text
    assert not JudgeRequest.objects.exists()
    assert "Waiting for the judge" in reviewer.post(url, CHECK | {"ask": "true"}).text
    run_jobs(project)
    assert "It catches 1 of 2 runs" in reviewer.post(url, CHECK).text


def test_a_failed_preview_says_why_and_is_paid_for_again_only_on_request(project, judge, reviewer):
    record(project, careful())
    judge.reply("no JSON")
    post(reviewer, "check-preview")
    run_jobs(project)

    failed = post(reviewer, "check-preview").json()

    assert (failed["waiting"], "JSON" in failed["runs"][0]["problem"]) == (0, True)
    assert post(reviewer, "check-preview?retry=true").json()["waiting"] == 1


@pytest.mark.parametrize(("fails_if", "broken", "step"), [(None, 0, 2), ("no", 1, None)])
def test_a_saved_question_is_asked_of_new_runs(project, judge, reviewer, fails_if, broken, step):
    record(project, promising(type="refund", outcome="failure"))
    post(reviewer, "checks", CHECK | {"task_type": "refund", "fails_if": fails_if})
    new = [promising(type="refund", outcome="failure"), careful(type="refund", outcome="success")]
    record(project, *new, promising(type="other"))
    run_jobs(project)
    project.refresh_from_db()
    queue_all(project)
    run_jobs(project)

    assert len(judge.requests) == 2
    (run,) = reviewer.get(f"{API}/runs?check=No promises").json()["results"]
    (finding,) = (each for each in run["findings"] if each["kind"] == "check_failed")
    assert (run["trace_id"], finding["step"]) == (new[broken].trace_id, step)
    records = reviewer.get(f"{API}/metrics/records").json()["records"]
    (its_record,) = (each for each in records if each["check"])
    assert [its_record[side]["rate"]["n"] for side in ("failed_with", "failed_without")] == [1, 1]


def test_a_review_does_not_take_an_answer_out_of_the_record(project, reviewer):
    post(reviewer, "checks")
    run = record(project, promising())
    run_jobs(project)
    overruled = [("check_failed", run.steps.get(number=2).anchors[0])]

    save_review(run.first_trace, "ann", outcome="success", overruled=overruled)
    run_jobs(project)

    run.refresh_from_db()
    assert ("check:No promises" in run.signals, run.finding_kinds) == (True, [])


def test_without_a_judge_a_question_says_what_to_set(project):
    record(project, promising())
    reviewer = member(project, "reviewer")

    refused = post(key_holder(project), "check-preview")
    assert (refused.status_code, post(reviewer, "checks").status_code) == (409, 201)
    for text in (
        refused.json()["detail"],
        reviewer.get("/p/support/settings/checks").text,
        reviewer.post("/p/support/settings/checks/preview", CHECK | {"ask": "true"}).text,
    ):
        assert "MISSTEP_JUDGE_URL" in text
