"""Runs as JSON Lines: each as the API shows it, and with all that an import needs."""

from collections.abc import Iterator
from typing import Any

import msgspec

from ingest.exporting.saved import VERSION
from ingest.exporting.saving import saved_project, saved_traces, traces_with_entries
from review_app.api.representations import runs_json, steps_json
from review_app.transfer.exporting.batches import batches
from traces_app.models import Run
from traces_app.selection import Selection

BATCH_RUNS = 200
# Readers that split on any Unicode line break would cut a record at these.
_LINE_BREAKS = {each.encode(): f"\\u{ord(each):04x}".encode() for each in "\x85\u2028\u2029"}


def run_lines(chosen: Selection) -> Iterator[bytes]:
    once = {"project": saved_project(chosen.project)}
    for pks in batches(chosen.runs, BATCH_RUNS):
        runs = {run.trace_id: run for run in Run.objects.filter(pk__in=pks)}
        traces = traces_with_entries(pks)
        for listed in runs_json(pks):
            run = runs[listed["trace_id"]]
            try:
                shown = listed | steps_json(run)
            except Run.DoesNotExist:  # deleted since the export began
                continue
            saved = {"misstep_export": VERSION, **once, "traces": saved_traces(traces[run.pk])}
            yield json_line(shown | saved)
            once = {}


def json_line(value: Any) -> bytes:
    line = msgspec.json.encode(value)
    for character, escape in _LINE_BREAKS.items():
        line = line.replace(character, escape)
    return line + b"\n"
