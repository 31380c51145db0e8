"""A job is done at least once after each request, whatever happens to the process that runs it."""

import time
from datetime import timedelta

import pytest
from django.db.models.functions import Now

from ingest.storage import store_traces
from metrics_app.analysis import drain
from misstep.operations.tasks import start_due_jobs
from tests.cast import Script, record
from traces_app.database.deletion import delete_trace
from traces_app.database.pending import status
from traces_app.jobs import running
from traces_app.jobs.requesting import hurry_jobs, request_job
from traces_app.jobs.running import due_jobs, finish_jobs, run_next_job
from traces_app.models import Job, Project


@pytest.fixture
def define(settings, monkeypatch):
    """Adds a kind of job, and gives the list of projects that it has run for."""
    functions = {}
    settings.JOB_KINDS = {}
    monkeypatch.setattr(running, "import_string", functions.get)

    def add(kind, function=lambda project: None, **options):
        calls = []
        functions[kind] = lambda project: calls.append(project) or function(project)
        settings.JOB_KINDS[kind] = {"function": kind, **options}
        return calls

    return add


def let_leases_run_out():
    Job.objects.update(leased_until=Now() - timedelta(seconds=1))


def test_many_requests_are_served_by_one_run(project, define):
    calls = define("count")
    for _ in range(3):
        request_job(project, "count")
    assert status(project).pending_jobs == 1

    start_due_jobs()

    assert (calls, status(project).pending_jobs) == ([project], 0)


def test_a_job_that_follows_runs_waits_for_the_backlog_but_not_for_ever(project, define):
    follows, other = define("follows", follows_runs=True), define("other")
    store_traces(project, Script().say("Hello.").request())
    for kind in ("follows", "other"):
        request_job(project, kind)

    start_due_jobs()
    assert (follows, other) == ([], [project])

    Job.objects.filter(kind="follows").update(due_at=Now() - timedelta(minutes=1))
    start_due_jobs()
    assert follows == [project]


def test_a_running_job_is_pending_and_cannot_be_claimed_again(project, define):
    seen = []
    define("look", lambda project: seen.append((status(project).pending_jobs, due_jobs().count())))
    request_job(project, "look")

    run_next_job(due_jobs())

    assert seen == [(1, 0)]


def test_a_request_that_comes_while_it_runs_is_not_lost(project, define):
    define("again", lambda project: request_job(project, "again"))
    request_job(project, "again")

    finish_jobs(project)

    assert (status(project).pending_jobs, due_jobs().count()) == (1, 1)


def test_a_job_that_raises_is_put_off_and_blocks_no_other(project, define):
    broken = define("broken", lambda project: 1 / 0)
    sound = define("sound")
    request_job(project, "broken")
    request_job(project, "sound")

    finish_jobs(project)
    request_job(project, "broken")
    start_due_jobs()

    assert (len(broken), len(sound)) == (1, 1)
    assert (status(project).pending_jobs, status(project).failed_jobs) == (1, 1)
    assert project.jobs.get(kind="broken").error == "ZeroDivisionError: division by zero"

    define("broken")
    let_leases_run_out()
    start_due_jobs()
    assert (status(project).pending_jobs, status(project).failed_jobs) == (0, 0)


def test_the_job_of_a_process_that_died_is_done_once_its_lease_runs_out(project, define):
    def die(project):
        raise SystemExit

    define("learn", die)
    request_job(project, "learn")
    with pytest.raises(SystemExit):
        run_next_job(due_jobs())
    calls = define("learn")
    assert (run_next_job(due_jobs()), status(project).pending_jobs) == (False, 1)

    let_leases_run_out()
    finish_jobs(project)

    assert (calls, status(project).pending_jobs) == ([project], 0)


def test_a_long_job_keeps_its_lease(project, transactional_db, define, settings):
    def outlast_the_lease(project):
        first = project.jobs.get().leased_until
        while project.jobs.get().leased_until == first:
            assert time.monotonic() < deadline
            time.sleep(0.02)

    settings.ANALYSIS_LEASE_SECONDS = 0.3
    deadline = time.monotonic() + 30
    define("long", outlast_the_lease, delay_seconds=1)
    request_job(project, "long")

    finish_jobs(project)

    assert status(project).pending_jobs == 0


def test_a_delayed_job_waits_until_someone_waits_for_it(project, define):
    calls = define("later", delay_seconds=60)
    request_job(project, "later")
    start_due_jobs()
    assert calls == []

    hurry_jobs(project)
    start_due_jobs()

    assert calls == [project]


def test_a_job_that_schedules_its_next_run_is_not_pending(project, define):
    calls = define("watch", lambda project: timedelta(0))
    request_job(project, "watch")

    run_next_job(due_jobs())
    assert status(project).pending_jobs == 0
    run_next_job(due_jobs())

    assert len(calls) == 2


def test_the_commit_that_writes_or_deletes_a_run_leaves_a_job_pending(project, define):
    define("follow", follows_runs=True)
    store_traces(project, Script().say("Done.").request())
    assert (status(project).pending_runs, status(project).pending_jobs) == (1, 0)

    drain(project)
    assert (status(project).pending_runs, status(project).pending_jobs) == (0, 1)

    finish_jobs(project)
    delete_trace(project.runs.get().first_trace)
    assert status(project).pending_jobs == 1


def test_a_project_whose_runs_must_be_queued_again_is_not_up_to_date(project, define):
    record(project, Script().say("Done."))
    Project.objects.update(queued_version=0)

    assert (status(project).pending_runs, status(project).pending_jobs) == (0, 1)
