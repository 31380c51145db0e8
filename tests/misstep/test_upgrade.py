"""A data directory and a backup that the first release made open whole."""

import subprocess
import sys

import psycopg
import pytest

from misstep.backup.archive import verify
from misstep.backup.restoring import restore_backup
from misstep.postgres.private import connection_string
from misstep.storage.data_directory import DataDirectory
from tests.server import Installation, Server, wait_for
from tests.team import ROOT
from tests.thorough import only_if_thorough
from traces_app.models import Review, Run, Trace

FIRST_RELEASE = "88bbfac"
NOTE = "It went on after the timeout."
# Runs under the first release's code. It leaves one trace pending, and every task queued.
FILL = f"""
import sys
from pathlib import Path
from misstep.cli import open_store

with open_store(None):
    from ingest.storage import store_traces
    from misstep.backup.writing import write_backup
    from misstep.celery import app
    from tests.cast import record
    from tests.load import varied_run
    from traces_app.keys import create_key
    from traces_app.models import Project
    from traces_app.reviews import save_review

    project = Project.objects.create(name="old")
    failed = record(project, *map(varied_run, range(5)))
    save_review(failed.first_trace, "ann", note={NOTE!r})
    store_traces(project, varied_run(5).request())
    for entry in app.conf.beat_schedule.values():
        app.send_task(entry["task"])
    print(create_key(project))
    write_backup(Path(sys.argv[1]))
"""


@pytest.fixture(scope="module")
def old(tmp_path_factory):
    source = subprocess.run(["git", "-C", ROOT, "archive", FIRST_RELEASE], capture_output=True)
    if source.returncode:
        pytest.skip(f"the git history with commit {FIRST_RELEASE} is absent")
    folder = tmp_path_factory.mktemp("first-release")
    subprocess.run(["tar", "-x", "-C", folder], input=source.stdout, check=True)
    old = Installation(folder / "data")
    old.backup = folder / "old.misstep"
    command = [sys.executable, "-c", FILL, old.backup]
    filled = subprocess.run(command, cwd=folder, env=old.environment, capture_output=True)
    assert filled.returncode == 0, filled.stderr.decode()
    old.keys["old"] = filled.stdout.decode().strip()
    return old


def test_its_data_directory_opens_and_its_queued_messages_are_worked_off(old):
    server = Server(old.data_dir)
    server.keys = old.keys
    address = connection_string(DataDirectory.at(old.data_dir))

    with server, psycopg.connect(address, autocommit=True) as database:
        status = server.wait_until_analysed("old")
        (reviewed,) = server.api("old").get("runs?reviewed=true").json()["results"]
        assert NOTE in server.api("old").get(f"runs/{reviewed['trace_id']}").text
        queued = "TABLE pgmq.q_celery UNION ALL TABLE pgmq.q_misstep_celery"
        wait_for(lambda: not database.execute(queued).rowcount)

    assert (status["runs"], status["spans"], status["failed_analyses"]) == (6, 42, 0)
    assert "error:" not in server.log.read_text()
    assert len(list((old.data_dir / "backups").iterdir())) == 1


@pytest.mark.django_db(transaction=True)
@only_if_thorough
def test_its_backup_restores_with_the_pending_trace(old):
    restore_backup(old.backup, verify(old.backup))

    assert (Trace.objects.count(), Run.objects.count()) == (6, 5)
    assert Trace.objects.get(run=None).due_at is not None
    assert Review.objects.get().note == NOTE
