"""The ways in which filtered runs leave Misstep. Each is streamed, a batch of runs at a time."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass

from projects_app.transfer.exporting.cases import case_lines
from projects_app.transfer.exporting.lines import run_lines
from projects_app.transfer.exporting.recoveries import recovery_lines
from projects_app.transfer.exporting.table import csv_rows
from traces_app.filtering.selection import Selection

_JSON_LINES = "application/jsonl; charset=utf-8"


@dataclass(frozen=True)
class Export:
    write: Callable[[Selection], Iterator[bytes]]
    content_type: str
    file_name: str


EXPORTS = {
    "jsonl": Export(run_lines, _JSON_LINES, "runs.jsonl"),
    "csv": Export(csv_rows, "text/csv; charset=utf-8", "runs.csv"),
    "recoveries": Export(recovery_lines, _JSON_LINES, "recoveries.jsonl"),
    "cases": Export(case_lines, _JSON_LINES, "cases.jsonl"),
}
