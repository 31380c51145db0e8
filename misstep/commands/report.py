"""`misstep report`: the figures of the pages, as tables or as the API's JSON."""

import json
from enum import StrEnum
from pathlib import Path
from typing import Annotated, Any

import typer

from misstep.cli import DataDir, Json, Project, app, console, existing_project, fail, open_store
from misstep.filter_options import Filters, with_filters
from misstep.remote import Remote, Url
from misstep.report_tables import TABLES, print_section

SectionName = StrEnum("SectionName", {name: name for name in TABLES})  # type: ignore[misc]

By = Annotated[
    str, typer.Option(help="task_type, complexity, variant, model, environment, outcome or day.")
]
PerStep = Annotated[
    float | None, typer.Option(help="For compounding: a per-step reliability to try, as 0.99.")
]
Target = Annotated[
    float | None, typer.Option(help="For compounding: a success rate to reach, as 0.9.")
]


@app.command()
@with_filters
def report(
    filters: Filters,
    by: By = "task_type",
    section: Annotated[SectionName, typer.Option(help="What to report.")] = SectionName("metrics"),  # noqa: B008
    per_step: PerStep = None,
    target: Target = None,
    as_json: Json = False,
    project: Project = "default",
    data_dir: DataDir = None,
    url: Url = None,
) -> None:
    """Show success and the five metrics, or another section of the figures."""
    options = {"by": by, "per_step": per_step, "target": target}
    parameters = filters | {name: value for name, value in options.items() if value is not None}
    if url:
        remote = Remote(url, project)
        pending = remote.get("status")["pending_runs"]
        answer = remote.get("metrics" if section == "metrics" else f"metrics/{section}", parameters)
    else:
        pending, answer = _ask_the_store(data_dir, project, section, parameters)
    if pending:
        console.print(f"Not yet in these figures: {pending:,} traces that await analysis.")
    if as_json:
        print(json.dumps(answer, indent=2))
    else:
        print_section(section, answer, by)


def _ask_the_store(
    data_dir: Path | None, name: str, section: str, parameters: dict[str, Any]
) -> tuple[int, Any]:
    with open_store(data_dir):
        from rest_framework.exceptions import ValidationError

        from metrics_app.figures.sections import SECTIONS
        from traces_app.filters import BadFilterError
        from traces_app.pending import status
        from traces_app.selection import Selection

        project = existing_project(name)
        try:
            answer = SECTIONS[section].answer(Selection.of(project, parameters), parameters)
        except BadFilterError as error:
            fail(str(error), status=2)
        except ValidationError as error:
            details: Any = error.detail
            fail(" ".join(f"{option}: {why[0]}" for option, why in details.items()), status=2)
        return status(project).pending_runs, answer
