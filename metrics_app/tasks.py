"""The Celery side of the analysis. A lost or doubled message harms nothing."""

import time

from celery import shared_task

from metrics_app.analysis import analyse_next_batch
from traces_app.pending import queue_outdated, wake_analysis

_TURN_SECONDS = 10  # then the worker's other tasks get their turn


@shared_task
def analyse_pending() -> None:
    queue_outdated()
    deadline = time.monotonic() + _TURN_SECONDS
    while analyse_next_batch():
        if time.monotonic() > deadline:
            wake_analysis()
            return
