"""The Celery side of imports and accounts."""

from celery import shared_task
from django.core.management import call_command

from ingest.importers.waiting import settle_left_overs


@shared_task
def settle_waiting_entries() -> None:
    settle_left_overs()


@shared_task
def purge_expired_sessions() -> None:
    call_command("clearsessions")
