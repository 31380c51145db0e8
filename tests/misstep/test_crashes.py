"""`kill -9` of any one process, idle or busy, loses no span and stops no analysis."""

from contextlib import closing, contextmanager, suppress

import httpx
import psutil
import psycopg

from misstep.postgres.private import connection_string
from misstep.storage.data_directory import DataDirectory
from tests.load import Load, export, send, varied_run
from tests.migrated import migrated
from tests.server import Server, family, is_listening, kill, still_running, wait_for
from tests.team import ExternalPostgres, Team
from tests.thorough import IS_THOROUGH

# With one worker process, no survivor can hide a process that never comes back.
SETTINGS = {"MISSTEP_ANALYSIS_LEASE_SECONDS": "3", "MISSTEP_WORKER_PROCESSES": "1"}
STORED, TRY_AGAIN = (200, False), (503, True)  # the status, and whether Retry-After came with it
IS_BLOCKED = "SELECT FROM pg_locks WHERE NOT granted AND relation = 'traces_app_run'::regclass"


def assert_a_new_run_is_analysed(installation):
    run = varied_run(1)
    with httpx.Client(timeout=30, trust_env=False) as client:
        wait_for(lambda: export(client, installation, "new", run.request()).is_success, 60)
    installation.wait_until_analysed("new", seconds=60)
    assert wait_for(lambda: installation.api("new").get(f"runs/{run.trace_id}").is_success, 10)


@contextmanager
def analysis_held_in_mid_batch(database):
    with closing(wait_for(lambda: connect(database))) as lock:
        lock.execute("LOCK traces_app_run IN SHARE MODE")
        wait_for(lambda: lock.execute(IS_BLOCKED).rowcount)
        yield


def connect(database):
    with suppress(psycopg.OperationalError):
        return psycopg.connect(database)


def crash_each_idle_and_busy(installation, database, victims, restart=lambda: None):
    """`victims` holds, for each kind of process, a function that finds those to kill.

    The first is the worker. An idle one waits on the broker, so it is always tried.
    """
    assert_a_new_run_is_analysed(installation)
    for find in victims if IS_THOROUGH else victims[:1]:
        kill(wait_for(find))
        restart()
        assert_a_new_run_is_analysed(installation)

    with Load(installation, "crashed") as load:
        for find in victims:
            with analysis_held_in_mid_batch(database):
                kill(wait_for(find))
            restart()
            load.wait_for_more(3)
            assert_a_new_run_is_analysed(installation)
    assert_equals_a_quiet_run(installation, load)


def assert_equals_a_quiet_run(installation, load):
    runs = load.acknowledged
    status = installation.wait_until_analysed(load.project)

    assert set(load.answers) <= {STORED, TRY_AGAIN}
    assert status["spans"] == sum(len(run.spans) + 1 for run in runs)
    assert (status["runs"], status["failed_analyses"]) == (len(runs), 0)
    send(installation, "quiet", runs)
    crashed, quiet = (
        installation.api(project).get("metrics?by=task_type").raise_for_status().json()
        for project in (load.project, "quiet")
    )
    assert crashed == quiet


def part(server, command, depth=0):
    """Finds the child of `misstep serve` with this name or command, or its child at this depth."""

    def find():
        with suppress(psutil.NoSuchProcess, IndexError):
            children = still_running(psutil.Process(server.process.pid).children())
            process = [each for each in children if command in [each.name(), *each.cmdline()]][0]  # noqa: RUF015
            for _ in range(depth):
                process = still_running(process.children())[0]
            return [process]

    return find


def test_misstep_serve_with_the_database_as_broker(tmp_path):
    with Server(migrated(tmp_path / "data"), **SETTINGS) as server:
        victims = [
            part(server, "misstep worker"),
            part(server, "web", depth=1),
            part(server, "misstep.postgres.keeper", depth=1),  # PostgreSQL's main process
        ]
        if IS_THOROUGH:
            victims += [
                part(server, "misstep.postgres.keeper", depth=2),  # one of its others
                part(server, "web"),
                part(server, "misstep.postgres.keeper"),
            ]
        database = connection_string(DataDirectory.at(server.data_dir))
        crash_each_idle_and_busy(server, database, victims)

        stored = server.wait_until_analysed("crashed")["spans"]
        kill(server.processes())
        server.start()
        assert_a_new_run_is_analysed(server)
        assert server.wait_until_analysed("crashed")["spans"] == stored


def test_the_compose_file_with_redis_as_broker(tmp_path):
    with (
        ExternalPostgres(tmp_path / "postgres") as postgres,
        Team(tmp_path, postgres, **SETTINGS) as team,
    ):

        def service(name, depth=0):
            return lambda: still_running(family(team.running[name]))[depth:][:1]

        def restart():
            team.restart_what_has_ended()
            if postgres.process.poll() is not None:
                assert not team.passes_health_check("web")
                answer = team.api("new").get("runs")
                assert (answer.status_code, "database" in answer.json()["detail"]) == (503, True)
                postgres.start()

        for name in ("web", "grpc", "worker", "beat"):
            wait_for(lambda name=name: team.passes_health_check(name))
        victims = [
            service("worker", depth=1),
            service("valkey"),
        ]
        if IS_THOROUGH:
            victims += [service("web", depth=1), lambda: family(postgres.process)]
            victims += map(service, ["beat", "worker", "grpc", "web"])
        crash_each_idle_and_busy(team, postgres.url, victims, restart)
        wait_for(lambda: is_listening(team.grpc_port))
