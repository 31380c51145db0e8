"""The Celery worker, and beat, which wakes it on a schedule."""

import os
import warnings
from pathlib import Path

from celery import signals
from celery.beat import Service
from celery.exceptions import SecurityWarning
from celery.worker.consumer import Consumer
from django.conf import settings

from misstep.celery import app


def run_worker(processes: int | None) -> None:
    """One process waits for work; more are forked while there is some, and then let go."""
    most = processes or min(max(os.cpu_count() or 1, 2), 4)
    # Celery's warning about root concerns pickled messages, and these are JSON.
    warnings.filterwarnings("ignore", category=SecurityWarning)
    options = ["--without-gossip", "--without-mingle", "--without-heartbeat"]
    app.start(["--quiet", "worker", f"--autoscale={most},1", *options])


def run_beat() -> None:
    Service(app, scheduler_cls=app.conf.beat_scheduler).start()


@signals.worker_ready.connect
def _keep_showing_life(sender: Consumer, **_: object) -> None:
    if settings.HEARTBEAT_FILE:
        _show_life()
        sender.timer.call_repeatedly(10, _show_life)


@signals.after_task_publish.connect
def _show_life(**_: object) -> None:
    """Neither process has a port, so a health check looks at the age of a file."""
    if settings.HEARTBEAT_FILE:
        Path(settings.HEARTBEAT_FILE).touch()
