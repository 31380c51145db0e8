"""Which runs are sent, how many, and what goes on meanwhile."""

from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta
from threading import Barrier

import pytest
from django.db import connection
from django.db.models import F

from ingest.storage import store_traces
from metrics_app.judge.budget import DailyBudget, spending_today
from metrics_app.judge.choosing import PAUSE_AFTER_SERVER_FAILURE, chosen_runs
from metrics_app.judge.errors import OverBudgetError
from metrics_app.judge.requesting import request_opinion
from metrics_app.judge.settings import change_settings
from metrics_app.tasks import analyse_pending
from misstep.operations import tasks
from tests.cast import Script, make_runs, record
from tests.commands import misstep
from tests.conftest import DATA_DIRECTORY
from tests.scripted_judge import HANG, KEY, MODEL, Raw, opinion, run_jobs
from traces_app.database.pending import status
from traces_app.jobs.requesting import hurry_jobs, request_job
from traces_app.jobs.running import finish_jobs
from traces_app.models import JudgeFailure, JudgeSettings, Opinion

EVERY_RUN = {"enabled": True, "runs": "random", "percent": 100}


def some_runs(project, count, **task):
    return record(project, *(Script(**task).say("Done.") for _ in range(count)))


def look_again(project):
    """As the job does by itself every few minutes."""
    request_job(project, "check_judge")
    run_jobs(project)


def test_a_run_is_sent_again_only_if_it_gains_steps_or_someone_asks(project, judge):
    script = Script().call("get_order")
    run = record(project, script)
    change_settings(project, **EVERY_RUN)
    run_jobs(project)
    change_settings(project, success_criteria={"": "It refunded."})
    assert misstep("reanalyse", "--project", "support").exit_code == 0
    look_again(project)
    assert len(judge.requests) == 1

    change_settings(project, runs="on_request")
    record(project, script.call("issue_refund"))
    run_jobs(project)
    assert (len(judge.requests), Opinion.objects.get().step_count) == (2, 3)

    judge.reply(opinion("unsure"))
    request_opinion(run)
    run_jobs(project)
    assert (len(judge.requests), Opinion.objects.get().outcome) == (3, "unsure")


def test_the_share_is_random_or_the_riskiest(project):
    def chosen(runs):
        return set(chosen_runs(project, JudgeSettings(runs=runs, percent=20)))

    runs = make_runs(project, [{"risk": number / 300} for number in range(300)])
    assert chosen("on_request") == set()
    assert chosen("riskiest") == set(runs[-60:])
    drawn = chosen("random")
    assert 30 < len(drawn) < 90
    project.runs.update(risk=1 - F("risk"), outcome="failure")
    assert chosen("random") == drawn


def test_the_daily_limit_of_runs_holds_until_the_next_day(project, judge):
    some_runs(project, 3)
    change_settings(project, **EVERY_RUN, daily_runs=2)
    run_jobs(project)
    look_again(project)
    assert (len(judge.requests), spending_today(project).limit_reached) == (2, True)
    assert status(project).pending_jobs == 0

    project.judge_spending.update(day=F("day") - timedelta(days=1))
    look_again(project)
    assert Opinion.objects.count() == 3


def test_retries_count_against_the_daily_tokens(project, judge, settings):
    settings.JUDGE_MAX_REPLY_TOKENS = 100
    some_runs(project, 4)
    judge.reply("not JSON")
    change_settings(project, **EVERY_RUN, daily_tokens=3000)
    run_jobs(project)
    used = sum(len(prompt) // 4 + 20 for prompt in judge.prompts)
    today = spending_today(project)
    assert 2000 < used == today.input_tokens + today.output_tokens <= 3000


@pytest.mark.parametrize("limit", [{"daily_runs": 3}, {"daily_tokens": 3999}], ids=str)
def test_workers_that_ask_at_once_cannot_pass_a_limit(project, transactional_db, limit):
    def reserve(_):
        try:
            budget = DailyBudget(project)
            together.wait()
            budget.reserve(1000)
        except OverBudgetError:
            return False
        finally:
            connection.close()
        return True

    JudgeSettings.objects.create(project=project, **limit)
    together = Barrier(6)
    with ThreadPoolExecutor(6) as workers:
        assert sum(workers.map(reserve, range(6))) == 3


def test_a_failing_server_pauses_the_project_and_a_run_is_tried_three_times(project, judge):
    some_runs(project, 2)
    judge.reply(Raw(401))
    change_settings(project, **EVERY_RUN)
    look_again(project)
    assert len(judge.requests) == 1
    for _ in range(7):
        JudgeFailure.objects.update(failed_at=F("failed_at") - PAUSE_AFTER_SERVER_FAILURE)
        look_again(project)
    assert len(judge.requests) == 6


def test_one_worker_analyses_new_runs_while_the_judge_hangs(
    project, transactional_db, judge, monkeypatch
):
    """This thread is the only worker. Its tasks start the real job process."""
    for name, value in {"URL": judge.url, "MODEL": MODEL, "API_KEY": KEY}.items():
        monkeypatch.setenv(f"MISSTEP_JUDGE_{name}", value)
    monkeypatch.setenv("MISSTEP_DATA_DIR", str(DATA_DIRECTORY.path))
    monkeypatch.setattr(tasks, "_started_at", {})
    judge.reply(HANG, opinion())
    some_runs(project, 1)
    change_settings(project, **EVERY_RUN)
    finish_jobs(project)
    tasks.start_due_jobs()
    (process,) = tasks.running_processes()
    try:
        assert judge.hanging.wait(90)
        store_traces(project, Script().say("New.").request())
        analyse_pending()
        hurry_jobs(project)
        tasks.start_due_jobs()
        finish_jobs(project)  # as `misstep import` does
        now = status(project)
        assert (project.runs.count(), now.pending_runs, now.pending_jobs) == (2, 0, 1)
        assert (len(judge.requests), JudgeFailure.objects.count()) == (1, 0)
    finally:
        judge.released.set()
        process.wait(90)
    assert Opinion.objects.count() == 2
