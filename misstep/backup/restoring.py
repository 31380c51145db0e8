"""Loads a backup into an empty database, under the schema that it was made with."""

import shutil
import zipfile
from pathlib import Path

from django.core.management.color import no_style
from django.db import DataError, IntegrityError, ProgrammingError, connection, transaction
from django.db.migrations.executor import MigrationExecutor
from django.db.migrations.loader import MigrationLoader

from misstep.backup.archive import BLOCK_BYTES, DAMAGE, Manifest, Table, open_table
from misstep.backup.writing import copy_statement
from misstep.errors import SetupError
from misstep.storage.schema import (
    bring_up_to_date,
    changing_schema,
    has_rows,
    refuse_unusable_database,
)


def restore_backup(path: Path, manifest: Manifest) -> None:
    """All rows load in one transaction, so a restore that fails can simply be run again."""
    _require_known_migrations(path, manifest)
    with changing_schema():
        refuse_unusable_database()
        _require_empty()
        _create_schema(manifest.migrations)
        try:
            _load(path, manifest.tables)
        except (*DAMAGE, DataError, IntegrityError, ProgrammingError) as error:
            reason = str(error).partition("\n")[0]
            raise SetupError(f"{path} does not load, and nothing was kept: {reason}") from error
        bring_up_to_date(back_up=False)


def _require_known_migrations(path: Path, manifest: Manifest) -> None:
    if set(manifest.migrations) - set(MigrationLoader(None).disk_migrations):
        raise SetupError(
            f"{path} was made by Misstep {manifest.release}, whose tables this release does not "
            "know. Upgrade Misstep to restore it."
        )


def _require_empty() -> None:
    if has_rows("traces_app_project") or has_rows("auth_user"):
        raise SetupError(
            "This database already holds projects or accounts, and a restore replaces "
            "nothing. Give it an empty --data-dir, or an empty database in DATABASE_URL."
        )


def _create_schema(migrations: list[tuple[str, str]]) -> None:
    """Create the backup's tables. `misstep migrate` may have made newer ones, which are empty."""
    if set(MigrationLoader(connection).applied_migrations) - set(migrations):
        tables = ["django_migrations", *connection.introspection.django_table_names()]
        with connection.cursor() as cursor:
            cursor.execute(f"DROP TABLE IF EXISTS {_quoted(tables)}")
    executor = MigrationExecutor(connection)
    graph = executor.loader.graph
    # Only each app's last migration is a target. To Django, an earlier one means a rollback.
    latest = [
        key
        for key in migrations
        if not any(
            child.key in migrations and child.key[0] == key[0]
            for child in graph.node_map[key].children
        )
    ]
    executor.migrate(latest)


def _load(path: Path, tables: list[Table]) -> None:
    names = [table.name for table in tables]
    with zipfile.ZipFile(path) as archive, connection.cursor() as cursor:
        with transaction.atomic():
            cursor.execute("SET LOCAL statement_timeout = 0")
            if names:
                cursor.execute(f"TRUNCATE {_quoted(names)} CASCADE")
            for table in tables:
                _load_table(archive, table)
            _reset_sequences()
        cursor.execute("ANALYZE")


def _load_table(archive: zipfile.ZipFile, table: Table) -> None:
    with connection.cursor() as cursor:
        with (
            open_table(archive, table, write=False) as text,
            connection.wrap_database_errors,
            cursor.copy(copy_statement(table, "FROM STDIN")) as rows,
        ):
            shutil.copyfileobj(text, rows, BLOCK_BYTES)
        if cursor.rowcount != table.rows:
            raise DataError(f"{table.name} has {cursor.rowcount} of {table.rows} rows")


def _reset_sequences() -> None:
    loader = MigrationLoader(connection)
    models = loader.project_state(list(loader.applied_migrations)).apps.get_models(
        include_auto_created=True
    )
    with connection.cursor() as cursor:
        for statement in connection.ops.sequence_reset_sql(no_style(), models):
            cursor.execute(statement)


def _quoted(tables: list[str]) -> str:
    return ", ".join('"{}"'.format(table.replace('"', '""')) for table in tables)
