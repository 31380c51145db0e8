"""Runs as JSON Lines: each as the API shows it, and with all that an import needs."""

from collections.abc import Iterator
from typing import Any

import msgspec

from ingest.exporting.saved import VERSION
from ingest.exporting.saving import saved_project, saved_traces
from metrics_app.analysis import examine_runs
from projects_app.transfer.exporting.batches import batches
from review_app.api.representations import runs_json, steps_json
from traces_app.filtering.selection import Selection

BATCH_RUNS = 200
Json = dict[str, Any]
# Readers that split on any Unicode line break would cut a record at these.
_LINE_BREAKS = {each.encode(): f"\\u{ord(each):04x}".encode() for each in "\x85\u2028\u2029"}


def run_lines(selection: Selection) -> Iterator[bytes]:
    once = {"project": saved_project(selection.project)}
    for pks in batches(selection.runs, BATCH_RUNS):
        listed = {run["trace_id"]: run for run in runs_json(pks)}
        for group in examine_runs(selection.project, pks):
            saved = saved_traces([trace.pk for examined in group for trace in examined.traces])
            for examined in group:
                if run := listed.get(examined.traces[0].trace_id):
                    traces = [saved[trace.pk] for trace in examined.traces if trace.pk in saved]
                    own = {"misstep_export": VERSION, **once, "traces": traces}
                    yield json_line(run | steps_json(examined) | own)
                    once = {}


def json_line(value: Any) -> bytes:
    line = msgspec.json.encode(value)
    for character, escape in _LINE_BREAKS.items():
        line = line.replace(character, escape)
    return line + b"\n"
