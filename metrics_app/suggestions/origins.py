"""Gathers the evidence on a stored run from narrow rows, in a fixed number of queries."""

from dataclasses import replace

from django.db.models import F, FilteredRelation, Q

from metrics_app.suggestions.departure import CallRow, first_departure
from metrics_app.suggestions.precedents import Precedent, marked_before, rule_records
from metrics_app.suggestions.ranking import Suggestion, rank
from metrics_app.verdicts.shapes import Lead
from traces_app.causes import causes_by_key
from traces_app.models import Run, RunDetail, Step
from traces_app.vocabulary import Outcome, StepKind

SUCCESSES_COMPARED = 5
STEPS_COMPARED = 500
REVIEWS_LEARNED_FROM = 200


def suggest_origins(run: Run) -> list[Suggestion]:
    """Up to three likely origins of a failed or suspect run, best first.

    The run's own reviews play no part, so what was suggested can be held against them.
    """
    if run.outcome != Outcome.FAILURE and not run.suspect:
        return []
    stored = RunDetail.objects.filter(run=run).values_list("leads", flat=True).first()
    calls, successes = _calls_of_run_and_successes(run)
    precedents = _precedents(run)
    leads = [
        *(Lead(**lead) for lead in stored or ()),
        *first_departure(calls, successes),
        *marked_before(calls, run.task_type, run.task_id, precedents),
    ]
    causes = causes_by_key(run.project)  # the team may have merged a default cause into its own
    return [
        replace(each, cause=causes[each.cause].key) if each.cause in causes else each
        for each in rank(leads, rule_records(precedents))
    ]


def _calls_of_run_and_successes(run: Run) -> tuple[list[CallRow], list[list[CallRow]]]:
    """Successes of the run's own variant come first: another may have other tools."""
    same_task = Run.objects.filter(
        project_id=run.project_id,
        task_type=run.task_type,
        task_id=run.task_id,
        outcome=Outcome.SUCCESS,
    ).values_list("pk", "variant")
    found = list(same_task[: 10 * SUCCESSES_COMPARED]) if run.task_id else []
    found.sort(key=lambda row: row[1] != run.variant)
    calls: dict[int, list[CallRow]] = {pk: [] for pk, _ in found[:SUCCESSES_COMPARED]}
    calls[run.pk] = []
    rows = Step.objects.filter(
        run__in=list(calls), number__lte=STEPS_COMPARED, kind__in=(StepKind.TOOL, StepKind.HANDOFF)
    )
    for run_pk, *row in rows.values_list("run", *CallRow._fields):
        calls[run_pk].append(CallRow(*row))
    return calls.pop(run.pk), list(calls.values())


def _precedents(run: Run) -> list[Precedent]:
    reviewed = (
        Run.objects.filter(project_id=run.project_id, reviewed=True)
        .exclude(pk=run.pk)
        .annotate(origin=FilteredRelation("steps", condition=Q(steps__number=F("origin_step"))))
        .values_list(
            "task_type",
            "task_id",
            "tools",
            "detail__leads",
            "cause__key",
            *(f"origin__{name}" for name in CallRow._fields),
        )
    )
    return [
        Precedent(
            task_type,
            task_id,
            tools,
            [Lead(**lead) for lead in leads or ()],
            cause,
            CallRow(*origin) if origin[0] else None,
        )
        for task_type, task_id, tools, leads, cause, *origin in reviewed[:REVIEWS_LEARNED_FROM]
    ]
