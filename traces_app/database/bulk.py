"""Helpers for working on many rows at once."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any, TypeVar

from django.contrib.postgres.fields import ArrayField
from django.db import connection, models

Row = dict[str, Any]
Item = TypeVar("Item")


def batches_by_size(
    items: Iterable[Item], size_of: Callable[[Item], int], limit: int
) -> Iterator[list[Item]]:
    """Splits in order into lists whose sizes add up to at most `limit`. A larger item is alone."""
    batch: list[Item] = []
    total = 0
    for item in items:
        if batch and total + size_of(item) > limit:
            yield batch
            batch, total = [], 0
        batch.append(item)
        total += size_of(item)
    if batch:
        yield batch


def copy_rows(model: type[models.Model], rows: Sequence[Row]) -> None:
    """Insert rows with COPY, which is much faster than `bulk_create`. All have the same columns."""
    if not rows:
        return
    columns = ", ".join(map(connection.ops.quote_name, rows[0]))
    statement = f"COPY {model._meta.db_table} ({columns}) FROM STDIN"
    fields = map(model._meta.get_field, rows[0])
    arrays = [place for place, field in enumerate(fields) if isinstance(field, ArrayField)]
    with (
        connection.cursor() as cursor,
        connection.wrap_database_errors,
        cursor.copy(statement) as copy,
    ):
        for row in rows:
            values = list(row.values())
            for place in arrays:
                values[place] = _array_literal(values[place])
            copy.write_row(values)


def _array_literal(items: list[str] | list[int] | None) -> str | None:
    """psycopg takes longer over one list than over all the other values of a row."""
    if not items:
        return None if items is None else "{}"
    escaped = [str(item).replace("\\", r"\\").replace('"', r"\"") for item in items]
    return '{"' + '","'.join(escaped) + '"}'
