"""`misstep keys`: create, list and revoke a project's keys."""

import json
from typing import Annotated

import typer

from misstep.cli import DataDir, Json, Project, app, console, fail, get_project, open_store
from misstep.command_line.terminal import show, table
from traces_app.access.roles import Scope

keys = typer.Typer(help="Create, list and revoke a project's keys.", no_args_is_help=True)
app.add_typer(keys, name="keys")

_SCOPES = "; ".join(f"{scope}: {scope.description.lower()}" for scope in Scope)


@keys.command()
def create(
    data_dir: DataDir = None,
    project: Project = "default",
    scope: Annotated[Scope, typer.Option(help=f"{_SCOPES}.")] = Scope.REVIEW,
    name: Annotated[str, typer.Option(help="A label, shown on reviews made with the key.")] = "",
) -> None:
    """Print a new key, and nothing else. It cannot be shown again."""
    with open_store(data_dir):
        from traces_app.access.keys import create_key
        from traces_app.text import preview

        print(create_key(get_project(project, create=True), scope, preview(name, 80)))


@keys.command("list")
def list_keys(
    data_dir: DataDir = None, project: Project = "default", as_json: Json = False
) -> None:
    """List the active keys."""
    with open_store(data_dir):
        from traces_app.access.keys import live_keys

        found = live_keys().filter(project=get_project(project))
        rows = list(found.values("prefix", "name", "scope", "last_used_at"))
    if as_json:
        print(json.dumps(rows, default=lambda moment: moment.isoformat()))
        return
    cells = (
        [*start, f"{used:%Y-%m-%d %H:%M %Z}" if used else "never"]
        for *start, used in (row.values() for row in rows)
    )
    show([table(["Starts with", "Name", "Scope", "Last used"], cells)])


@keys.command()
def revoke(
    key: Annotated[str, typer.Argument(help="The key, or its prefix as `keys list` shows it.")],
    data_dir: DataDir = None,
    project: Project = "default",
) -> None:
    """Revoke a key. It stops working immediately."""
    with open_store(data_dir):
        from traces_app.access.keys import PREFIX_LENGTH, live_keys, revoke_keys

        prefix = key[:PREFIX_LENGTH]
        if not revoke_keys(live_keys().filter(project=get_project(project), prefix=prefix)):
            fail(f"No key of the project {project!r} starts with {prefix!r}.")
    console.print(f"Revoked {prefix}.")
