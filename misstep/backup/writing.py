"""Copies every table from one snapshot, without blocking any writer."""

import io
import zipfile
from datetime import UTC, datetime
from importlib.metadata import version
from pathlib import Path

import msgspec
from django.db import connection, transaction
from django.db.migrations.loader import MigrationLoader
from psycopg import sql

from misstep.backup.archive import (
    BLOCK_BYTES,
    FORMAT,
    MANIFEST,
    Manifest,
    Table,
    is_backup,
    open_table,
)
from misstep.errors import SetupError
from misstep.system.files import replacing

# Sign-ins and failed attempts belong to the installation, not to its data. Rollups are refilled.
APPS_LEFT_OUT = {"sessions", "axes", "metrics_app"}


def write_backup(path: Path) -> Manifest:
    if path.exists() and not (path.is_file() and (is_backup(path) or not path.stat().st_size)):
        raise SetupError(f"{path} exists and is not a backup. Name a new file.")
    try:
        with replacing(path, private=True) as file, zipfile.ZipFile(file, "w") as archive:
            manifest = _copy_snapshot(archive)
            archive.writestr(MANIFEST, msgspec.json.encode(manifest))
    except OSError as error:
        raise SetupError(f"Cannot write {path}: {error.strerror}.") from error
    return manifest


def applied_tables(loader: MigrationLoader) -> list[Table]:
    """The tables as they are in the database. Before an upgrade, they differ from the models."""
    state = loader.project_state(list(loader.applied_migrations))
    return [
        Table(
            model._meta.db_table,
            [field.column for field in model._meta.concrete_fields if not field.generated],
        )
        for model in state.apps.get_models(include_auto_created=True)
        if model._meta.managed
        and not model._meta.proxy
        and model._meta.app_label not in APPS_LEFT_OUT
    ]


def copy_statement(table: Table, direction: str) -> sql.Composed:
    columns = sql.SQL(", ").join(map(sql.Identifier, table.columns))
    return sql.SQL(f"COPY {{}} ({{}}) {direction} (HEADER)").format(
        sql.Identifier(table.name), columns
    )


def _copy_snapshot(archive: zipfile.ZipFile) -> Manifest:
    with transaction.atomic(), connection.cursor() as cursor:
        cursor.execute("SET TRANSACTION ISOLATION LEVEL REPEATABLE READ, READ ONLY")
        cursor.execute("SET LOCAL DateStyle = ISO; SET LOCAL statement_timeout = 0")
        loader = MigrationLoader(connection)
        tables = applied_tables(loader)
        for table in tables:
            with (
                open_table(archive, table, write=True) as text,
                io.BufferedWriter(text, BLOCK_BYTES) as buffered,  # type: ignore[arg-type]
                connection.wrap_database_errors,
                cursor.copy(copy_statement(table, "TO STDOUT")) as rows,
            ):
                buffered.writelines(rows)
            table.rows = cursor.rowcount
    made_at = datetime.now(UTC).isoformat(timespec="seconds")
    return Manifest(FORMAT, version("misstep"), made_at, sorted(loader.applied_migrations), tables)
