"""`misstep serve`: everything, on one machine."""

import os
from typing import Annotated

import typer

from misstep.cli import DataDir, Host, Port, app, console, fail, plain_errors
from misstep.data_directory import DataDirectory
from misstep.errors import SetupError
from misstep.locks import try_lock
from misstep.server.ports import GRPC_PORT, HTTP_PORT, claim_address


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
        bool, typer.Option("--demo", help="Fill the project 'demo' with simulated runs.")
    ] = False,
    no_browser: Annotated[
        bool, typer.Option("--no-browser", help="Do not open the sign-in link.")
    ] = False,
) -> None:
    """Run the database, the pages, the API, the OTLP receivers and the analysis."""
    from misstep.schema import bring_up_to_date
    from misstep.store import running_database

    directory = DataDirectory.at(data_dir)
    os.environ["MISSTEP_HOST"] = host
    with plain_errors():
        directory.prepare()
        only_server = try_lock(directory.server_lock) or fail(
            f"Misstep is already running on {directory.path}. "
            "Stop it first, or give this one its own --data-dir."
        )
        _require_port(host, port, "--port")
        grpc_port = _choose_grpc_port(host, grpc_port, port)
        with only_server, running_database(directory) as postgres:
            from misstep.server.everything import Server

            bring_up_to_date()
            Server(host, port, grpc_port, demo, open_browser=not no_browser).run(postgres)


def _require_port(host: str, port: int, option: str) -> None:
    try:
        claim_address(host, port)
    except SetupError as error:
        fail(f"{error} Choose another with {option}.")


def _choose_grpc_port(host: str, asked: int | None, http_port: int) -> int:
    """A port that was asked for has to be free. The default is merely given up."""
    if asked == http_port:
        fail("--port and --grpc-port must differ.", status=2)
    if asked:
        _require_port(host, asked, "--grpc-port")
    if asked is not None or http_port == GRPC_PORT:
        return asked or 0
    try:
        claim_address(host, GRPC_PORT)
    except SetupError as error:
        console.print(f"Warning: {error} gRPC is off; --grpc-port moves it.", style="yellow")
        return 0
    return GRPC_PORT
