"""The Celery side of imports."""

from celery import shared_task

from ingest.importers.waiting import settle_left_overs


@shared_task
def settle_waiting_entries() -> None:
    settle_left_overs()
