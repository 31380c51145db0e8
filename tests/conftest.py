"""Gives each test process a data directory of its own, whose PostgreSQL starts on first use."""

import atexit
import gc
import logging
import os
import shutil
import tempfile
from pathlib import Path

import pytest
from django.conf import settings
from django.contrib.contenttypes.management import create_contenttypes
from django.db import connections
from django.db.models.signals import post_migrate
from hypothesis import settings as hypothesis_settings

from misstep.postgres.private import PrivatePostgres
from misstep.storage.data_directory import DataDirectory
from misstep.storage.store import set_up_django
from tests.chromium import find_chromium
from tests.migrated import migrated

pytest_plugins = ["tests.cast", "tests.scripted_judge", "tests.server"]

SLOW_FILES = {
    "test_access_to_every_url",
    "test_api_schema",
    "test_crashes",
    "test_deployment",
    "test_every_page_at_every_width",
    "test_in_a_browser",
    "test_throughput",
    "test_upgrade",
}


def isolate_environment():
    """No setting of the developer's own may point the tests at real data."""
    for name in list(os.environ):
        is_setting = name.startswith(("MISSTEP_", "OTEL_", "CELERY_", "DATABASE_URL"))
        if is_setting and name != "MISSTEP_PG_BIN":
            del os.environ[name]
    os.environ.pop("PYTHONDONTWRITEBYTECODE", None)  # or each subprocess compiles Django anew
    os.environ["MISSTEP_HOST"] = "127.0.0.1"
    os.environ["MISSTEP_PG_FSYNC"] = "off"
    os.environ["DJANGO_ALLOW_ASYNC_UNSAFE"] = "1"  # Playwright keeps an event loop running


gc.set_threshold(50_000)  # a test process holds so many objects that each collection is slow
isolate_environment()
DATA_DIRECTORY = DataDirectory.at(Path(tempfile.mkdtemp(prefix="misstep-tests-")))
atexit.register(shutil.rmtree, DATA_DIRECTORY.path, ignore_errors=True)
set_up_django(DATA_DIRECTORY)
# An xdist worker that inherited this would load the settings before it has its own directory.
del os.environ["DJANGO_SETTINGS_MODULE"]
logging.getLogger().handlers.clear()  # pytest shows the records of a failed test itself
settings.PASSWORD_HASHERS = ["django.contrib.auth.hashers.MD5PasswordHasher"]
# After each test that commits, Django would create permissions again, which Misstep never uses.
post_migrate.disconnect(dispatch_uid="django.contrib.auth.management.create_permissions")
post_migrate.disconnect(create_contenttypes)
settings.WHITENOISE_AUTOREFRESH = True  # or every test client would index the static files anew

hypothesis_settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
hypothesis_settings.load_profile("seeded")


@pytest.hookimpl(trylast=True)
def pytest_collection_modifyitems(items):
    """One process takes each file, and all files that use the server, so that only one starts.

    The slow ones go first, so that no process ends long after the others.
    """
    with_server = {item.path for item in items if "server" in item.fixturenames}
    for item in items:
        group = "server" if item.path in with_server else str(item.path)
        item.add_marker(pytest.mark.xdist_group(group))
    items.sort(key=lambda item: (item.path not in with_server, item.path.stem not in SLOW_FILES))


@pytest.fixture(scope="session")
def django_db_setup(django_test_environment):
    """The product's own private PostgreSQL, which is also the broker."""
    migrated(DATA_DIRECTORY.path)
    with PrivatePostgres(DATA_DIRECTORY):
        yield
        connections.close_all()


@pytest.fixture(scope="session")
def datasets():
    """The folder of public agent runs, which is not part of the repository."""
    folder = (Path(__file__).parents[2] / "shared" / "datasets").resolve()
    if not folder.is_dir():
        pytest.skip("the public data sets are not in ../shared/datasets")
    return folder


@pytest.fixture(scope="session")
def browser_type_launch_args(browser_type_launch_args):
    chromium = find_chromium()
    if chromium is None:
        pytest.skip("browser tests need Chromium on the PATH")
    return {**browser_type_launch_args, "executable_path": chromium}
