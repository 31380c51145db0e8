"""The Celery task that starts background jobs. It never waits for a slow one."""

import subprocess
import sys
import time

from celery import shared_task

from misstep.system.processes import die_with_parent
from traces_app.jobs.requesting import kinds_with, wake_jobs
from traces_app.jobs.running import due_jobs, jobs_to_start, run_next_job

_TURN_SECONDS = 1  # then the analysis gets its turn
_MAX_PROCESSES = 3  # for each worker; more than one, so that a job that hangs blocks no other
_START_UP_SECONDS = 5  # a younger process may not have claimed its job yet

_started_at: dict[subprocess.Popen[bytes], float] = {}


@shared_task
def start_due_jobs() -> None:
    slow_kinds = kinds_with("own_process")
    deadline = time.monotonic() + _TURN_SECONDS
    while run_next_job(jobs_to_start().exclude(kind__in=slow_kinds)):
        if time.monotonic() > deadline:
            wake_jobs()
            break
    if _may_start_a_process() and due_jobs().filter(kind__in=slow_kinds).exists():
        command = [sys.executable, "-P", "-m", "misstep", "jobs"]
        process = subprocess.Popen(command, stdin=subprocess.DEVNULL, preexec_fn=die_with_parent)
        _started_at[process] = time.monotonic()


def running_processes() -> list[subprocess.Popen[bytes]]:
    """This worker's job processes. Those that have ended are reaped and forgotten."""
    for process in list(_started_at):
        if process.poll() is not None:
            del _started_at[process]
    return list(_started_at)


def _may_start_a_process() -> bool:
    ages = [time.monotonic() - _started_at[process] for process in running_processes()]
    return len(ages) < _MAX_PROCESSES and all(age > _START_UP_SECONDS for age in ages)
