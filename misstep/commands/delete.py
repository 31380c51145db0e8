"""`misstep delete run`, `runs` and `project`"""

import re
from typing import Annotated

import typer

from misstep.cli import DataDir, Project, app, console, fail, get_project, open_store

delete = typer.Typer(no_args_is_help=True, help="Delete runs or a project permanently.")
app.add_typer(delete, name="delete")

Yes = Annotated[bool, typer.Option("--yes", help="Do not ask for confirmation.")]


@delete.command("run")
def one_run(trace_id: str, data_dir: DataDir = None, project: Project = "default") -> None:
    """Delete the run that a trace belongs to, with its spans, reviews and scores."""
    with open_store(data_dir):
        from traces_app.database.deletion import delete_trace
        from traces_app.entries.entering import find_trace

        trace = find_trace(get_project(project), trace_id)
        if trace is None:
            fail(f"The project {project} has no trace {trace_id!r}.")
        console.print(f"Deleted {delete_trace(trace)}.")


@delete.command("runs")
def runs_with_attribute(
    attribute: Annotated[str, typer.Option(help="As key=value, such as user.id=1042.")],
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Only count them.")] = False,
    yes: Yes = False,
    data_dir: DataDir = None,
    project: Project = "default",
) -> None:
    """Delete every run that has an attribute, with all that was derived from its text."""
    with open_store(data_dir):
        from projects_app.settings import erasing
        from traces_app.database.deletion import amount_of
        from traces_app.jobs.running import finish_jobs

        if not re.match(erasing.ATTRIBUTE_PATTERN, attribute):
            fail(f"--attribute cannot be read. {erasing.ATTRIBUTE_HINT}")
        chosen = get_project(project)
        with console.status("Searching"):
            traces = erasing.traces_to_erase(chosen, attribute)
        found = amount_of(traces)
        if dry_run or not found.traces:
            console.print(f"Found {found}. Nothing was deleted.")
            return
        if not yes:
            typer.confirm(f"Delete {found} permanently?", abort=True, err=True)
        with console.status("Deleting"):
            amount = erasing.erase(chosen, traces)
            finish_jobs(chosen)  # which learn the risk again, without those runs' words
        console.print(f"Deleted {amount}.")


@delete.command("project")
def whole_project(name: str, yes: Yes = False, data_dir: DataDir = None) -> None:
    """Delete a project with its runs, reviews, settings, keys and memberships."""
    with open_store(data_dir):
        from traces_app.database.deletion import delete_project

        chosen = get_project(name)
        if not yes:
            question = f"Delete {name} and its {chosen.runs.count():,} runs permanently?"
            typer.confirm(question, abort=True, err=True)
        with console.status("Deleting"):
            amount = delete_project(chosen)
        console.print(f"Deleted the project {name}: {amount}.")
