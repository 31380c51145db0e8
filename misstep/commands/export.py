"""`misstep export`: filtered runs as CSV or JSON Lines."""

import gzip
import sys
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from enum import StrEnum
from pathlib import Path
from typing import IO, Annotated

import typer

from misstep.cli import DataDir, Project, app, console, fail, get_project, open_store
from misstep.command_line.filter_options import Filters, with_filters
from misstep.command_line.remote import Remote, Url
from misstep.system.files import replacing


class Format(StrEnum):
    JSONL = "jsonl"
    CSV = "csv"
    RECOVERIES = "recoveries"
    CASES = "cases"


@app.command()
@with_filters
def export(
    filters: Filters,
    file: Annotated[
        Path | None,
        typer.Argument(dir_okay=False, help="Default: standard output. A .gz file is gzipped."),
    ] = None,
    output: Annotated[
        Path | None, typer.Option("--output", "-o", dir_okay=False, help="The same as FILE.")
    ] = None,
    format_: Annotated[
        Format | None,
        typer.Option("--format", case_sensitive=False, help="jsonl, unless FILE ends in .csv."),
    ] = None,
    project: Project = "default",
    data_dir: DataDir = None,
    url: Url = None,
) -> None:
    """Export runs as CSV, JSON Lines that `misstep import` reads, recoveries or test cases."""
    path = None if str(output or file) == "-" else output or file
    is_table = path and path.name.lower().removesuffix(".gz").endswith(".csv")
    name = (format_ or (Format.CSV if is_table else Format.JSONL)).value
    if url:
        with Remote(url, project).stream("GET", "export", filters | {"format": name}) as response:
            _write(response.iter_bytes(), path)
        return
    with open_store(data_dir):
        from misstep.command_line.parallel import parallel_map
        from projects_app.transfer.exporting import EXPORTS
        from projects_app.transfer.exporting.lines import run_lines
        from traces_app.filtering.selection import Selection

        chosen = Selection.of(get_project(project), filters)
        is_lines = name == Format.JSONL  # the one that reads every span again
        _write(run_lines(chosen, parallel_map) if is_lines else EXPORTS[name].write(chosen), path)


def _write(blocks: Iterable[bytes], path: Path | None) -> None:
    size = 0
    try:
        with _opened(path) as file:
            for block in blocks:
                size += file.write(block)
    except BrokenPipeError:
        raise  # such as `| head`, which Typer ends quietly
    except OSError as error:
        fail(f"Cannot write {path or 'the output'}: {error.strerror}")
    if size == 0:
        console.print("No runs match these filters.")
    elif path:
        console.print(f"Wrote {path}.")


@contextmanager
def _opened(path: Path | None) -> Iterator[IO[bytes] | gzip.GzipFile]:
    if path is None:
        yield sys.stdout.buffer
        sys.stdout.buffer.flush()
        return
    in_place = path.is_symlink() or (path.exists() and not path.is_file())  # such as /dev/stdout
    with path.open("wb") if in_place else replacing(path) as file:
        if path.suffix.lower() == ".gz":
            with gzip.GzipFile(path.name, "wb", fileobj=file) as compressed:
                yield compressed
        else:
            yield file
