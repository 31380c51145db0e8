"""`misstep serve`: everything, on one machine."""

import os
import time
from contextlib import suppress
from importlib import import_module
from typing import TYPE_CHECKING, Annotated

import typer

from misstep.cli import DataDir, Host, Port, app, console, fail, plain_errors
from misstep.errors import SetupError
from misstep.operations.logs import log_to_stderr
from misstep.server.ports import GRPC_PORT, HTTP_PORT, claim_address, local_url
from misstep.server.supervisor import Backoff, Child, stop, ticks_until_stopped
from misstep.server.worker_pool import WorkerPool
from misstep.storage.data_directory import DataDirectory
from misstep.system.locks import try_lock

if TYPE_CHECKING:
    from misstep.postgres.private import PrivatePostgres


@app.command()
def serve(
    data_dir: DataDir = None,
    host: Host = "127.0.0.1",
    port: Port = HTTP_PORT,
    grpc_port: Annotated[
        int | None,
        typer.Option(
            min=0,
            max=65535,
            show_default=str(GRPC_PORT),
            help="The port for OTLP over gRPC; 0 turns it off.",
        ),
    ] = None,
    demo: Annotated[
        bool, typer.Option("--demo", help="Add two projects of simulated runs.")
    ] = False,
    no_browser: Annotated[
        bool, typer.Option("--no-browser", help="Do not open the sign-in link.")
    ] = False,
    worker_processes: Annotated[
        int | None, typer.Option(envvar="MISSTEP_WORKER_PROCESSES", min=1, hidden=True)
    ] = None,
) -> None:
    """Run the database, the pages, the API, the OTLP receivers and the analysis."""
    from misstep.postgres.private import private_postgres
    from misstep.storage.store import set_up_django

    directory = DataDirectory.at(data_dir)
    os.environ["MISSTEP_HOST"] = host
    log_to_stderr()
    with plain_errors():
        directory.activate()
        only_server = try_lock(directory.server_lock) or fail(
            f"Misstep is already running on {directory.path}. "
            "Stop it first, or give this one its own --data-dir."
        )
        _require_port(host, port, "--port")
        grpc_port = _choose_grpc_port(host, grpc_port, port)
        url = local_url(host, port)
        with suppress(OSError):  # pages should be readable even on a full disk
            directory.server_lock.write_text(url)
        flags = [flag for flag, on in [("--demo", demo), ("--browser", not no_browser)] if on]
        children = [
            Child("web", f"--port={port}", f"--grpc-port={grpc_port}"),
            Child("welcome", url, str(grpc_port), *flags, once=True),
        ]
        import_module("misstep.settings")  # a wrong one is reported before anything starts
        with only_server, private_postgres(directory) as postgres:
            # In a process of its own, so that what it loads does not stay in memory.
            with Child("migrate", "--quiet").start_in_foreground() as migration:
                set_up_django(directory)
                from misstep.server.worker import preload, run_worker

                preload()
            if migration.returncode:
                raise typer.Exit(1)
            workers = WorkerPool(run_worker, worker_processes, with_beat=True)
            _supervise(children, workers, postgres)


def _supervise(
    children: list[Child], workers: WorkerPool, postgres: "PrivatePostgres | None"
) -> None:
    postgres_backoff = Backoff()
    try:
        for _ in ticks_until_stopped():
            if postgres:
                postgres_backoff.try_start(postgres.start_if_stopped, time.monotonic())
            for child in children:
                child.tick()
            workers.tick()
    finally:
        stop([*children, *workers.processes])


@app.command(hidden=True)
def welcome(url: str, grpc_port: int, demo: bool = False, browser: bool = False) -> None:
    """Wait for the server, print how to use it, fill the demo and open the browser."""
    from misstep.storage.store import set_up_django

    set_up_django(DataDirectory.at())
    from misstep.server import welcome

    welcome.wait_until_up(url)
    link = welcome.sign_in_link(url)
    print(welcome.banner(url, link, grpc_port), flush=True)
    if demo:
        from misstep.demo import fill_if_empty

        fill_if_empty(url)
    if browser:
        welcome.open_in_browser(link)


def _require_port(host: str, port: int, option: str) -> None:
    try:
        claim_address(host, port)
    except SetupError as error:
        fail(f"{error} Choose another with {option}.")


def _choose_grpc_port(host: str, asked: int | None, http_port: int) -> int:
    """A port that the user chose must be free. If the default one is taken, gRPC is off."""
    if asked == http_port:
        fail("--port and --grpc-port must differ.", status=2)
    if asked:
        _require_port(host, asked, "--grpc-port")
    if asked is not None or http_port == GRPC_PORT:
        return asked or 0
    try:
        claim_address(host, GRPC_PORT)
    except SetupError as error:
        advice = "gRPC is off. Choose another port with --grpc-port."
        console.print(f"Warning: {error} {advice}", style="yellow")
        return 0
    return GRPC_PORT
