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
from django.db import connections
from hypothesis import settings as hypothesis_settings

from misstep.postgres.private import PrivatePostgres
from misstep.storage.data_directory import DataDirectory
from misstep.storage.schema import bring_up_to_date
from misstep.storage.store import set_up_django
from tests.chromium import find_chromium

pytest_plugins = ["tests.cast", "tests.scripted_judge", "tests.server"]

SLOW_FILES = {
    "test_access_to_every_url",
    "test_api_schema",
    "test_backup",
    "test_crashes",
    "test_deployment",
    "test_docs",
    "test_every_page_at_every_width",
    "test_in_a_browser",
    "test_main_job",
    "test_serve",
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
settings.WHITENOISE_AUTOREFRESH = True  # or every test client would index the static files anew

hypothesis_settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
hypothesis_settings.load_profile("seeded")


@pytest.hookimpl(trylast=True)
def pytest_collection_modifyitems(items):
    """Start with the slow files, so that no test process ends long after the others."""
    items.sort(key=lambda item: item.path.stem not in SLOW_FILES)


@pytest.fixture(scope="session")
def django_db_setup(django_test_environment, django_db_blocker):
    """The product's own private PostgreSQL, which is also the broker."""
    with PrivatePostgres(DATA_DIRECTORY):
        with django_db_blocker.unblock():
            bring_up_to_date()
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
