"""`misstep usage`"""

import json
from dataclasses import asdict

from rich.filesize import decimal

from misstep.cli import DataDir, Json, Project, app, get_project, open_store


@app.command()
def usage(data_dir: DataDir = None, project: Project = "default", as_json: Json = False) -> None:
    """Show how much space the stored spans take, and how large the database's files are."""
    with open_store(data_dir):
        from traces_app.database.usage import usage as measure

        used = measure(get_project(project))
    if as_json:
        print(json.dumps(asdict(used)))
        return
    print(f"Stored spans of {project}: {decimal(used.project_spans)}")
    print(f"Stored spans of all projects: {decimal(used.all_spans)}")
    print(f"Files that hold spans, including free space: {decimal(used.span_files)}")
    print(f"All database files: {decimal(used.database_files)}")
