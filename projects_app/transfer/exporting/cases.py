"""Runs as regression cases: what the agent was given, what its tools answered, what went wrong."""

from collections.abc import Iterator
from itertools import chain

from ingest.transcript import Step, ToolDefinition, Transcript
from metrics_app.analysis import Examined, examine_runs
from metrics_app.verdicts.shapes import StepVerdict
from projects_app.transfer.exporting.batches import batches
from projects_app.transfer.exporting.lines import BATCH_RUNS, Json, json_line
from review_app.api.representations import runs_json
from traces_app.filtering.selection import Selection
from traces_app.text import storable_value
from traces_app.vocabulary import StepKind

LAYOUT_VERSION = 1


def case_lines(selection: Selection) -> Iterator[bytes]:
    for pks in batches(selection.runs, BATCH_RUNS):
        listed = {run["trace_id"]: run for run in runs_json(pks)}
        for examined in chain.from_iterable(examine_runs(selection.project, pks)):
            if run := listed.get(examined.traces[0].trace_id):
                yield json_line(storable_value(_case(examined, run)))


def _case(examined: Examined, run: Json) -> Json:
    transcript = examined.transcript
    return {
        "misstep_case": LAYOUT_VERSION,
        **_pick(run, "trace_id", "task_type", "task_id", "variant", "outcome"),
        "instructions": transcript.instructions,
        "context": transcript.context,
        "request": transcript.request,
        "user_turns": [step.text for step in transcript.steps if step.kind is StepKind.USER],
        "tools": _tools(transcript),
        "calls": [_call(step, verdict) for step, verdict in examined.steps() if step.tool],
        "final_answer": transcript.final_answer,
        "expected_actions": _expected_actions(transcript),
        "went_wrong": _went_wrong(run),
    }


def _tools(transcript: Transcript) -> list[Json]:
    """The tools that were on offer or, if the sender did not say, those that were called."""
    called = {step.tool: ToolDefinition(step.tool) for step in transcript.steps if step.tool}
    return [
        {"name": tool.name, "description": tool.description, "parameters": tool.schema}
        for tool in (transcript.tools or called).values()
    ]


def _call(step: Step, verdict: StepVerdict) -> Json:
    return {
        "step": step.number,
        "agent": step.agent,
        "tool": step.tool,
        "arguments": step.arguments,
        "result": step.result,
        "error": step.error and (step.error.message or step.error.type or "Error"),
        "failure": verdict.failure,
    }


def _expected_actions(transcript: Transcript) -> list[Json] | None:
    actions = transcript.labels.expected_actions
    if actions is None:
        return None
    return [{"name": action.name, "arguments": action.arguments} for action in actions]


def _went_wrong(run: Json) -> Json:
    findings = [finding for finding in run["findings"] if not finding["overruled"]]
    return {
        "findings": [_pick(each, "kind", "step", "message") for each in findings],
        "reviews": [_pick(each, "origin_step", "cause", "note") for each in run["reviews"]],
        "suggestions": [_pick(each, "step", "cause", "reason") for each in run["suggestions"]],
    }


def _pick(source: Json, *names: str) -> Json:
    return {name: source[name] for name in names}
