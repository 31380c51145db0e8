"""Runs as JSON Lines: each as the API shows it, and with all that an import needs."""

from collections.abc import Callable, Iterable, Iterator
from functools import partial
from itertools import chain
from typing import Any

import msgspec

from ingest.exporting.saved import VERSION
from ingest.exporting.saving import saved_project, saved_traces
from metrics_app.analysis import examine_runs
from metrics_app.analysis.garbage import without_garbage_collection
from metrics_app.analysis.stored_runs import stored_step_verdicts
from projects_app.transfer.exporting.batches import batches_of_spans
from review_app.api.representations import runs_json, steps_json
from traces_app.filtering.selection import Selection
from traces_app.models import Project

Json = dict[str, Any]
MapBatches = Callable[
    [Callable[[list[int]], list[bytes]], Iterable[list[int]]], Iterable[list[bytes]]
]

BATCH_RUNS = 200  # of cases and recoveries
BATCH_SPANS = 4000  # of whole runs
# Readers that split on any Unicode line break would cut a record at these.
_LINE_BREAKS = {each.encode(): f"\\u{ord(each):04x}".encode() for each in "\x85\u2028\u2029"}


def run_lines(selection: Selection, map_batches: MapBatches = map) -> Iterator[bytes]:
    """`map_batches` may share the batches among processes. It must keep their order."""
    work = partial(_lines_of, selection.project.pk)
    lines = chain.from_iterable(map_batches(work, batches_of_spans(selection.runs, BATCH_SPANS)))
    if first := next(lines, None):
        fields = msgspec.json.decode(first, type=dict[str, msgspec.Raw])
        yield json_line({**fields, "project": saved_project(selection.project)})
        yield from lines


@without_garbage_collection()
def _lines_of(project_pk: int, run_pks: list[int]) -> list[bytes]:
    lines = []
    listed = {run["trace_id"]: run for run in runs_json(run_pks)}
    project = Project.objects.get(pk=project_pk)
    for group in examine_runs(project, run_pks):
        verdicts = stored_step_verdicts(project, group)
        saved = saved_traces([trace for examined in group for trace in examined.traces])
        for examined in group:
            if run := listed.get(examined.traces[0].trace_id):
                traces = [saved[trace.pk] for trace in examined.traces if trace.pk in saved]
                own = {"misstep_export": VERSION, "traces": traces}
                lines.append(json_line(run | steps_json(examined, verdicts.get(examined.pk)) | own))
    return lines


def json_line(value: Any) -> bytes:
    line = msgspec.json.encode(value)
    for character, escape in () if line.isascii() else _LINE_BREAKS.items():
        line = line.replace(character, escape)
    return line + b"\n"
