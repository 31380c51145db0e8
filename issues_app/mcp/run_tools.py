"""The tools that find runs and read them."""

from collections.abc import Iterator
from typing import Annotated

from django.urls import reverse
from msgspec import Meta

from issues_app.mcp.tool import (
    Caller,
    Filters,
    Json,
    Limit,
    Offset,
    Tool,
    ToolError,
    as_many_as_fit,
    page_of,
    pick,
)
from metrics_app.analysis import examine
from review_app.api.representations import runs_json
from review_app.runs.excerpts import open_step
from review_app.runs.ordering import DEFAULT_SORT, SORTS, Order
from review_app.runs.search import parts_of
from traces_app.entries.entering import runs_named, why_no_run
from traces_app.models import Run, Step
from traces_app.text import preview, storable
from traces_app.vocabulary import StepKind

STEPS_IN_A_PAGE = 60
CHARACTERS_IN_A_PAGE = 3_500  # JSON takes up to six bytes for a character
_SUMMARY_LIST_BYTES = 2_000
_LABELS = ("trace_id", "task_type", "task_id", "variant", "outcome", "ending", "step_count", "risk")

TraceId = Annotated[str, Meta(max_length=64, description="From search_runs, or from a brief.")]


class SearchRuns(Tool):
    """Find runs of the agent by words and filters. Gives each run's labels, outcome, kinds of
    finding and the start of its request. `risk` is a guess from 0 to 1 that the run failed, and
    is no outcome. Read a run with get_transcript."""

    name = "search_runs"

    words: Annotated[
        str, Meta(max_length=500, description="Words in the run, or an exact task or trace id.")
    ] = ""
    filters: Filters = {}
    sort: Annotated[
        str,
        Meta(description="A minus sign puts the highest first.", extra_json_schema={"enum": SORTS}),
    ] = DEFAULT_SORT
    limit: Limit = 10
    offset: Offset = 0

    def answer(self, caller: Caller) -> Json:
        if self.sort not in SORTS:
            raise ToolError(f"sort: Choose one of {', '.join(SORTS)}.")
        selection = caller.selection(self.filters | ({"q": self.words} if self.words else {}))
        runs = Order.named(self.sort).apply(selection.runs)[self.offset :][: self.limit + 1]
        rows = [
            pick(run, *_LABELS, "suspect", "request")
            | {"started_at": run.occurred_at if run.has_times else None}
            | {"findings": run.finding_kinds}
            for run in runs
        ]
        return page_of(rows, self.offset, self.limit) | {"url": caller.address(selection.url())}


class GetTranscript(Tool):
    """Read one run in pages, with each step's text cut to a line. The first page also has the
    run's findings, reviews and the steps where it probably went wrong. To read around a step,
    set `from_step` a little before it. get_step gives a step's full text."""

    name = "get_transcript"

    trace_id: TraceId
    from_step: Annotated[
        int, Meta(ge=1, le=10**9, description="To read on, pass the answer's `next_step`.")
    ] = 1

    def answer(self, caller: Caller) -> Json:
        run = _run(caller, self.trace_id)
        if self.from_step > max(run.step_count, 1):
            raise ToolError(f"from_step: The run has {run.step_count} steps.")
        rows = run.steps.filter(number__gte=self.from_step)[:STEPS_IN_A_PAGE]
        steps = as_many_as_fit(map(_step, rows))
        following = self.from_step + len(steps)
        return {
            **(_summary(run, caller) if self.from_step == 1 else {}),
            "steps": steps,
            "next_step": following if following <= run.step_count else None,
        }


class GetStep(Tool):
    """Read the full text of one step in pages: what was said, or a call's arguments, result and
    error, and the model's reasoning. Step 0 is the system prompt and the request."""

    name = "get_step"

    trace_id: TraceId
    step: Annotated[int, Meta(ge=0, le=10**9, description="Its number in the transcript.")]
    offset: Annotated[
        int, Meta(ge=0, description="In characters. To read on, pass the answer's `next_offset`.")
    ] = 0

    def answer(self, caller: Caller) -> Json:
        parts = self._parts(_run(caller, self.trace_id))
        end = self.offset + CHARACTERS_IN_A_PAGE
        length = sum(map(len, parts.values()))
        return {
            **dict(_between(parts, self.offset, end)),
            "characters": length,
            "next_offset": end if end < length else None,
        }

    def _parts(self, run: Run) -> dict[str, str]:
        if self.step == 0:
            transcript = examine(run).transcript
            given = {"request": transcript.request, "instructions": transcript.instructions}
            return {name: text for name, text in given.items() if text}
        if excerpt := open_step(run, self.step):
            return parts_of(excerpt.step)
        raise ToolError(f"step: The run has {run.step_count} steps.")


def _run(caller: Caller, trace_id: str) -> Run:
    if run := runs_named(caller.project, trace_id).first():
        return run
    raise ToolError(why_no_run(caller.project, trace_id))


def _summary(run: Run, caller: Caller) -> Json:
    if not (listed := runs_json([run.pk], caller.reader)):
        raise Run.DoesNotExist
    shown = listed[0]
    findings = [finding for finding in shown["findings"] if not finding["overruled"]]

    def briefly(rows: list[Json], *names: str, text: str) -> list[Json]:
        cut = ({name: row[name] for name in names} | {text: preview(row[text])} for row in rows)
        return as_many_as_fit(cut, _SUMMARY_LIST_BYTES)

    return {
        **pick(run, *_LABELS, "suspect", "request"),
        "url": caller.address(reverse("run", args=[caller.project.name, run.trace_id])),
        "issues": shown.get("issues"),
        "finding_count": len(findings),
        "findings": briefly(findings, "kind", "step", text="message"),
        "reviews": briefly(shown["reviews"], "reviewer", "origin_step", "cause", text="note"),
        "suggested_origins": briefly(shown["suggestions"], "step", "cause", text="reason"),
    }


def _step(step: Step) -> Json:
    return {
        **pick(step, "number", "kind", "tool", "target_agent", "arguments", "result", "text"),
        "agent": step.agent if step.depth or step.kind == StepKind.HANDOFF else None,
        "failure": step.failure,
        "loop_start": step.loop_start,
    }


def _between(parts: dict[str, str], start: int, end: int) -> Iterator[tuple[str, str]]:
    """What falls between two positions, if the parts are laid end to end."""
    for name, text in parts.items():
        if piece := text[max(0, start) : max(0, end)]:
            yield name, storable(piece)
        start, end = start - len(text), end - len(text)
