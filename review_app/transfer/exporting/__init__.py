"""The ways in which filtered runs leave Misstep. Each is streamed, a batch of runs at a time."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from typing import Any

from review_app.transfer.exporting.lines import run_lines
from review_app.transfer.exporting.recoveries import recovery_lines
from review_app.transfer.exporting.selection import Chosen
from review_app.transfer.exporting.table import csv_rows
from traces_app.filters import filter_runs
from traces_app.models import Project

_JSON_LINES = "application/jsonl; charset=utf-8"


@dataclass(frozen=True)
class Export:
    write: Callable[[Chosen], Iterator[bytes]]
    content_type: str
    file_name: str


EXPORTS = {
    "jsonl": Export(run_lines, _JSON_LINES, "runs.jsonl"),
    "csv": Export(csv_rows, "text/csv; charset=utf-8", "runs.csv"),
    "recoveries": Export(recovery_lines, _JSON_LINES, "recoveries.jsonl"),
}


def export(project: Project, format_name: str, filters: Mapping[str, Any]) -> Iterator[bytes]:
    """A bad filter raises `BadFilterError` here, before anything is written."""
    chosen = Chosen(project, filter_runs(project, filters), filters.get("tool"))
    return EXPORTS[format_name].write(chosen)
