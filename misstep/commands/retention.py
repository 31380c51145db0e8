"""`misstep retention`"""

import json
from dataclasses import asdict
from typing import Annotated

import typer

from misstep.cli import DataDir, Json, Project, app, console, fail, get_project, open_store

Days = Annotated[int | None, typer.Option(min=1, max=36_500, help="Set the age limit.")]
Forever = Annotated[bool, typer.Option("--forever", help="Remove the age limit.")]
Reviewed = Annotated[
    bool | None,
    typer.Option("--keep-reviewed/--delete-reviewed", help="Set whether reviewed runs are kept."),
]
DryRun = Annotated[bool, typer.Option("--dry-run", help="Only show what would be deleted.")]


@app.command()
def retention(
    days: Days = None,
    forever: Forever = False,
    keep_reviewed: Reviewed = None,
    dry_run: DryRun = False,
    data_dir: DataDir = None,
    project: Project = "default",
    as_json: Json = False,
) -> None:
    """Set a project's age limit, and delete the runs that are past it."""
    if days and forever:
        fail("Give --days or --forever, not both.", status=2)
    with open_store(data_dir):
        from traces_app.database.deletion import Amount, count_expired, delete_expired

        chosen = get_project(project)
        if days or forever:
            chosen.retention_days = days
        if keep_reviewed is not None:
            chosen.retain_reviewed = keep_reviewed
        if dry_run:
            amount = count_expired(chosen)
        else:
            chosen.save(update_fields=["retention_days", "retain_reviewed"])
            amount = sum((batch for batch, _ in delete_expired(chosen)), Amount())

    if as_json:
        policy = {"days": chosen.retention_days, "keep_reviewed": chosen.retain_reviewed}
        print(json.dumps({**policy, "dry_run": dry_run, **asdict(amount)}))
    elif chosen.retention_days is None:
        console.print(f"{chosen} has no age limit. Set one with --days.")
    else:
        verb = "Would delete" if dry_run else "Deleted"
        reviewed = "spared" if chosen.retain_reviewed else "included"
        console.print(
            f"{verb} {amount} past the {chosen.retention_days}-day limit. "
            f"Reviewed runs are {reviewed}."
        )
