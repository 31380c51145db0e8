"""`misstep checks`: keep a project's checks in a file."""

import json
from pathlib import Path
from typing import Annotated, Any

import typer

from misstep.cli import DataDir, Json, Project, app, console, fail, get_project, open_store
from misstep.command_line.remote import Remote, Url
from traces_app.text import counted

checks = typer.Typer(help="Keep a project's checks in a file.", no_args_is_help=True)
app.add_typer(checks, name="checks")

MAX_FILE_BYTES = 1_000_000


@checks.command("list")
def list_checks(
    as_json: Json = False, project: Project = "default", data_dir: DataDir = None, url: Url = None
) -> None:
    """Print the checks as YAML, in the form that `checks load` reads."""
    import yaml

    if url:
        stored = Remote(url, project).get("checks")["results"]
    else:
        with open_store(data_dir):
            stored = [check.as_json() for check in get_project(project).settings.checks]
    if as_json:
        print(json.dumps(stored, indent=2))
    else:
        short = [{k: v for k, v in check.items() if v is not None} for check in stored]
        print(yaml.safe_dump(short, sort_keys=False, allow_unicode=True), end="")


@checks.command()
def load(
    file: Annotated[typer.FileBinaryRead, typer.Argument(help="A list in a YAML or .json file.")],
    replace: Annotated[
        bool, typer.Option("--replace", help="Also delete the checks that are not in the file.")
    ] = False,
    project: Project = "default",
    data_dir: DataDir = None,
    url: Url = None,
) -> None:
    """Add the checks in a file. Each replaces a stored one of the same name."""
    listed = _read(file.read(MAX_FILE_BYTES + 1), is_json=file.name.lower().endswith(".json"))
    if url:
        remote, headers = Remote(url, project), {"Content-Type": "application/json"}
        body = json.dumps({"checks": listed})
        with remote.stream("PUT" if replace else "PATCH", "checks", body=body, headers=headers):
            pass
    else:
        _load_into_store(listed, replace, project, data_dir)
    console.print(f"Loaded {counted(len(listed), 'check')}.")


def _read(content: bytes, *, is_json: bool) -> list[Any]:
    import yaml

    if len(content) > MAX_FILE_BYTES:
        fail(f"A file of checks can have at most {MAX_FILE_BYTES:,} bytes.", status=2)
    try:
        # This loader reads every value as text, so a pattern such as `no` or `010` stays as it is.
        listed = json.loads(content) if is_json else yaml.load(content, yaml.BaseLoader)
    except (ValueError, RecursionError, yaml.YAMLError) as error:
        fail(f"The file is not valid {'JSON' if is_json else 'YAML'}: {error}", status=2)
    if not isinstance(listed, list) or not all(isinstance(each, dict) for each in listed):
        fail("The file must hold a list of checks, as `misstep checks list` prints.", status=2)
    if any(isinstance(value, list | dict) for check in listed for value in check.values()):
        fail("A field of a check holds one value. Put a pattern with brackets in quotes.", status=2)
    return [{k: v for k, v in check.items() if v not in ("", "null")} for check in listed]


def _load_into_store(listed: list[Any], replace: bool, name: str, data_dir: Path | None) -> None:
    with open_store(data_dir):
        from metrics_app.analysis import drain
        from projects_app.checks.saving import load_checks
        from projects_app.checks.serializers import CheckListSerializer
        from traces_app.checks import BadCheckError
        from traces_app.jobs.running import finish_jobs
        from traces_app.web.api import in_words

        given = CheckListSerializer(data={"checks": listed})
        if not given.is_valid():
            fail(in_words(given.errors), status=2)
        project = get_project(name, create=True)
        try:
            load_checks(project, given.validated_data["checks"], remove_others=replace)
        except BadCheckError as error:
            fail(error.problem, status=2)
        drain(project)  # no worker may be running
        finish_jobs(project)
