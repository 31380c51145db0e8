"""The parts of `misstep serve` as commands of their own, for any other supervisor."""

import os
from typing import Annotated

import typer

from misstep.cli import DataDir, Host, Port, app, console, open_store, plain_errors, with_django
from misstep.server.ports import GRPC_PORT, HTTP_PORT, claim_address
from misstep.server.worker_pool import WorkerPool
from misstep.storage.data_directory import DataDirectory

PANEL = "One part of a team set-up"


@app.command(rich_help_panel=PANEL)
def migrate(
    data_dir: DataDir = None,
    quiet: Annotated[bool, typer.Option("--quiet", help="Print only errors.")] = False,
) -> None:
    """Create or upgrade the database's tables."""
    with open_store(data_dir):
        if not quiet:
            console.print("The database is up to date.")


@app.command(rich_help_panel=PANEL)
def web(
    data_dir: DataDir = None,
    host: Host = "127.0.0.1",
    port: Port = HTTP_PORT,
    processes: Annotated[
        int, typer.Option(envvar="MISSTEP_WEB_PROCESSES", min=1, help="How many processes to run.")
    ] = 1,
    grpc_port: Annotated[
        int, typer.Option(min=0, max=65535, help="Also receive OTLP over gRPC on this port.")
    ] = 0,
) -> None:
    """Serve the pages, the API and OTLP over HTTP."""
    from misstep.server.web import serve_web

    os.environ["MISSTEP_HOST"] = host
    with plain_errors():
        DataDirectory.at(data_dir).activate()
        if grpc_port:
            claim_address(host, grpc_port)
        serve_web(claim_address(host, port), port, processes, grpc_port)


@app.command(rich_help_panel=PANEL)
def grpc(data_dir: DataDir = None, host: Host = "127.0.0.1", port: Port = GRPC_PORT) -> None:
    """Receive OTLP over gRPC."""
    os.environ["MISSTEP_HOST"] = host
    with with_django(data_dir):
        from ingest.receivers.grpc import serve

        serve(claim_address(host, port), port)


@app.command(rich_help_panel=PANEL)
def worker(
    data_dir: DataDir = None,
    processes: Annotated[
        int | None,
        typer.Option(
            envvar="MISSTEP_WORKER_PROCESSES",
            min=1,
            show_default="one per core, from 2 to 4",
            help="The most processes to run at once.",
        ),
    ] = None,
    with_beat: Annotated[bool, typer.Option("--beat", help="Also run the schedule.")] = False,
) -> None:
    """Analyse runs, run background jobs and tidy storage."""
    with with_django(data_dir):
        from misstep.server.worker import preload, run_worker

        preload()
        raise typer.Exit(WorkerPool(run_worker, processes, with_beat=with_beat).run())


@app.command(rich_help_panel=PANEL)
def beat(data_dir: DataDir = None) -> None:
    """Run the schedule that sends periodic tasks to the workers."""
    with with_django(data_dir):
        from misstep.server.worker import run_beat

        run_beat()


@app.command(hidden=True)
def jobs(data_dir: DataDir = None) -> None:
    """Run the slow jobs that are due, and exit. A worker starts this when there are some."""
    # The analysis comes first, so a job gets a low priority and NumPy only one core.
    os.nice(3)  # on top of the worker's
    os.environ.setdefault("OMP_NUM_THREADS", "1")
    with with_django(data_dir):
        from traces_app.jobs.running import jobs_to_start, run_next_job

        while run_next_job(jobs_to_start()):
            pass
