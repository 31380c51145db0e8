"""The `misstep` command, and what the commands in `misstep/commands/` share.

A command module decorates a function with `@app.command()`, and is listed in `_MODULES`. Django
is imported inside the functions that need it, because models can load only once the data directory
is open, and so that `misstep --help` stays quick.
"""

import atexit
import gc
import importlib
from collections.abc import Iterator
from contextlib import contextmanager
from importlib.metadata import version
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, NoReturn

import typer
from rich.console import Console
from rich.text import Text

from misstep.errors import SetupError
from misstep.storage.data_directory import DataDirectory

if TYPE_CHECKING:
    from traces_app import models

# In the order of `misstep --help`.
_MODULES = (
    "serve", "import_", "imports", "report", "pilot", "gate", "checks", "export", "reanalyse",
    "judge", "channels", "backup", "retention", "usage", "doctor", "keys", "users", "delete",
    "parts",
)  # fmt: skip

app = typer.Typer(no_args_is_help=True, add_completion=False, pretty_exceptions_enable=False)

# For progress and messages. Standard output is kept for what a script would read.
console = Console(stderr=True, markup=False, emoji=False, highlight=False, soft_wrap=True)

DataDir = Annotated[
    Path | None,
    typer.Option(
        "--data-dir",
        envvar="MISSTEP_DATA_DIR",
        help="Where Misstep keeps its data. By default, your user's data folder.",
    ),
]
Project = Annotated[str, typer.Option("--project", help="The project's name.")]
Json = Annotated[bool, typer.Option("--json", help="Print JSON and nothing else.")]
Host = Annotated[
    str, typer.Option("--host", envvar="MISSTEP_HOST", help="The address to listen on.")
]
Port = Annotated[int, typer.Option("--port", min=1, max=65535, help="The port to listen on.")]


def fail(message: str, status: int = 1) -> NoReturn:
    """End the command with a message. The status is 1 for a failure and 2 for a usage error."""
    console.print(Text.assemble(("Error: ", "bold red"), message))
    raise typer.Exit(status)


@contextmanager
def plain_errors() -> Iterator[None]:
    """Turn a problem with the installation into a message and exit status 1."""
    from django.core.exceptions import ImproperlyConfigured

    try:
        yield
    except (SetupError, ImproperlyConfigured) as error:
        fail(str(error))


@contextmanager
def open_store(data_dir: Path | None) -> Iterator[None]:
    """Set Django up on a running, migrated database, whether or not a server is using it."""
    from misstep.storage.schema import bring_up_to_date
    from misstep.storage.store import running_database

    with plain_errors(), running_database(DataDirectory.at(data_dir)):
        from traces_app.filtering.run_filter import BadFilterError

        bring_up_to_date()
        try:
            yield
        except BadFilterError as error:
            fail(str(error), status=2)


@contextmanager
def with_django(data_dir: Path | None) -> Iterator[None]:
    """Set Django up for one process of a server, which neither starts nor migrates the database."""
    from misstep.storage.store import set_up_django

    with plain_errors():
        set_up_django(DataDirectory.at(data_dir))
        yield


def get_project(name: str, *, create: bool = False) -> "models.Project":
    """Call it inside `open_store`. With `create`, a missing project is created."""
    from django.core.exceptions import ValidationError

    from traces_app import models
    from traces_app.access.senders import project_named

    if create:
        try:
            return project_named(name)
        except ValidationError as error:
            fail(f"{name!r} is not a valid name. {error.messages[0]}", status=2)
    projects = {project.name: project for project in models.Project.objects.all()}
    if name in projects:
        return projects[name]
    names = ", ".join(projects)
    hint = f"Name one with --project: {names}." if names else "There are no projects yet."
    fail(f"There is no project {name!r}. {hint}")


def _print_version(asked: bool) -> None:
    if asked:
        print(f"misstep {version('misstep')}")
        raise typer.Exit


@app.callback()
def _options(
    _version: Annotated[
        bool, typer.Option("--version", callback=_print_version, help="Print the version.")
    ] = False,
) -> None:
    """See where your AI agent goes wrong, how often, and whether your fix helped."""


def load_commands() -> typer.Typer:
    for module in _MODULES:
        importlib.import_module(f"misstep.commands.{module}")
    return app


def main() -> None:
    # Skip the garbage collection at exit, which takes about a seventh of a short command's CPU.
    atexit.register(gc.freeze)
    gc.set_threshold(10_000)  # the default of 700 makes it scan every import's objects many times
    load_commands()(prog_name="misstep")
