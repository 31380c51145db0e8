"""The parts of the run page that load on demand."""

from dataclasses import asdict
from typing import Any

from django.http import Http404, HttpResponse
from django.shortcuts import render
from django_htmx.http import trigger_client_event

from metrics_app.analysis import examine
from metrics_app.analysis.rows import reason_for_choice
from review_app.runs.excerpts import MOST_SPANS_OPENED, Excerpt, find_in_run, open_span, open_step
from review_app.runs.head import analysis_state
from review_app.runs.payloads import is_image, render_data, render_prose
from review_app.runs.place import Place, find_run, number_in
from review_app.runs.search import parts_of
from review_app.runs.step_parts import Part, shown_parts
from review_app.runs.transcript import ShownTranscript
from traces_app.access.gates import Role, project_page
from traces_app.entries.entering import find_trace, traces_of_same_run
from traces_app.models import Project, Run
from traces_app.text import json_text, preview, storable

_HITS_SHOWN = 100
_IMAGES_SHOWN = 12
_SPANS_LISTED = 20
_CONTEXT_SHOWN = 50


@project_page(Role.VIEWER)
def steps(request: Any, project: Project, trace_id: str) -> HttpResponse:
    """The section that has step `at`, with buttons for `earlier` or `later` steps, or both."""
    mode = Place.of(request, queued="mode" in request.GET).mode
    shown = ShownTranscript(request, find_run(project, trace_id), mode)
    context = shown.context(number_in(request.GET, "at") or 1)
    return render(
        request, "review_app/runs/steps.html", context | {"more": request.GET.get("more")}
    )


@project_page(Role.VIEWER)
def step(request: Any, project: Project, trace_id: str, number: int) -> HttpResponse:
    run = find_run(project, trace_id)
    excerpt = _excerpt(run, number)
    asked = excerpt.step.target_agent and _request(run)
    if row := run.steps.filter(number=number).first():
        row.choice_reason = reason_for_choice(row.choice, row.choice_reason)
    context = {
        "run": run,
        "step": excerpt.step,
        "row": row,
        "parts": shown_parts(excerpt.step),
        "asked": Part("request", render_prose(asked)) if asked else None,
        "reasoning_start": preview(excerpt.step.reasoning or ""),
        "model": preview(excerpt.step.model or ""),
        "images": [image for image in excerpt.step.images if is_image(image)][:_IMAGES_SHOWN],
        "spans": [(span.span_id, preview(span.name)) for span in excerpt.spans[:_SPANS_LISTED]],
    }
    return render(request, "review_app/runs/step_body.html", context)


@project_page(Role.VIEWER)
def step_text(
    request: Any, project: Project, trace_id: str, number: int, part: str
) -> HttpResponse:
    """All of one part of a step, however long."""
    text = parts_of(_excerpt(find_run(project, trace_id), number).step).get(part)
    if text is None:
        raise Http404("This step has no such part.")
    return _as_text(text)


@project_page(Role.VIEWER)
def span(request: Any, project: Project, trace_id: str, span_id: str) -> HttpResponse:
    run = find_run(project, trace_id)
    context = {"run": run, "span_id": span_id, "content": render_data(_span(run, span_id))}
    return render(request, "review_app/runs/span.html", context)


@project_page(Role.VIEWER)
def span_json(request: Any, project: Project, trace_id: str, span_id: str) -> HttpResponse:
    return _as_text(json_text(_span(find_run(project, trace_id), span_id)))


@project_page(Role.VIEWER)
def briefing(request: Any, project: Project, trace_id: str) -> HttpResponse:
    """What the agent knew before its first step."""
    transcript = examine(find_run(project, trace_id)).transcript
    texts = [("request", transcript.request), ("instructions", transcript.instructions)]
    texts += [("earlier message", text) for text in transcript.context[-_CONTEXT_SHOWN:]]
    context = {
        "parts": [Part(name, render_prose(text)) for name, text in texts if text],
        "tools": [preview(name) for name in transcript.tools],
    }
    return render(request, "review_app/runs/briefing.html", context)


@project_page(Role.VIEWER)
def search(request: Any, project: Project, trace_id: str) -> HttpResponse:
    run, text = find_run(project, trace_id), request.GET.get("find", "").strip()
    hits = find_in_run(run, text) if text else []
    context = {"text": storable(text), "hits": hits[:_HITS_SHOWN], "count": len(hits)}
    return render(request, "review_app/runs/hits.html", context)


@project_page(Role.VIEWER)
def changes(request: Any, project: Project, trace_id: str) -> HttpResponse:
    """Polled while a run may still change. Tells the page once its `stamp` is out of date."""
    trace = find_trace(project, trace_id)
    response = HttpResponse(status=204)
    if trace and analysis_state(traces_of_same_run(trace))["stamp"] != request.GET.get("stamp"):
        trigger_client_event(response, "runchange")
    return response


def _excerpt(run: Run, number: int) -> Excerpt:
    excerpt = open_step(run, number)
    if excerpt is None:
        raise Http404("This run has no such step.")
    return excerpt


def _request(run: Run) -> str | None:
    """The whole request, or for a very large run, its stored start."""
    is_large = run.span_count > MOST_SPANS_OPENED
    return run.detail.request if is_large else examine(run).transcript.request


def _span(run: Run, span_id: str) -> dict[str, Any]:
    found = open_span(run, span_id)
    if found is None:
        raise Http404("This run has no such span.")
    return {name: value for name, value in asdict(found).items() if value}


def _as_text(text: str) -> HttpResponse:
    return HttpResponse(storable(text), content_type="text/plain; charset=utf-8")
