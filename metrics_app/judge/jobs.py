"""The background jobs. `check_judge` is quick, and starts `judge` only if there is work for it."""

import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from datetime import timedelta

from django.db import connection

from metrics_app.judge.asking import ask_opinion, ask_question
from metrics_app.judge.attempts import Judge
from metrics_app.judge.budget import spending_today
from metrics_app.judge.choosing import PAUSE_AFTER_SERVER_FAILURE, Work, next_work
from metrics_app.judge.errors import JudgeError, OverBudgetError
from metrics_app.judge.settings import is_on, settings_of
from traces_app.jobs.requesting import request_job
from traces_app.models import Project, Run

_TURN_SECONDS = 60  # then other projects get their turn
_LOCK = "hashtextextended('judge', %s)"


def check_judge(project: Project) -> timedelta | None:
    if not settings_of(project).approved_address:
        return None
    if _allowed_work(project):
        request_job(project, "judge")
    return PAUSE_AFTER_SERVER_FAILURE  # a pause or a day may have ended by then


def judge_runs(project: Project) -> None:
    judge, deadline = Judge(), time.monotonic() + _TURN_SECONDS
    with only_asker(project) as is_only:
        while is_only and (work := _allowed_work(project)):
            if time.monotonic() > deadline:
                request_job(project, "judge")
                return
            # Each of these is recorded in a row, which keeps the same work from coming again.
            with suppress(JudgeError, OverBudgetError, Run.DoesNotExist):
                if work.question:
                    ask_question(work.run, work.question, judge)
                else:
                    ask_opinion(work.run, judge)


@contextmanager
def only_asker(project: Project, *, wait: bool = False) -> Iterator[bool]:
    """Keeps the job and the command from paying for the same runs. False if the other is asking."""
    function = "pg_advisory_lock" if wait else "pg_try_advisory_lock"
    with connection.cursor() as cursor:
        cursor.execute(f"SELECT {function}({_LOCK})", [project.pk])
        is_locked = wait or cursor.fetchone()[0]
    try:
        yield is_locked
    finally:
        if is_locked:
            with connection.cursor() as cursor:
                cursor.execute(f"SELECT pg_advisory_unlock({_LOCK})", [project.pk])


def _allowed_work(project: Project) -> Work | None:
    """It reads the settings each time, so turning the judge off stops it after the current run."""
    if not is_on(project) or spending_today(project).limit_reached:
        return None
    return next_work(project)
