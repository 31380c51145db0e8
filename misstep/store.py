"""Opens what Misstep has stored: the data directory, its database, and Django on top."""

import os
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext

import django
from django.conf import settings

from misstep.data_directory import DataDirectory
from misstep.postgres.private import PrivatePostgres


def set_up_django(directory: DataDirectory) -> None:
    directory.prepare()
    os.environ["MISSTEP_DATA_DIR"] = str(directory.path)
    os.environ["DJANGO_SETTINGS_MODULE"] = "misstep.settings"
    django.setup()
    if directory.path != settings.DATA_DIR:
        raise RuntimeError(f"This process already uses {settings.DATA_DIR}.")


@contextmanager
def running_database(directory: DataDirectory) -> Iterator[PrivatePostgres | None]:
    """Set Django up, and keep the private PostgreSQL running unless DATABASE_URL replaces it."""
    set_up_django(directory)
    with PrivatePostgres(directory) if settings.PRIVATE_DATABASE else nullcontext() as postgres:
        yield postgres
