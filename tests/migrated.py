"""A new database is migrated once for all test processes, and copied from then on."""

import atexit
import os
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

from misstep.storage.data_directory import DataDirectory
from misstep.system.locks import wait_for_lock

_SHARED = "TESTS_SHARED_FOLDER"
if _SHARED not in os.environ:  # the processes of xdist inherit it
    os.environ[_SHARED] = tempfile.mkdtemp(prefix="misstep-tests-")
    atexit.register(shutil.rmtree, os.environ[_SHARED], ignore_errors=True)


def migrated(data_dir):
    """Give this data directory an empty database that is up to date, and return it."""
    shared = Path(os.environ[_SHARED])
    original, copy = DataDirectory.at(shared / "migrated"), DataDirectory.at(data_dir)
    with wait_for_lock(shared / "lock"):
        if not original.path.exists():
            command = [sys.executable, "-m", "misstep", "migrate", "--data-dir", original.path]
            subprocess.run([*command, "--quiet"], check=True)
    copy.prepare()
    subprocess.run(["cp", "-Rp", original.cluster, copy.cluster], check=True)  # with its owner
    return data_dir
