"""Misstep as a user runs it: `misstep serve` with no setting changed."""

import os
import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext, suppress
from pathlib import Path
from typing import Any

import psutil
import psycopg

from benchmarks.throughput.agents import COUNTED, Counts
from benchmarks.throughput.measuring import Usage, process_tree
from benchmarks.throughput.sender import BenchmarkError
from misstep.postgres.private import connection_string
from misstep.storage.data_directory import DataDirectory
from tests.server import Installation, Server

PROJECT = "benchmark"
# Each part of the server, by a word of its command line or its name.
PARTS = {"web": "web", "worker": "worker", "database": "misstep.postgres.keeper"}

_COUNTS = """
    SELECT (SELECT count(*) FROM traces_app_spankey),
        count(*), count(*) FILTER (WHERE outcome = 'failure'), coalesce(sum(tool_calls), 0),
        (SELECT count(*) FROM traces_app_step WHERE kind = 'tool' AND status = 'error')
    FROM traces_app_run
"""
_BYTES = """
    SELECT pg_database_size(current_database()), (pg_current_wal_lsn() - '0/0')::bigint
"""


class RunningMisstep:
    def __init__(self, installation: Installation, database: psycopg.Connection[Any]) -> None:
        self.database = database
        self.url = f"{installation.url}/v1/traces"
        self.headers = {"Authorization": f"Bearer {installation.key(PROJECT)}"}
        if self._row("SHOW fsync") + self._row("SHOW synchronous_commit") != ("on", "on"):
            raise BenchmarkError("Commits are not durable, so the figures would mean nothing.")

    def processes(self) -> list[psutil.Process]:
        """All child processes, except the PostgreSQL backend that serves this benchmark."""
        own = (os.getpid(), self.database.info.backend_pid)
        return [process for process in process_tree(os.getpid()) if process.pid not in own]

    def has_stored(self, spans: int) -> bool:
        return self._row("SELECT coalesce(sum(span_count), 0) FROM traces_app_trace")[0] >= spans

    def has_analysed(self) -> bool:
        return not self._row("SELECT EXISTS (SELECT FROM traces_app_trace WHERE due_at NOTNULL)")[0]

    def counts(self) -> Counts:
        return Counts(dict(zip(COUNTED, self._row(_COUNTS), strict=True)))

    def usage(self) -> Usage:
        disk, log = self._row(_BYTES)
        return {"disk": disk, "log": log} | {part: self._cpu_seconds(part) for part in PARTS}

    def _cpu_seconds(self, part: str) -> float:
        """Includes processes that have ended, whose CPU time is counted on their parent."""
        members, ended = set(), 0.0
        for process in self.processes():
            with suppress(psutil.NoSuchProcess):
                if PARTS[part] in [*process.cmdline(), *process.name().split()]:
                    members.update(process_tree(process.pid))
                elif part == "worker" and "serve" in process.cmdline():
                    ended = sum(process.cpu_times()[2:4])
        if not members:
            raise BenchmarkError(f"Misstep's {part} is not running.")
        return ended + sum(sum(each.cpu_times()[:4]) for each in members)

    def _row(self, query: str) -> tuple[Any, ...]:
        return self.database.execute(query).fetchall()[0]


@contextmanager
def running_misstep(python: str = sys.executable) -> Iterator[RunningMisstep]:
    with default_server(python) as server, connected(server) as misstep:
        yield misstep


@contextmanager
def default_server(python: str = sys.executable, kept: Path | None = None) -> Iterator[Server]:
    """Of the release that is installed for this Python, on a new data directory or a `kept` one."""
    with nullcontext(kept) if kept else temporary_data_dir() as data_dir:
        data_dir.parent.mkdir(parents=True, exist_ok=True)
        server = Server(data_dir)
        server.misstep = (python, "-P", "-m", "misstep")
        server.environment = default_environment(data_dir)
        with server:
            yield server


@contextmanager
def connected(installation: Installation) -> Iterator[RunningMisstep]:
    address = connection_string(DataDirectory(installation.data_dir))
    with psycopg.connect(address, autocommit=True) as database:
        yield RunningMisstep(installation, database)


@contextmanager
def temporary_data_dir() -> Iterator[Path]:
    with tempfile.TemporaryDirectory(prefix="misstep-benchmark-") as folder:
        yield Path(folder).resolve() / "data"


def default_environment(data_dir: Path) -> dict[str, str]:
    """Without the caller's settings, so that nothing is tuned and no real database is written."""
    settings = ("MISSTEP_", "DATABASE_URL", "CELERY_", "DJANGO_", "PG", "PYTHONDONTWRITEBYTECODE")
    kept = {
        name: value
        for name, value in os.environ.items()
        if name == "MISSTEP_PG_BIN" or not name.startswith(settings)
    }
    return kept | {"MISSTEP_DATA_DIR": str(data_dir)}
