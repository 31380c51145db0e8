"""`misstep judge`"""

import re

import pytest

from metrics_app.judge.settings import change_settings
from tests.cast import Script, record
from tests.commands import misstep
from tests.scripted_judge import Raw, opinion
from traces_app.models import Opinion


def run_command(*options):
    return misstep("judge", "--project", "support", *options)


@pytest.fixture(autouse=True)
def runs(project):
    record(project, *(Script(type=name).say("Done.") for name in ["refund"] * 3 + ["return"]))


def test_it_judges_the_selected_runs_once_though_the_project_is_off(judge):
    result = run_command("--task-type", "refund", "--limit", 2)
    assert "Judged 2 of 2 runs (success: 2)." in result.stdout
    assert f"Used {sum(len(p) // 4 for p in judge.prompts):,} input and 40 output" in result.stdout
    assert "Judged 1 of 1 run" in run_command("--task-type", "refund").stdout
    assert (run_command("--task-type", "refund").exit_code, len(judge.requests)) == (0, 3)
    assert set(Opinion.objects.values_list("trace__run__task_type", flat=True)) == {"refund"}
    assert "Judged 4 of 4 runs" in run_command("--again").stdout


def test_a_dry_run_counts_tokens_and_sends_nothing(project, judge):
    estimate = re.search(r"4 runs.*about ([\d,]+) input", run_command("--dry-run").stdout, re.S)
    assert (judge.requests, project.judge_spending.count()) == ([], 0)
    run_command()
    sent = sum(len(prompt.encode()) for prompt in judge.prompts)
    assert int(estimate[1].replace(",", "")) == pytest.approx(sent / 3.5, abs=2)


def test_it_exits_with_1_only_if_no_run_could_be_judged(judge):
    judge.reply(Raw(401))
    result = run_command()
    assert (result.exit_code, len(judge.requests)) == (1, 3)
    assert "MISSTEP_JUDGE_API_KEY" in result.stdout
    judge.reply(opinion(), Raw(401))
    assert run_command().exit_code == 0


def test_it_keeps_to_its_own_limit_and_to_the_projects(project, judge):
    change_settings(project, enabled=True, runs="random", percent=100, daily_runs=2)
    run_command("--limit", 1)
    assert len(judge.requests) == 1
    assert "daily limit is reached" in run_command().stdout
    assert (run_command().exit_code, len(judge.requests)) == (1, 2)


def test_without_a_judge_it_says_what_to_set():
    result = run_command()
    assert (result.exit_code, "MISSTEP_JUDGE_URL" in result.stderr) == (1, True)
