"""Runs as the API shows them. `serializers` describes these fields for the OpenAPI schema."""

from collections import defaultdict
from collections.abc import Sequence
from typing import Any

from django.db.models import QuerySet

from ingest.transcript import Step
from metrics_app.analysis import Examined, examine
from metrics_app.analysis.stored_runs import STEP_VERDICT
from metrics_app.risk.stored import current_scorer, reasons_for
from metrics_app.suggestions import suggest_for_runs
from metrics_app.verdicts.shapes import StepVerdict
from review_app.api.serializers import FindingSerializer, OpinionSerializer, SuggestionSerializer
from review_app.reader import Reader
from review_app.reviews.serializers import reviews_json
from review_app.runs.opinion import shown_opinions
from traces_app.filtering.across_runs import with_complexity, with_trial_numbers
from traces_app.models import IssueRun, Run
from traces_app.text import storable_value

Json = dict[str, Any]

_OF_RUN = (
    *("trace_id", "task_type", "task_id", "variant", "complexity", "environment", "model"),
    *("duration_ms", "outcome", "outcome_basis", "ending", "claim", "stop", "has_loop"),
    *("span_count", "step_count", "tool_calls", "llm_calls", "input_tokens", "output_tokens"),
    *("cost", "risk"),
)
_OF_DETAIL = ("trace_ids", "stop_reason", "spans_left_out", "request", "final_answer", "source")
_OF_STEP = (
    *("number", "kind", "agent", "target_agent", "trace_id", "span_id", "text", "reasoning"),
    *("tool", "arguments", "result", "intervention", "paused", "incomplete", "impossible_times"),
    *("denial", "proposed_arguments"),
    *("model", "input_tokens", "output_tokens", "cost", "duration_ms", "source_index"),
)


def runs_json(run_pks: Sequence[int], reader: Reader | None = None) -> list[Json]:
    """These runs of one project, in order and without their steps, in a fixed number of queries."""
    found = {run.pk: run for run in _in_full(Run.objects.filter(pk__in=run_pks))}
    runs = [found[pk] for pk in run_pks if pk in found]
    scorer = current_scorer(runs[0].project_id) if runs else None
    reviews = reviews_json(run_pks, reader)
    suggestions = suggest_for_runs(runs)
    issues = _issue_numbers(run_pks)
    opinions = {pk: OpinionSerializer(each).data for pk, each in shown_opinions(runs).items()}
    # Made once, because making a serializer takes longer than using it.
    findings_json = FindingSerializer(many=True).to_representation
    suggestions_json = SuggestionSerializer(many=True).to_representation
    return [
        {
            **_pick(run, _OF_RUN),
            **_pick(run.detail, _OF_DETAIL),
            "trial": run.trial_number,
            "started_at": run.occurred_at if run.has_times else None,
            "scores": run.scores or {},
            "risk_reasons": reasons_for(run, scorer),
            "issues": issues[run.pk],
            "opinion": opinions.get(run.pk),
            "findings": findings_json(run.findings.all()),
            "suggestions": suggestions_json(suggestions.get(run.pk, [])),
            "reviews": reviews.get(run.pk, []),
        }
        for run in runs
    ]


def run_with_steps_json(run: Run, reader: Reader) -> Json:
    if not (listed := runs_json([run.pk], reader)):
        raise Run.DoesNotExist
    return listed[0] | steps_json(examine(run))


def steps_json(examined: Examined, verdicts: Sequence[StepVerdict] | None = None) -> Json:
    """The fields that need the run's payloads: its steps, and its request and answer uncut."""
    transcript = examined.transcript
    return {
        "request": storable_value(transcript.request),
        "final_answer": storable_value(transcript.final_answer),
        "steps": list(map(_step_json, transcript.steps, verdicts or examined.verdict.steps)),
    }


def _step_json(step: Step, judged: StepVerdict) -> Json:
    fields = _pick(step, _OF_STEP) | _pick(judged, STEP_VERDICT)
    if step.error and step.error.message:
        fields["error"] = step.error.message
    return fields | {name: storable_value(value) for name, value in fields.items() if value}


def _issue_numbers(run_pks: Sequence[int]) -> defaultdict[int, list[int]]:
    numbers = defaultdict(list)
    in_order = IssueRun.objects.filter(run__in=run_pks).order_by("issue__number")
    for run_pk, number in in_order.values_list("run", "issue__number"):
        numbers[run_pk].append(number)
    return numbers


def _in_full(runs: QuerySet[Run]) -> QuerySet[Any]:
    runs = runs.select_related("detail").defer("detail__words").prefetch_related("findings")
    return with_trial_numbers(with_complexity(runs))


def _pick(source: object, names: Sequence[str]) -> Json:
    return {name: getattr(source, name) for name in names}
