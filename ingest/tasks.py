"""Housekeeping that beat schedules. Each task works a short while, so analysis never waits long."""

from celery import shared_task

from ingest.storage.merging import merge_quiet_traces

_TURN_SECONDS = 1


@shared_task
def merge_blobs() -> None:
    if merge_quiet_traces(_TURN_SECONDS):
        merge_blobs.apply_async(expires=60)
