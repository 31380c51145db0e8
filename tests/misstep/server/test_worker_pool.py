"""The pool replaces a process that takes no work, and has more than one only under load."""

import os
import signal
import time
from datetime import timedelta

import pytest
from django.db import connection
from django.utils import timezone

from ingest.storage import store_traces
from metrics_app.analysis import claims
from misstep.server import worker, worker_pool
from misstep.server.supervisor import TICK_SECONDS, stop
from misstep.server.worker_pool import Report, WorkerPool, WorkerProcess
from tests.cast import Script
from tests.server import Installation


class QuietProcess(WorkerProcess):
    """The test writes its reports."""

    def say(self, report):
        os.write(self._pipe[1], bytes([report]))


@pytest.fixture
def pool(monkeypatch):
    monkeypatch.setattr(worker_pool, "WorkerProcess", QuietProcess)
    pool = WorkerPool(lambda *_: time.sleep(300), max_processes=3, with_beat=True)
    pool.tick()
    yield pool
    stop(pool.processes)


def run(pool, seconds, *reports):
    """Let time pass while each process gives its report. None is silence."""
    for _ in range(round(seconds / TICK_SECONDS)):
        for process, report in zip(pool.processes, reports, strict=False):
            if report is not None:
                process.say(report)
        pool.tick()


def test_it_grows_to_its_limit_under_load_and_shrinks_to_one(pool):
    run(pool, 60, Report.IDLE)
    run(pool, 1, Report.BUSY)
    assert len(pool.processes) == 1
    run(pool, 5, Report.BUSY, Report.IDLE)
    assert len(pool.processes) == 2
    run(pool, 60, *[Report.BUSY] * 3)
    first, *others = pool.processes
    assert len(others) == 2

    run(pool, 60, Report.IDLE, Report.HAS_JOB, Report.IDLE)
    assert pool.processes == [first, others[0]]
    run(pool, 1, Report.IDLE, Report.IDLE)
    assert pool.processes == [first]
    assert [each.is_running() for each in (first, *others)] == [True, False, False]


@pytest.mark.django_db
@pytest.mark.parametrize(("traces", "processes"), [(1, 1), (2, 2)])
def test_a_backlog_starts_another_process_at_once(pool, project, monkeypatch, traces, processes):
    monkeypatch.setattr(claims, "_BATCH_SPANS", 2)
    for _ in range(traces):
        store_traces(project, Script().say("Hello.").request())
    activity = worker.Activity()
    claims.backlog_found.connect(activity.fell_behind)

    activity.task_started()
    claims.claim(project.traces.all())
    run(pool, TICK_SECONDS, activity.report())

    assert len(pool.processes) == processes


@pytest.mark.parametrize(
    ("report", "seconds", "is_replaced"),
    [
        pytest.param(None, 10, False, id="a short silence"),
        pytest.param(None, 21, True, id="frozen"),
        pytest.param(Report.STUCK, 0.1, True, id="stuck"),
        pytest.param(Report.BUSY, 600, False, id="a long task"),
    ],
)
def test_a_process_that_takes_no_work_is_killed(pool, report, seconds, is_replaced):
    original = pool.processes[0].process
    run(pool, 1, Report.IDLE)
    run(pool, seconds, report, Report.IDLE)

    assert original.poll() == (-signal.SIGKILL if is_replaced else None)


def test_a_slow_start_is_not_taken_for_a_frozen_process(pool):
    original = pool.processes[0].process
    run(pool, 60)
    assert (original.poll(), len(pool.processes)) == (None, 1)


def test_a_wrong_setting_ends_the_command_with_its_error(tmp_path):
    result = Installation(tmp_path, MISSTEP_MAX_PAGE_SIZE="many").cli("worker", check=False)
    assert (result.returncode, result.stderr.count("MISSTEP_MAX_PAGE_SIZE")) == (1, 1)


@pytest.mark.django_db(transaction=True)
@pytest.mark.parametrize(("has_waiting_trace", "report"), [(1, Report.STUCK), (0, Report.IDLE)])
def test_a_process_that_idles_while_traces_wait_is_stuck(project, has_waiting_trace, report):
    if has_waiting_trace:
        store_traces(project, Script().say("Hello.").request())
        project.traces.update(due_at=timezone.now() - timedelta(minutes=1))
    activity = worker.Activity()
    assert activity.report() is Report.IDLE

    activity.last_progress -= worker.MAX_IDLE_SECONDS + 1
    assert activity.report() is report


@pytest.mark.django_db
def test_a_long_task_is_stuck_only_when_it_makes_no_more_queries():
    activity = worker.Activity()
    activity.task_started()
    activity.last_progress -= worker.MAX_SECONDS_BETWEEN_QUERIES + 1
    assert activity.report() is Report.STUCK

    with connection.execute_wrapper(activity.record_query), connection.cursor() as cursor:
        cursor.execute("SELECT 1")
    assert activity.report() is Report.BUSY
