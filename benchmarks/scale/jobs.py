"""Times the commands that go through a whole project, while new runs keep arriving."""

import subprocess
import threading
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from random import getrandbits
from tempfile import TemporaryDirectory

import psutil
from opentelemetry.proto.collector.trace.v1.trace_service_pb2 import ExportTraceServiceRequest

from benchmarks.scale.filling import write_spans
from benchmarks.throughput.agents import Counts, generate
from benchmarks.throughput.measuring import check_counts, wait_until
from benchmarks.throughput.ours import PROJECT, RunningMisstep
from benchmarks.throughput.sender import BenchmarkError, send
from tests.server import Installation

_SECONDS_BETWEEN_RUNS = 2
_WEEK_SECONDS = 7 * 24 * 3600

_IS_ANALYSED = """
    SELECT FROM traces_app_trace
    WHERE project_id = (SELECT id FROM traces_app_project) AND trace_id = %s AND run_id NOTNULL
"""
_MAKE_OLD = """
    UPDATE traces_app_trace SET last_received_at = '2000-01-01';
    DELETE FROM traces_app_lease;  -- or the run that the review queue handed out would be spared
"""


@dataclass(frozen=True)
class Job:
    name: str
    spans: int
    seconds: float
    peak_memory: int  # of the command's own process, in bytes
    longest_wait: float  # seconds from sending a new run until it was analysed
    sent_meanwhile: Counts


def fill(installation: Installation, misstep: RunningMisstep, spans: int) -> Job:
    with TemporaryDirectory(dir=installation.data_dir.parent) as folder:
        path = Path(folder, "spans.pb")
        expected = misstep.counts() + write_spans(path, spans)
        job = _measure(installation, misstep, spans, "import", path, "--project", PROJECT)
    check_counts(misstep, expected + job.sent_meanwhile)
    return job


def run_maintenance(installation: Installation, misstep: RunningMisstep) -> Iterator[Job]:
    def job(*arguments: object) -> Job:
        return _measure(installation, misstep, misstep.counts()["spans"], *arguments)

    yield job("reanalyse", "--project", PROJECT)
    with TemporaryDirectory(dir=installation.data_dir.parent) as folder:
        yield job("backup", Path(folder, "backup.misstep"))
        yield job("export", Path(folder, "runs.jsonl"), "--project", PROJECT)


def delete_all(installation: Installation, misstep: RunningMisstep) -> Job:
    misstep.database.execute(_MAKE_OLD)
    arguments = ("retention", "--days=1", "--delete-reviewed", "--project", PROJECT)
    job = _measure(installation, misstep, misstep.counts()["spans"], *arguments)
    check_counts(misstep, job.sent_meanwhile)
    return job


def _measure(
    installation: Installation, misstep: RunningMisstep, spans: int, *arguments: object
) -> Job:
    command, ended = [*installation.misstep, *map(str, arguments)], threading.Event()
    with ThreadPoolExecutor(1) as pool:
        waits = pool.submit(lambda: list(_waits_of_new_runs(misstep, ended)))
        began = time.monotonic()
        try:
            peak = _run_watching_memory(command, installation.environment)
            seconds = time.monotonic() - began
        finally:
            ended.set()
    waited, sent = zip(*waits.result(), strict=True)
    return Job(str(arguments[0]), spans, seconds, peak, max(waited), sum(sent, Counts()))


def _run_watching_memory(command: list[str], environment: dict[str, str]) -> int:
    peak = 0
    with psutil.Popen(command, env=environment, stdout=subprocess.DEVNULL) as process:
        while process.poll() is None:
            with suppress(psutil.NoSuchProcess):
                peak = max(peak, process.memory_info().rss)
            time.sleep(0.1)
    if process.returncode:
        raise BenchmarkError(f"{' '.join(command)} ended with status {process.returncode}.")
    return peak


def _waits_of_new_runs(
    misstep: RunningMisstep, ended: threading.Event
) -> Iterator[tuple[float, Counts]]:
    while True:
        yield _wait_of_a_new_run(misstep)
        if ended.wait(_SECONDS_BETWEEN_RUNS):
            return


def _wait_of_a_new_run(misstep: RunningMisstep) -> tuple[float, Counts]:
    in_a_week = time.time() + _WEEK_SECONDS  # so that the run, which starts the week, is new
    (request,) = generate(4, seed=getrandbits(64), end=in_a_week, as_one_run=True)
    span = ExportTraceServiceRequest.FromString(request.body).resource_spans[0].scope_spans[0]
    run = [span.spans[0].trace_id.hex()]
    began = time.monotonic()
    send(misstep.url, [request], misstep.headers)
    wait_until(
        lambda: misstep.database.execute(_IS_ANALYSED, run).rowcount, "a new run still waits"
    )
    return time.monotonic() - began, request.counts
