"""Opens or searches the steps and spans of a run. Of a very large run, only a part is read."""

import re
from collections.abc import Collection
from dataclasses import dataclass, replace
from itertools import repeat

from ingest.otlp.convert import join_logs, spans_from_request
from ingest.spans import Span
from ingest.steps import build_transcript, read_trace
from ingest.storage import StoredTrace, load_outlines, load_requests
from ingest.storage.sorting import request_of_spans
from ingest.transcript import Step
from metrics_app.analysis import examine
from metrics_app.analysis.garbage import without_garbage_collection
from metrics_app.analysis.grouping import turn_of
from metrics_app.analysis.previews import result_preview
from metrics_app.analysis.reading import within_span_limit
from review_app.runs.search import Hit, find_in_steps, spans_that_may_hold
from traces_app import models
from traces_app.text import preview
from traces_app.vocabulary import StepKind

MOST_SPANS_OPENED = 2_000  # reading more would make the page slow
_NEIGHBOURS = 50  # on each side: a call's result can lie in the prompt of the next model call
_NEIGHBOURS_OF_A_HIT = 3  # fewer, because there may be thousands of hits
_MOST_HOLDERS = 0.2  # as a share of the spans; with their neighbours, more would be nearly all
_SPAN_ID = re.compile(r"[0-9a-f]{16}\b")  # within an anchor, after its trace's tag


@dataclass(frozen=True)
class Excerpt:
    step: Step
    spans: list[Span]  # those that the step was read from


def open_step(run: models.Run, number: int) -> Excerpt | None:
    if run.span_count > MOST_SPANS_OPENED and (excerpt := _from_its_neighbourhood(run, number)):
        return excerpt
    examined = examine(run)
    steps = examined.transcript.steps
    return _excerpt(steps[number - 1], examined.spans) if 1 <= number <= len(steps) else None


def open_span(run: models.Run, span_id: str) -> Span | None:
    if run.span_count > MOST_SPANS_OPENED:
        spans = [span for trace in _neighbourhoods(run, {span_id}) for span in trace]
    else:
        spans = examine(run).spans
    return next((span for span in spans if span.span_id == span_id), None)


def spans_with_steps(run: models.Run) -> tuple[list[Span], dict[str, int]]:
    """All spans, in a very large run without their content, and the step of each span id."""
    if run.span_count > MOST_SPANS_OPENED:
        traces = sorted(models.Trace.objects.filter(run=run), key=lambda t: turn_of(t).place)
        spans = load_outlines(trace.pk for trace in within_span_limit(traces))
        stored = run.steps.exclude(kind=StepKind.USER).values_list("number", "anchors")
        steps = [(number, _SPAN_ID.findall(" ".join(anchors))) for number, anchors in stored]
    else:
        examined = examine(run)
        acts = (step for step in examined.transcript.steps if step.kind != StepKind.USER)
        spans, steps = examined.spans, [(s.number, [s.span_id, *s.span_ids]) for s in acts]
    # A span that several steps were read from leads to the one that it is the main span of.
    step_of = {span_id: number for number, ids in reversed(steps) for span_id in ids}
    return spans, step_of | {ids[0]: number for number, ids in reversed(steps) if ids}


@without_garbage_collection()
def find_in_run(run: models.Run, text: str) -> list[Hit]:
    if run.span_count > MOST_SPANS_OPENED and (hits := _find_in_parts(run, text)) is not None:
        return hits
    return list(find_in_steps(examine(run).transcript.steps, text))


def _find_in_parts(run: models.Run, text: str) -> list[Hit] | None:
    """Reads only around the spans that may hold the text. None if the whole run has to be read."""
    traces = _stored_traces(run)
    holders = [spans_that_may_hold(trace, text) for trace in traces]
    if sum(map(len, holders)) > run.span_count * _MOST_HOLDERS:
        return None
    steps = _steps_of(run, list(map(_around, traces, holders, repeat(_NEIGHBOURS_OF_A_HIT))))
    hits = [(steps[hit.step - 1], hit) for hit in find_in_steps(steps, text)]
    stored = run.steps.filter(anchors__0__in=[step.anchors[0] for step, _ in hits])
    rows = {row.anchors[0]: row for row in stored}
    numbered = []
    for step, hit in hits:
        if (row := rows.get(step.anchors[0])) is None or not _is_same(step, row):
            return None
        numbered.append(replace(hit, step=row.number))
    return sorted(numbered, key=lambda hit: hit.step)


def _from_its_neighbourhood(run: models.Run, number: int) -> Excerpt | None:
    """The step as read from the nearby spans alone, if that matches the stored step."""
    row = run.steps.filter(number=number).first() if number <= run.step_count else None
    if row is None:
        return None
    traces = _neighbourhoods(run, set(_SPAN_ID.findall(" ".join(row.anchors))))
    step = next((step for step in _steps_of(run, traces) if _is_same(step, row)), None)
    spans = [span for trace in traces for span in trace]
    return _excerpt(replace(step, number=number), spans) if step else None


def _steps_of(run: models.Run, traces: list[list[Span]]) -> list[Step]:
    settings = run.project.settings
    read = [read_trace(spans, settings) for spans in traces if spans]
    return build_transcript(read, settings).steps if read else []


def _is_same(step: Step, row: models.Step) -> bool:
    previews = [preview(step.text or ""), result_preview(step) or ""]
    stored = [row.text or "", row.result or ""]
    return step.anchors[0] == row.anchors[0] and step.kind == row.kind and previews == stored


def _excerpt(step: Step, spans: list[Span]) -> Excerpt:
    span_ids = {step.span_id, *step.span_ids}
    return Excerpt(step, [span for span in spans if span.span_id in span_ids])


def _neighbourhoods(run: models.Run, span_ids: Collection[str]) -> list[list[Span]]:
    """One list for each of the run's traces. It is empty if the trace has none of these spans."""
    return [_around(trace, span_ids, _NEIGHBOURS) for trace in _stored_traces(run)]


def _stored_traces(run: models.Run) -> list[StoredTrace]:
    pks = models.Trace.objects.filter(run=run).values_list("pk", flat=True)
    return list(load_requests(pks).values())


def _around(trace: StoredTrace, span_ids: Collection[str], neighbours: int) -> list[Span]:
    """These spans, those that began just before or after them, and the ancestors of all."""
    items = {
        span.span_id.hex(): (resource, scope, span)
        for resource in trace.spans.resource_spans
        for scope in resource.scope_spans
        for span in scope.spans
    }
    by_start = sorted(items, key=lambda span_id: items[span_id][2].start_time_unix_nano)
    places = [at for at, span_id in enumerate(by_start) if span_id in span_ids]
    kept: set[str] = set()
    for at in places:
        for span_id in by_start[max(0, at - neighbours) : at + neighbours + 1]:
            while span_id in items and span_id not in kept:
                kept.add(span_id)
                span_id = items[span_id][2].parent_span_id.hex()
    spans = spans_from_request(request_of_spans(items[each] for each in items if each in kept))
    if spans:
        join_logs(spans, trace.logs)
    return spans
