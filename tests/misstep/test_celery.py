"""Lower layers can wake a worker by name, from any thread."""

from concurrent.futures import ThreadPoolExecutor

import celery
import pytest
from django.db import connection


@pytest.mark.django_db
def test_a_task_sent_from_a_request_thread_reaches_the_database_broker():
    with ThreadPoolExecutor() as threads:
        sent = threads.submit(lambda: celery.current_app.send_task("some.task")).result()

    with connection.cursor() as cursor:
        cursor.execute("SELECT count(*) FROM pgmq.q_celery WHERE message::text ~ %s", [sent.id])
        assert cursor.fetchone() == (1,)
