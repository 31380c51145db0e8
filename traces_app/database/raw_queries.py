"""Runs queries that the ORM cannot write, and puts querysets inside them."""

from collections.abc import Sequence
from typing import Any

from django.db import connection, transaction
from django.db.models import QuerySet

Statement = tuple[str, tuple[Any, ...]]  # SQL and its parameters


def sql_of(rows: QuerySet[Any]) -> Statement:
    """Its SQL and parameters, even where Django can tell that there are no rows."""
    return rows.query.get_compiler(rows.db, elide_empty=False).as_sql()


def fetch(sql: str, values: Sequence[Any] = (), *, joins_runs: bool = False) -> list[Any]:
    """Its rows, if any. Pass `joins_runs` if it joins runs to other runs, or to their tasks.

    Until autovacuum has seen an import, PostgreSQL takes the project for empty and joins with
    nested loops, in quadratic time. Forbidding those cuts such a query from 2–8 s of CPU to 0.1 s
    on 2,000 fresh runs. With current statistics it makes no difference.
    """
    with connection.cursor() as cursor:
        if not joins_runs:
            return _rows(cursor.execute(sql, values))
        with transaction.atomic():
            # The planner prices a forbidden join so high that it would turn on JIT compilation.
            cursor.execute("SET LOCAL enable_nestloop = off; SET LOCAL jit = off")
            rows = _rows(cursor.execute(sql, values))
            cursor.execute("SET LOCAL enable_nestloop = DEFAULT")  # for a caller's transaction
            return rows


def _rows(cursor: Any) -> list[Any]:
    return [] if cursor.description is None else cursor.fetchall()
