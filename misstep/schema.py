"""Brings a database up to this release: Django's tables and, if it is the broker, the queue."""

from collections.abc import Iterator
from contextlib import contextmanager

from django.conf import settings
from django.core.management import call_command
from django.db import connection
from django.db.migrations.executor import MigrationExecutor

SCHEMA_LOCK = 0x6D69737374657001


def bring_up_to_date() -> None:
    with _one_process_at_a_time():
        if pending_migrations():
            call_command("migrate", verbosity=0, interactive=False, skip_checks=True)
        if settings.DATABASE_IS_BROKER:
            _install_queue()


def pending_migrations() -> list[str]:
    executor = MigrationExecutor(connection)
    plan = executor.migration_plan(executor.loader.graph.leaf_nodes())
    return [str(migration) for migration, _backwards in plan]


def _install_queue() -> None:
    """pgmq has no upgrade script. Messages only wake workers, so an old queue is simply dropped."""
    from pgmq.install import get_embedded_install_sql, get_embedded_sql_version

    wanted = f"pgmq {get_embedded_sql_version()}"
    with connection.cursor() as cursor:
        cursor.execute("SELECT obj_description(to_regnamespace('pgmq'), 'pg_namespace')")
        if cursor.fetchone() != (wanted,):
            cursor.execute(
                f"DROP SCHEMA IF EXISTS pgmq CASCADE; {get_embedded_install_sql()};"
                f"COMMENT ON SCHEMA pgmq IS '{wanted}'"
            )


@contextmanager
def _one_process_at_a_time() -> Iterator[None]:
    with connection.cursor() as cursor:
        cursor.execute("SELECT pg_advisory_lock(%s)", [SCHEMA_LOCK])
        try:
            yield
        finally:
            cursor.execute("SELECT pg_advisory_unlock(%s)", [SCHEMA_LOCK])
