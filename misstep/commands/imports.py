"""`misstep imports`: list the recent imports, and undo one."""

import json
from typing import Annotated

import typer

from misstep.cli import DataDir, Json, Project, app, console, fail, get_project, open_store
from misstep.command_line.remote import Remote, Url
from misstep.command_line.terminal import show

imports = typer.Typer(help="List recent imports, and undo one.", no_args_is_help=True)
app.add_typer(imports, name="imports")

_LISTED = 100


@imports.command("list")
def list_imports(
    project: Project = "default", data_dir: DataDir = None, url: Url = None, as_json: Json = False
) -> None:
    """List the latest imports that changed something, newest first."""
    if url:
        rows = Remote(url, project).get("imports")["results"]
    else:
        with open_store(data_dir):
            from ingest.importers.history import recent_imports
            from projects_app.transfer.serializers import ImportSerializer

            latest = recent_imports(get_project(project))[:_LISTED]
            rows = ImportSerializer(latest, many=True).data
    if as_json:
        print(json.dumps(rows))
        return
    for row in rows:
        state = " (undone)" if row["undone_at"] else ""
        show([f"{row['id']}  {row['created_at'][:10]}  {row['files']}{state}: {row['summary']}"])


@imports.command()
def undo(
    number: Annotated[int, typer.Argument(help="The import's number, from `imports list`.")],
    project: Project = "default",
    data_dir: DataDir = None,
    url: Url = None,
) -> None:
    """Take an import back. Whatever was changed or reviewed after it is kept."""
    if url:
        remote = Remote(url, project)
        with remote.stream("POST", f"imports/{number}/undo") as response:
            console.print(remote.json_of(response)["detail"])
        return
    with open_store(data_dir):
        from ingest.importers.history import recent_imports, undo_import
        from metrics_app.analysis import drain

        chosen = get_project(project)
        source = recent_imports(chosen).filter(pk=number).first()
        console.print(undo_import(source or fail(f"{project!r} has no recent import {number}.")))
        drain(chosen)
