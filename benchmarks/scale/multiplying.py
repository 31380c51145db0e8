"""Makes a large project out of a small one by copying its rows, many times faster than importing.

Each copy gets its own ids, task ids and part of the week. The spans in its blobs keep the
original ones, so the result is fit for timing pages, but must not be analysed again.
"""

from collections.abc import Collection
from typing import Any

import psycopg

Database = psycopg.Connection[Any]

_TRACE = "trace_id + %(shift)s"
_RUN = "run_id + %(shift)s"
_NEW_TRACE_ID = "md5(trace_id || %(copy)s)"
_LATER = "occurred_at + interval '7 days' * %(copy)s / %(copies)s"
# For each table, the column that names its trace, and the columns that differ in a copy.
_TABLES: dict[str, tuple[str, dict[str, str]]] = {
    "trace": (
        "id",
        {
            "id": "id + %(shift)s",
            "run_id": _RUN,
            "trace_id": _NEW_TRACE_ID,
            "conversation": "conversation || %(copy)s",
        },
    ),
    "run": (
        "first_trace_id",
        {
            "first_trace_id": "first_trace_id + %(shift)s",
            "trace_id": _NEW_TRACE_ID,
            "occurred_at": _LATER,
            "task_id": "task_type || '-' || abs(hashtext(trace_id || %(copy)s) %% 2000)",
        },
    ),
    "rundetail": ("run_id", {"run_id": _RUN, "trace_ids": "ARRAY[md5(trace_ids[1] || %(copy)s)]"}),
    "step": ("run_id", {"run_id": _RUN}),
    "finding": ("run_id", {"run_id": _RUN}),
    "symptom": ("run_id", {"run_id": _RUN}),
    "issuerun": ("run_id", {"run_id": _RUN, "occurred_at": _LATER}),
    "review": ("trace_id", {"trace_id": _TRACE}),
    "blob": ("trace_id", {"trace_id": _TRACE}),
    "spankey": ("trace_id", {"trace_id": _TRACE}),
}
_COLUMNS = """
    SELECT column_name FROM information_schema.columns
    WHERE table_name = %s AND is_generated = 'NEVER'
        AND (is_identity = 'NO' OR column_name = ANY(%s))
"""
_SQUEEZE = """
    UPDATE traces_app_{} SET occurred_at = %(start)s + (occurred_at - %(start)s) / %(copies)s
"""
_DATE_ISSUES = """
    UPDATE traces_app_issue AS issue SET (first_seen, last_seen) = (
        SELECT coalesce(min(occurred_at), first_seen), coalesce(max(occurred_at), last_seen)
        FROM traces_app_issuerun WHERE issue_id = issue.id
    )
"""


def multiply(database: Database, copies: int, leave_out: Collection[str] = ()) -> None:
    """Leaves `copies` times as many runs, within the same week. Nothing may be pending."""
    ((last, start),) = database.execute(
        "SELECT (SELECT max(id) FROM traces_app_trace), min(occurred_at) FROM traces_app_run"
    )
    values = {"last": last, "start": start, "copies": copies}
    statements = [_copying(database, table) for table in _TABLES if table not in leave_out]
    for table in ("run", "issuerun"):
        database.execute(_SQUEEZE.format(table), values)
    for copy in range(1, copies):
        with database.transaction():
            for statement in statements:
                database.execute(statement, values | {"copy": copy, "shift": copy * last})
    database.execute(_DATE_ISSUES)
    database.execute(
        "SELECT setval(pg_get_serial_sequence('traces_app_trace', 'id'), %s)", [copies * last]
    )


def _copying(database: Database, table: str) -> str:
    key, changed = _TABLES[table]
    found = database.execute(_COLUMNS, [f"traces_app_{table}", list(changed)])
    columns = {f'"{name}"': changed.get(name, f'"{name}"') for (name,) in found}
    return (
        f"INSERT INTO traces_app_{table} ({', '.join(columns)}) "
        f"SELECT {', '.join(columns.values())} FROM traces_app_{table} "
        f"WHERE {key} <= %(last)s ORDER BY {key}"
    )
