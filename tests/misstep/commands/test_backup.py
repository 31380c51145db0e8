"""A backup made while the server runs restores to the same data, here or in another PostgreSQL."""

import json
import zipfile

import psycopg
import pytest

from misstep.backup.archive import MANIFEST, verify
from misstep.backup.restoring import restore_backup
from misstep.errors import SetupError
from misstep.postgres.private import connection_string
from misstep.storage.data_directory import DataDirectory
from tests.commands import misstep
from tests.load import Load, send, varied_run
from tests.server import Installation, Server
from tests.team import ExternalPostgres
from tests.thorough import only_if_thorough
from traces_app.models import Project

PROJECT = "backed-up"


def as_the_api_shows_it(installation):
    api = installation.api(PROJECT)
    runs = api.get("runs").raise_for_status().json()["results"]
    routes = ["status", "metrics?by=task_type", *(f"runs/{run['trace_id']}" for run in runs)]
    return runs, [api.get(route).raise_for_status().json() for route in routes]


def project_row(address):
    with psycopg.connect(address) as database:
        query = "SELECT * FROM traces_app_project WHERE name = %s"
        return database.execute(query, [PROJECT]).fetchone()


@pytest.fixture(scope="session")
def backup(server, tmp_path_factory):
    """Of a project with runs, a review and settings, made while another takes spans."""
    scripts = [varied_run(number) for number in range(12)]
    scripts[1].say("Tabs\t, line\nbreaks, \\N, a NUL \0 and 日本語 all survive.")
    server.key(PROJECT)
    with psycopg.connect(connection_string(DataDirectory.at(server.data_dir))) as database:
        change = "UPDATE traces_app_project SET retention_days = 900 WHERE name = %s"
        database.execute(change, [PROJECT])
    send(server, PROJECT, scripts)
    review = {"origin_step": 2, "cause": "ignored_error", "note": "It went on\nregardless."}
    server.api(PROJECT).post(f"runs/{scripts[0].trace_id}/reviews", json=review).raise_for_status()
    server.wait_until_analysed(PROJECT)

    path = tmp_path_factory.mktemp("backups") / "all of it.misstep"
    with Load(server, "busy-during-backup", senders=1):
        server.cli("backup", path)
    return path


def test_restored_into_an_empty_directory_it_is_identical_and_usable(server, backup, tmp_path):
    restored = Server(tmp_path / "data")
    restored.cli("restore", backup)
    restored.keys = server.keys

    with restored:
        assert as_the_api_shows_it(restored) == as_the_api_shows_it(server)
        there, here = (DataDirectory.at(each.data_dir) for each in (server, restored))
        assert project_row(connection_string(here)) == project_row(connection_string(there))

        assert send(restored, PROJECT, [varied_run(12)])["runs"] == 13
        assert restored.wait_until_analysed("busy-during-backup")["failed_analyses"] == 0
        assert "is running" in restored.cli("restore", backup, check=False).stderr


@only_if_thorough
def test_from_the_private_database_into_an_external_one(server, backup, tmp_path):
    with ExternalPostgres(tmp_path / "postgres") as postgres:
        team = Installation(tmp_path / "data", DATABASE_URL=postgres.url)
        team.cli("restore", backup)
        team.cli("backup", tmp_path / "again")
        second_time = team.cli("restore", backup, check=False)
        report = team.cli("report", "--project", PROJECT, "--by", "task_type", "--json")

        private = connection_string(DataDirectory.at(server.data_dir))
        assert project_row(postgres.url) == project_row(private)
    assert json.loads(report.stdout) == server.api(PROJECT).get("metrics?by=task_type").json()
    assert verify(tmp_path / "again").tables == verify(backup).tables
    assert (second_time.returncode, "already holds" in second_time.stderr) == (1, True)
    assert not (team.data_dir / "postgres").exists()


def test_only_its_owner_can_read_it(backup):
    assert backup.stat().st_mode & 0o077 == 0


def with_manifest(**changes):
    def rewrite(data, path):
        path.write_bytes(data)
        with zipfile.ZipFile(path) as old:
            members = {name: old.read(name) for name in old.namelist()}
        members[MANIFEST] = json.dumps(json.loads(members[MANIFEST]) | changes)
        with zipfile.ZipFile(path, "w") as new:
            for name, content in members.items():
                new.writestr(name, content)

    return rewrite


def flip_a_bit(data, path):
    at = data.index(b"traces_app_blob.copy.zst") + 200
    path.write_bytes(data[:at] + bytes([data[at] ^ 1]) + data[at + 1 :])


@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        pytest.param(lambda data, path: None, "No such file", id="missing"),
        pytest.param(lambda data, path: path.write_text("notes"), "not a Misstep", id="foreign"),
        pytest.param(lambda data, path: path.write_bytes(data[:-99]), "damaged", id="cut short"),
        pytest.param(flip_a_bit, "damaged", id="one bit wrong"),
        pytest.param(with_manifest(format=2, tables=None), "Upgrade Misstep", id="newer"),
    ],
)
def test_a_bad_file_is_refused_before_anything_is_made(backup, tmp_path, spoil, message):
    spoil(backup.read_bytes(), tmp_path / "file")

    arguments = ["restore", str(tmp_path / "file"), "--data-dir", str(tmp_path / "data")]
    result = misstep(*arguments)

    assert (result.exit_code, message in result.stderr) == (1, True), result.stderr
    assert not (tmp_path / "data").exists()


@pytest.mark.django_db
def test_a_backup_overwrites_nothing_but_a_backup(tmp_path):
    (tmp_path / "notes").write_text("mine")

    result = misstep("backup", tmp_path / "notes")

    assert (result.exit_code, (tmp_path / "notes").read_text()) == (1, "mine")


def test_a_mistyped_data_directory_gives_no_empty_backup(tmp_path):
    arguments = ["backup", str(tmp_path / "file"), "--data-dir", str(tmp_path / "typo")]
    result = misstep(*arguments)

    assert (result.exit_code, list(tmp_path.iterdir())) == (1, [])


@pytest.mark.django_db(transaction=True)
def test_a_restore_that_fails_half_way_keeps_nothing_and_can_be_tried_again(backup):
    manifest = verify(backup)
    manifest.tables[-1].rows += 1

    with pytest.raises(SetupError, match="nothing was kept"):
        restore_backup(backup, manifest)
    assert not Project.objects.exists()

    restore_backup(backup, verify(backup))
    assert Project.objects.get(name=PROJECT).retention_days == 900
