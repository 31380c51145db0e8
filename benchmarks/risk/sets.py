"""Reads public agent runs as the product does, with no database, and hides their labels."""

from collections import defaultdict
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from ingest.importers.files.sources import from_paths
from ingest.importers.reading import read
from ingest.importers.shapes import Options, Verdict
from ingest.otlp.convert import spans_from_request
from ingest.otlp.messages import TracesRequest
from ingest.steps import build_transcript, read_trace
from ingest.transcript import Transcript
from metrics_app.risk.inputs import risk_inputs
from metrics_app.risk.scoring import Subject
from metrics_app.verdicts import Entries, judge
from traces_app.project_settings import ProjectSettings
from traces_app.vocabulary import Outcome

SETS = {
    "Airline support": ["tau-bench/*.json", "tau2-bench/airline*"],
    "Retail and telecom support": [
        "agentrx/tau_dataset*",
        "tau2-bench/retail*",
        "tau2-bench/telecom*",
    ],
    "Office tasks": ["agentdojo/runs"],
    "Terminal tasks": ["terminal-bench/*.tar.xz"],
    "Repository fixes": ["swe-bench/*.tar.xz", "swe-bench/*.csv"],
}
SETTINGS = ProjectSettings()


class Case(NamedTuple):
    run: Subject
    suspect: bool
    failed: bool  # the hidden outcome
    transcript: Transcript


def read_transcripts(
    folder: Path, patterns: list[str]
) -> tuple[dict[str, Transcript], dict[str | None, Outcome | None]]:
    """The transcripts by trace id, and the outcomes that tables of verdicts give by task id."""
    paths = [path for pattern in patterns for path in sorted(folder.glob(pattern))]
    spans, outcome_of_task = defaultdict(dict), {}
    for _, item in read(from_paths(paths), Options()):
        if isinstance(item, TracesRequest):
            for span in spans_from_request(item):
                spans[span.trace_id][span.span_id] = span
        elif isinstance(item, Verdict):
            outcome_of_task[item.target.task_id] = item.outcome
    transcripts = {
        trace_id: build_transcript([read_trace(list(by_id.values()), SETTINGS)], SETTINGS)
        for trace_id, by_id in sorted(spans.items())
    }
    return transcripts, outcome_of_task


def load(folder: Path, patterns: list[str]) -> list[Case]:
    transcripts, outcome_of_task = read_transcripts(folder, patterns)
    cases = []
    for trace_id, transcript in transcripts.items():
        outcome = transcript.labels.outcome or outcome_of_task.get(transcript.labels.task_id)
        if outcome in (Outcome.SUCCESS, Outcome.FAILURE):
            cases.append(_case(trace_id, without_labels(transcript), outcome == Outcome.FAILURE))
    return cases


def without_labels(transcript: Transcript) -> Transcript:
    hidden = dict.fromkeys(["outcome", "expected_actions", "min_steps", "task_id", "trial"])
    return replace(transcript, labels=replace(transcript.labels, **hidden))


def _case(trace_id: str, transcript: Transcript, failed: bool) -> Case:
    view = judge(transcript, Entries(), SETTINGS).ungraded
    inputs = risk_inputs(transcript, view, SETTINGS)
    subject = Subject(trace_id, transcript.labels.task_type or "", inputs)
    return Case(subject, view.suspect, failed, transcript)
