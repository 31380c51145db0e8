"""The locks under which a conversation's runs, a project's samples and its issues change."""

from collections.abc import Collection

from django.db import connection

from traces_app.models import Project

_LOCK_IN_ORDER = """
    SELECT pg_advisory_xact_lock(lock) FROM (
        SELECT DISTINCT hashtextextended(name, %s) AS lock
        FROM unnest(%s::text[]) AS name ORDER BY lock
    ) AS in_order
"""


def lock_conversations(project: Project, names: Collection[str]) -> None:
    """Held until the transaction ends. A trace with no conversation is locked by its trace id."""
    with connection.cursor() as cursor:
        cursor.execute(_LOCK_IN_ORDER, [project.pk, list(names)])


def lock_draws(project: Project) -> None:
    """Held until the transaction ends, so that a project draws one sample at a time."""
    lock_conversations(project, [""])  # no conversation has this name


def lock_issues(project: Project) -> None:
    """Held until the transaction ends, by whatever changes the project's issues. Take it first."""
    with connection.cursor() as cursor:
        # Locks with two keys are apart from those with one.
        cursor.execute("SELECT pg_advisory_xact_lock(hashtext('issues'), %s)", [project.pk])


def lock_rollups(project: Project) -> None:
    """Held until the transaction ends, by whatever writes the project's rollups."""
    with connection.cursor() as cursor:
        cursor.execute("SELECT pg_advisory_xact_lock(hashtext('rollups'), %s)", [project.pk])
