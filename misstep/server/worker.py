"""One worker process, and beat, which sends the scheduled tasks."""

import os
import signal
import threading
import time
import warnings
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any

from celery import bootsteps, signals
from celery.apps.worker import Worker
from celery.beat import Service
from celery.exceptions import CPendingDeprecationWarning, SecurityWarning
from celery.worker.consumer import Tasks
from django.conf import settings
from django.db import Error, close_old_connections, connection

from ingest.prices import load_price_table
from metrics_app.analysis.claims import any_waiting_for, backlog_found
from metrics_app.tasks import analyse_pending
from misstep.celery import app
from misstep.operations.tasks import running_processes
from misstep.server.worker_pool import NICENESS, REPORT_SECONDS, Report
from misstep.system.processes import lower_priority

MAX_IDLE_SECONDS = 20  # while traces wait; beat sends a task every five
MAX_SECONDS_BETWEEN_QUERIES = 300  # within a task


class Activity:
    """What this process is doing. The main thread records it, and another thread reports it."""

    def __init__(self) -> None:
        self.is_connected = False  # to the broker
        self.is_busy = self.is_behind = self.has_job = False
        self.last_progress = time.monotonic()
        self.has_news = threading.Event()  # the next report should not wait for its turn

    def task_started(self, **_: object) -> None:
        self.last_progress, self.is_busy = time.monotonic(), True

    def task_ended(self, **_: object) -> None:
        self.has_job = bool(running_processes())
        self.last_progress, self.is_busy, self.is_behind = time.monotonic(), False, False

    def fell_behind(self, **_: object) -> None:
        self.is_behind = True
        self.has_news.set()

    def record_query(self, execute: Callable[..., Any], *query: Any) -> Any:
        self.last_progress = time.monotonic()
        return execute(*query)

    def report(self) -> Report:
        seconds = time.monotonic() - self.last_progress
        if self.is_busy:
            if seconds > MAX_SECONDS_BETWEEN_QUERIES:
                return Report.STUCK
            return Report.BEHIND if self.is_behind else Report.BUSY
        if seconds > MAX_IDLE_SECONDS:
            if _traces_are_waiting() and not self.is_busy:
                return Report.STUCK
            self.last_progress = time.monotonic()
        return Report.HAS_JOB if self.has_job else Report.IDLE


_activity = Activity()


def preload() -> None:
    """Load in the supervisor what each process forked from it would otherwise load for itself."""
    app.loader.import_default_modules()
    app.finalize()
    app.connection_for_read().get_transport_cls()  # which imports it, and connects to nothing
    load_price_table()


def run_worker(report_to: int, with_beat: bool) -> int:
    """Run tasks one at a time, and write reports to the supervisor's pipe."""
    lower_priority(NICENESS)
    _activity.last_progress = time.monotonic()  # the supervisor may have loaded this long ago
    os.dup2(os.open(os.devnull, os.O_WRONLY), 1)  # Celery prints a line whenever a process stops
    # Celery's warning about running as root concerns pickled messages, and ours are JSON.
    warnings.filterwarnings("ignore", category=SecurityWarning)
    signals.task_prerun.connect(_replace_broken_connection)
    signals.task_prerun.connect(_activity.task_started)
    signals.task_postrun.connect(_activity.task_ended)
    backlog_found.connect(_activity.fell_behind)
    if with_beat:
        signals.worker_ready.connect(_start_beat_thread)
    signals.worker_ready.connect(_on_ready)
    app.steps["consumer"].add(TrackConnection)
    # Celery's command line is not used, because its imports cost each process 9 MB.
    worker = Worker(
        app,
        pool="solo",
        concurrency=1,
        quiet=True,
        without_gossip=True,
        without_mingle=True,
        without_heartbeat=True,
    )
    threading.Thread(target=_keep_reporting, args=[report_to], daemon=True).start()
    with connection.execute_wrapper(_activity.record_query):
        worker.start()
    return worker.exitcode or 0


def run_beat() -> None:
    signals.after_task_publish.connect(_touch_heartbeat_file)
    Service(app, scheduler_cls=app.conf.beat_scheduler).start()


class TrackConnection(bootsteps.StartStopStep):
    """Celery starts and stops this step as it gains and loses its broker."""

    requires = (Tasks,)

    def start(self, parent: object) -> None:
        _activity.is_connected = True

    def stop(self, parent: object) -> None:
        _activity.is_connected = False


def _keep_reporting(pipe: int) -> None:
    while True:
        try:
            os.write(pipe, bytes([_activity.report()]))
        except BrokenPipeError:  # the supervisor has died
            os._exit(1)
        if _activity.is_connected:
            _touch_heartbeat_file()
        _activity.has_news.wait(REPORT_SECONDS)
        _activity.has_news.clear()


def _traces_are_waiting() -> bool:
    try:
        return any_waiting_for(MAX_IDLE_SECONDS)
    except Error:
        return False
    finally:
        connection.close()


def _replace_broken_connection(**_: object) -> None:
    close_old_connections()  # as Django does before each request


def _on_ready(**_: object) -> None:
    # Celery turns these warnings on as it starts, and would repeat one at every lost connection.
    warnings.filterwarnings("ignore", category=CPendingDeprecationWarning)
    # A process is often started because work is waiting. A message would cost it a connection.
    analyse_pending.apply()


def _start_beat_thread(**_: object) -> None:
    """Celery's own --beat forks a process, which takes much more memory than a thread."""

    def beat_or_end_the_worker() -> None:
        try:
            run_beat()
        finally:
            os.kill(os.getpid(), signal.SIGTERM)  # the supervisor then starts both again

    threading.Thread(target=beat_or_end_the_worker, daemon=True).start()


def _touch_heartbeat_file(**_: object) -> None:
    """Workers and beat have no port, so their health checks look at the age of a file."""
    if settings.HEARTBEAT_FILE:
        with suppress(OSError):  # the health check then fails, and the work goes on
            Path(settings.HEARTBEAT_FILE).touch()
