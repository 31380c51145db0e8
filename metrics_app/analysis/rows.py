"""The database rows that pages and figures read, made from a run's transcript and verdict."""

from collections.abc import Iterable, Iterator
from copy import copy
from datetime import UTC, datetime
from itertools import islice
from typing import Any

import msgspec

from ingest import transcript as told
from metrics_app.analysis.examining import Examined
from metrics_app.analysis.previews import arguments_preview, as_written, result_preview
from metrics_app.verdicts.selection import BREAKS_NO_RULE
from metrics_app.verdicts.shapes import ActionMatch, StepVerdict
from traces_app.database.bulk import Row
from traces_app.filtering.search import words_of_run
from traces_app.models.runs import CORRECTED_BY_REVIEWS, STRIP_LENGTH, STRIP_LETTERS
from traces_app.text import (
    LONG_PREVIEW_LENGTH,
    PREVIEW_LENGTH,
    json_text,
    label,
    preview,
    shorten,
    storable,
    storable_value,
)
from traces_app.vocabulary import (
    SILENT_FAILURES,
    Choice,
    Outcome,
    StepKind,
    StepStatus,
)

SENTENCE_LENGTH = 1000
_INT_MAX = 2**31 - 1
_BIGINT_MAX = 2**63 - 1


def run_row(run: Examined) -> Row:
    transcript, verdict = run.transcript, run.verdict
    first = run.traces[0]
    standing = {finding.kind for finding in verdict.findings if not finding.overruled}
    work = [step for step in transcript.steps if step.kind != StepKind.USER]
    return {
        "first_trace_id": first.pk,
        "project_id": first.project_id,
        "trace_id": first.trace_id,
        "occurred_at": _moment(transcript.started_ns) or first.first_received_at,
        "has_times": transcript.started_ns is not None,
        **_labels(transcript.labels),
        "needs_task_type": run.needs_task_type,
        **_step_counts(run),
        **_interventions(transcript.steps),
        "missed_actions": sum(match.step is None for match in verdict.reference or ()),
        "wasted_on_loops": verdict.waste.loops,
        "wasted_on_failures": verdict.waste.failed_calls,
        "wasted_on_repeats": verdict.waste.repeats,
        "min_steps": _at_most(verdict.min_steps, _INT_MAX),
        "has_reference": verdict.reference is not None,
        "has_loop": verdict.has_loop,
        "has_complaint": verdict.has_complaint,
        "escalated": verdict.escalated,
        "claimed_over_failure": verdict.claimed_over_failure,
        "suspect": verdict.outcome == Outcome.UNKNOWN and verdict.looks_suspect,
        "outcome": verdict.outcome,
        "outcome_basis": verdict.outcome_basis,
        "claim": verdict.claim,
        "stop": verdict.stop,
        "ending": transcript.ending,
        "span_count": sum(trace.span_count for trace in run.traces),
        "llm_calls": transcript.llm_calls,
        "model": _label(transcript.model),
        "input_tokens": _at_most(transcript.input_tokens, _BIGINT_MAX),
        "output_tokens": _at_most(transcript.output_tokens, _BIGINT_MAX),
        "cost": transcript.cost,
        "duration_ms": transcript.duration_ms,
        "tools_offered": len(transcript.tools) or None,
        "tools": _names(step.tool for step in verdict.steps),
        "empty_tools": _names(s.tool for s in verdict.steps if s.status == StepStatus.EMPTY),
        "agents": _names(name for step in work for name in (step.agent, step.target_agent)),
        "finding_kinds": sorted(kind.value for kind in standing),
        "scores": _jsonb(run.entries.scores or None),
        "request": preview(transcript.request or ""),
        "strip": _strip(run),
        "before_review": _before_review(run),
        "reviewed": False,  # `summarise_reviews` fills in the review columns
        "sampled": False,
    }


def _before_review(run: Examined) -> str | None:
    if run.verdict.before_review is None:
        return None
    unreviewed = copy(run)
    unreviewed.verdict = run.verdict.before_review
    row = run_row(unreviewed)
    return _jsonb({column: row[column] for column in CORRECTED_BY_REVIEWS})


def detail_row(run: Examined) -> Row:
    transcript, verdict = run.transcript, run.verdict
    reference = verdict.reference
    return {
        "run_id": run.pk,
        "trace_ids": [trace.trace_id for trace in run.traces],
        "request": _cut(transcript.request, LONG_PREVIEW_LENGTH),
        "opening": run.opening,
        "final_answer": _cut(transcript.final_answer, LONG_PREVIEW_LENGTH),
        "ending_detail": _cut(transcript.ending_detail, SENTENCE_LENGTH),
        "claim_reason": _cut(verdict.claim_reason, SENTENCE_LENGTH),
        "stop_reason": _cut(verdict.stop_reason, SENTENCE_LENGTH),
        "spans_left_out": transcript.spans_left_out,
        "source": _jsonb(transcript.source),
        "reference": None if reference is None else _jsonb([*map(_match, reference)]),
        "leads": _jsonb(verdict.leads),
        "scores": _jsonb(transcript.scores),
        "words": words_of_run(_searched_texts(transcript), transcript.attributes),
    }


def step_rows(run: Examined) -> Iterator[Row]:
    run_id = run.pk
    for step, judged in run.steps():
        episode, reason = judged.episode, judged.choice_reason
        yield {
            "run_id": run_id,
            "number": step.number,
            "kind": step.kind,
            "status": judged.status,
            "tool": _label(judged.tool),
            "role": judged.role,
            "failure": judged.failure,
            "choice": judged.choice,
            "arguments_match": judged.arguments_match,
            "taken_for": _label(judged.taken_for),
            "response": episode.response if episode else None,
            "recovered": episode.recovered if episode else None,
            "loop_start": judged.loop_start,
            "call_key": judged.call_key,
            "agent": _label(step.agent),
            "target_agent": _label(step.target_agent),
            "depth": step.depth,
            "turn": step.turn,
            "intervention": step.intervention,
            "paused": step.paused,
            "incomplete": step.incomplete,
            "duration_ms": step.duration_ms,
            "source_index": _at_most(step.source_index, _INT_MAX),
            "anchors": list(step.anchors),
            "choice_reason": None if reason == BREAKS_NO_RULE else _cut(reason, SENTENCE_LENGTH),
            "error": _cut(judged.error, PREVIEW_LENGTH),
            "arguments": arguments_preview(step),
            "result": result_preview(step),
            "text": _preview(step.text),
        }


def reason_for_choice(choice: str | None, stored_reason: str | None) -> str | None:
    """Restores the reason that `step_rows` leaves out."""
    return stored_reason or (BREAKS_NO_RULE if choice == Choice.RIGHT else None)


def finding_rows(run: Examined) -> Iterator[Row]:
    for finding in run.verdict.findings:
        yield {
            "run_id": run.pk,
            "kind": finding.kind,
            "step": finding.step,
            "tool": _label(run.verdict.steps[finding.step - 1].tool) if finding.step else None,
            "message": _cut(finding.message, SENTENCE_LENGTH),
            "steps": list(finding.steps),
            "wasted_tokens": _at_most(finding.wasted_tokens, _BIGINT_MAX),
            "overruled": finding.overruled,
            "worked_round": finding.worked_round,
            "check_name": _label(finding.check_name),
        }


def _labels(labels: told.Labels) -> Row:
    return {
        "task_type": _label(labels.task_type),
        "task_id": _label(labels.task_id),
        "trial": _at_most(labels.trial, _INT_MAX),
        "variant": _label(labels.variant),
        "stated_complexity": _label(labels.complexity),
        "environment": _label(labels.environment),
    }


def _step_counts(run: Examined) -> Row:
    steps = run.verdict.steps
    calls = [judged for step, judged in run.steps() if step.kind == StepKind.TOOL]
    statuses = [call.status for call in calls if call.status != StepStatus.UNKNOWN]
    choices = [step.choice for step in steps if step.choice]
    matches = [step.arguments_match for step in steps if step.arguments_match is not None]
    episodes = [step.episode for step in steps if step.episode]
    return {
        "step_count": len(steps),
        "agent_steps": sum(step.kind != StepKind.USER for step in run.transcript.steps),
        "choices_judged": len(choices),
        "choices_right": choices.count(Choice.RIGHT),
        "arguments_judged": len(matches),
        "arguments_right": sum(matches),
        "tool_calls": len(calls),
        "calls_judged": len(statuses),
        "calls_worked": len(statuses) - statuses.count(StepStatus.ERROR),
        "silent_failures": sum(call.failure in SILENT_FAILURES for call in calls),
        "episodes": len(episodes),
        "episodes_recovered": sum(episode.recovered for episode in episodes),
    }


def _interventions(steps: list[told.Step]) -> Row:
    marked = [step.number for step in steps if step.intervention]
    before = steps[: marked[0] - 1] if marked else []
    return {
        "interventions": len(marked),
        "first_intervention": sum(s.kind != StepKind.USER for s in before) if marked else None,
    }


def _strip(run: Examined) -> str:
    def look(step: told.Step, judged: StepVerdict) -> str:
        if judged.status == StepStatus.ERROR:
            return "error"
        if judged.loop_start:
            return "loop"
        if step.kind in (StepKind.TOOL, StepKind.HANDOFF):
            return judged.status
        return "user" if step.kind == StepKind.USER else "message"

    return "".join(STRIP_LETTERS[look(*pair)] for pair in islice(run.steps(), STRIP_LENGTH))


def _searched_texts(transcript: told.Transcript) -> Iterator[str]:
    """The most searched texts come first, because only so many words of a run are indexed."""
    labels = transcript.labels
    texts = [transcript.request, transcript.final_answer, transcript.ending_detail]
    texts += [labels.task_type, labels.task_id]
    texts += [step.error.message for step in transcript.steps if step.error]
    texts += [step.tool for step in transcript.steps]
    for step in transcript.steps:
        texts += [step.text, as_written(step.arguments)]
    texts += [step.reasoning for step in transcript.steps]  # also what is said beside a call
    texts += [step.result for step in transcript.steps]
    return filter(None, texts)


def _match(match: ActionMatch) -> dict[str, Any]:
    arguments = match.expected.arguments
    return {
        "name": match.expected.name,
        "arguments": None if arguments is None else json_text(arguments),
        "step": match.step,
        "differences": match.differences,
    }


def _names(names: Iterable[str | None]) -> list[str]:
    return sorted(label(name) for name in set(names) if name)


def _moment(time_ns: int | None) -> datetime | None:
    return None if time_ns is None else datetime.fromtimestamp(time_ns // 1000 / 1e6, UTC)


def _at_most(number: int | None, limit: int) -> int | None:
    """A number too large for its column cannot be a real count, so it is stored as unknown."""
    return number if number is not None and abs(number) <= limit else None


def _label(text: str | None) -> str | None:
    return None if text is None else label(text)


def _preview(text: str | None) -> str | None:
    return None if text is None else preview(text)


def _cut(text: str | None, length: int) -> str | None:
    return None if text is None else storable(shorten(text, length))


def _jsonb(value: Any) -> str | None:
    return None if value is None else json_text(storable_value(msgspec.to_builtins(value)))
