"""The Celery side of the analysis. A lost or doubled message harms nothing."""

import time

from celery import shared_task

from metrics_app.analysis import analyse_next_batch
from metrics_app.analysis.claims import any_waiting_for, enough_for_a_batch
from traces_app.database.pending import queue_outdated, wake_analysis

_TURN_SECONDS = 10  # then the worker's other tasks get their turn


@shared_task
def analyse_pending() -> None:
    queue_outdated()
    deadline = time.monotonic() + _TURN_SECONDS
    while _batch_leaves_a_backlog():
        if time.monotonic() > deadline:
            wake_analysis()
            return


def _batch_leaves_a_backlog() -> bool:
    """What arrives meanwhile brings its own message. Small batches cost more per span."""
    began = time.monotonic()
    if not analyse_next_batch():
        return False
    return enough_for_a_batch() or any_waiting_for(time.monotonic() - began)
