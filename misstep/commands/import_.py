"""`misstep import`: runs, verdicts and labels from files."""

import os
import sys
import zipfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryFile
from typing import IO, TYPE_CHECKING, Annotated, Any

import typer
from rich.progress import BarColumn, Progress, TaskProgressColumn, TimeRemainingColumn

from misstep.cli import DataDir, Json, Project, app, console, fail, get_project, open_store
from misstep.command_line.remote import Remote, Url

if TYPE_CHECKING:
    from ingest.importers.report import Report

STANDARD_INPUT = Path("-")
_WAITING_SHOWN = 5
_WARNINGS_SHOWN = 10
_BLOCK_BYTES = 256 * 1024


@app.command("import")
def import_(
    paths: Annotated[
        list[Path],
        typer.Argument(
            exists=True, allow_dash=True, help="Files, folders or archives; - is standard input."
        ),
    ],
    format_: Annotated[
        str | None, typer.Option("--format", help="By default, detected from the content.")
    ] = None,
    task_type: Annotated[str | None, typer.Option(help="The task type of every run.")] = None,
    variant: Annotated[str | None, typer.Option(help="The variant of every run.")] = None,
    encoding: Annotated[
        str | None, typer.Option(help="The text encoding, such as cp1251. By default, detected.")
    ] = None,
    labels: Annotated[bool, typer.Option(help="Take a data set's labels as reviews.")] = True,
    project: Project = "default",
    data_dir: DataDir = None,
    url: Url = None,
    as_json: Json = False,
) -> None:
    """Import runs, verdicts or labels from files, and wait until they are analysed."""
    import msgspec

    from ingest.importers.formats import FORMATS
    from ingest.importers.shapes import is_text_encoding
    from traces_app.text import storable

    if format_ and (format_ := format_.lower()) not in FORMATS:
        fail(f"There is no format {format_!r}. The known formats are {', '.join(FORMATS)}.", 2)
    if encoding and not is_text_encoding(encoding):
        fail(f"There is no encoding {encoding!r}. Use a name such as utf-8 or cp1251.", 2)
    options = {
        "encoding": encoding,
        "format": format_,
        "task_type": task_type and storable(task_type),
        "variant": variant and storable(variant),
        "labels": labels,
    }
    if url:
        report = _send(Remote(url, project), paths, options)
    else:
        with open_store(data_dir):
            report = _import(project, paths, options)
    _tell(report)
    if report.tables:
        for number in report.import_ids:
            console.print(f"To take it back: misstep imports undo {number} --project {project}")
    if as_json:
        print(msgspec.json.encode(report).decode())
    if report.problem_count:
        raise typer.Exit(1)


def _import(project: str, paths: list[Path], options: dict[str, Any]) -> "Report":
    from ingest.importers.files.sources import from_paths, from_stream
    from ingest.importers.shapes import Options
    from projects_app.transfer.importing import import_sources
    from traces_app.jobs.running import finish_jobs

    sources = []
    for path in paths:
        sources += [from_stream(sys.stdin.buffer)] if path == STANDARD_INPUT else from_paths([path])
    sizes = [source.size for source in sources]
    with _progress() as progress:
        reading = progress.add_task(
            "Reading", total=None if None in sizes else sum(filter(None, sizes))
        )
        analysing = progress.add_task("Analysing", total=0, visible=False)

        def show_left(left: int) -> None:
            total = max(left, progress.tasks[analysing].total or 0)
            progress.update(analysing, total=total, completed=total - left, visible=True)

        chosen = get_project(project, create=True)
        report = import_sources(
            chosen,
            sources,
            Options(**options),
            on_read=lambda size: progress.advance(reading, size),
            on_analysed=show_left,
        )
        finish_jobs(chosen)
    return report


def _send(remote: Remote, paths: list[Path], options: dict[str, Any]) -> "Report":
    import msgspec

    from ingest.importers.report import Report

    remote.get("status")  # so that a wrong key is found out before the upload
    report = Report()
    with _progress() as progress:
        for path in paths:
            name = "" if path == STANDARD_INPUT else path.resolve().name
            with (
                _as_one_file(path) as file,
                remote.stream(
                    "POST",
                    "imports",
                    options | {"name": name},
                    body=_blocks(file, progress),
                    headers={"Content-Type": "application/octet-stream"},
                    expected=(200, 400, 413),
                ) as response,
            ):
                answer = remote.json_of(response)
                if "problems" not in answer:
                    remote.refuse(response)
                report.add(msgspec.convert(answer, Report))
    return report


@contextmanager
def _as_one_file(path: Path) -> Iterator[IO[bytes]]:
    from ingest.importers.files.sources import from_paths

    if path == STANDARD_INPUT:
        yield sys.stdin.buffer
    elif not path.is_dir():
        with path.open("rb") as file:
            yield file
    else:
        with TemporaryFile() as packed:
            with zipfile.ZipFile(
                packed, "w", zipfile.ZIP_DEFLATED, compresslevel=1, strict_timestamps=False
            ) as archive:
                for source in from_paths([path]):
                    archive.write(source.name, source.path)
            packed.seek(0)
            yield packed


def _blocks(file: IO[bytes], progress: Progress) -> Iterator[bytes]:
    size = None
    if file.seekable():
        start = file.tell()
        size = file.seek(0, os.SEEK_END) - start
        file.seek(start)
    sending = progress.add_task("Sending", total=size)
    while block := file.read(_BLOCK_BYTES):
        progress.advance(sending, len(block))
        yield block
    progress.remove_task(sending)
    progress.add_task("Analysing", total=None)


def _progress() -> Progress:
    columns = ("{task.description}", BarColumn(), TaskProgressColumn(), TimeRemainingColumn())
    return Progress(*columns, console=console, transient=True, disable=not console.is_terminal)


def _tell(report: "Report") -> None:
    if report.cut_files:  # said first, so that the list of problems does not hide it
        console.print(report.summary(), style="yellow")
    for problem in report.problems:
        console.print(str(problem), style="red")
    if more := report.problem_count - len(report.problems):
        console.print(f"And {more:,} more.", style="red")
    for warning in report.warnings[:_WARNINGS_SHOWN]:
        console.print(str(warning), style="yellow")
    if (more := report.warning_count - _WARNINGS_SHOWN) > 0:
        console.print(f"And {more:,} more.", style="yellow")
    if not report.cut_files:
        console.print(report.summary())
    if report.waiting:
        console.print(report.waiting_summary(), style="yellow")
        for remark in report.waiting[:_WAITING_SHOWN]:
            console.print(f"  {remark}")
