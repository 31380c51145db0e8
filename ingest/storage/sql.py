"""Raw statements for the hot path, whose arrays and blobs travel in binary."""

from collections.abc import Mapping
from typing import Any

import psycopg
from django.db import connection


def run(statement: str, values: Mapping[str, Any]) -> list[Any]:
    """Django's own cursor would spell every blob out in hex, for the server to parse again."""
    connection.close_if_health_check_failed()
    connection.ensure_connection()
    with connection.wrap_database_errors, psycopg.Cursor(connection.connection) as cursor:
        cursor.execute(statement.encode(), values, binary=True)
        return cursor.fetchall() if cursor.rownumber is not None else []
