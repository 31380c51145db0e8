"""The Celery worker, and beat, which wakes it on a schedule."""

import os

from celery.beat import Service

from misstep.celery import app


def run_worker(processes: int | None) -> None:
    """One process waits for work; more are forked while there is some, and then let go."""
    most = processes or min(max(os.cpu_count() or 1, 2), 4)
    options = ["--without-gossip", "--without-mingle", "--without-heartbeat"]
    app.start(["--quiet", "worker", f"--autoscale={most},1", *options])


def run_beat() -> None:
    Service(app, scheduler_cls=app.conf.beat_scheduler).start()
