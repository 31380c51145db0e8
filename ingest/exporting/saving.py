"""Gathers what an export must hold of a project and its traces."""

from collections.abc import Sequence
from typing import Any

import msgspec
from django.db.models import Prefetch, QuerySet

from ingest.exporting.issues import choices_to_save, saved_choice, saved_issues
from ingest.exporting.judge import saved_judge
from ingest.exporting.monitors import saved_alerts, saved_monitors
from ingest.exporting.saved import (
    SavedAnswer,
    SavedCause,
    SavedChance,
    SavedLabels,
    SavedOpinion,
    SavedProject,
    SavedReview,
    SavedScore,
    SavedTrace,
)
from ingest.exporting.task_types import saved_searches
from ingest.storage import load_packed
from traces_app.entries.causes import project_causes
from traces_app.models import Answer, Cause, Draw, Project, Purpose, Review, Score, Trace
from traces_app.vocabulary import CauseGroup, Outcome


def saved_project(project: Project) -> SavedProject:
    causes = project_causes(project)
    keys = {cause.pk: cause.key for cause in causes}
    return SavedProject(
        project.settings,
        [_cause(cause, merged_into=keys.get(cause.merged_into_id or 0)) for cause in causes],
        dict(project.views.values_list("name", "query")),
        found_task_types=saved_searches(project),
        judge=saved_judge(project),
        issues=saved_issues(project),
        monitors=saved_monitors(project),
        alerts=saved_alerts(project),
    )


def saved_traces(trace_pks: Sequence[int]) -> dict[int, SavedTrace]:
    """In a fixed number of queries. It opens their payloads, so give it few at a time."""
    traces = Trace.objects.filter(pk__in=trace_pks).select_related("chance", "opinion__cause")
    traces = traces.prefetch_related(
        *(Prefetch(name, rows, to_attr=f"all_{name}") for name, rows in _entries().items())
    )
    packed = load_packed(trace_pks)
    return {trace.pk: _trace(trace, *packed[trace.pk]) for trace in traces}


def _entries() -> dict[str, QuerySet[Any]]:
    """They are fetched into plain lists, since a queryset for each trace would be far slower."""
    return {
        "scores": Score.objects.all(),
        "draws": Draw.objects.all(),
        "answers": Answer.objects.all(),
        "reviews": Review.objects.select_related("cause"),
        "issue_choices": choices_to_save(),
    }


def _trace(trace: Any, spans: bytes, logs: bytes) -> SavedTrace:
    had_grade = {draw.purpose: draw.had_grade for draw in trace.all_draws}
    return SavedTrace(
        trace.trace_id,
        trace.first_received_at,
        Outcome(trace.outcome) if trace.outcome else None,
        SavedLabels(**trace.labels) if trace.labels else None,
        [_copied(score, SavedScore) for score in trace.all_scores],
        [_review(review) for review in trace.all_reviews],
        sorted(had_grade),
        spans,
        logs,
        chance=_copied(getattr(trace, "chance", None), SavedChance | None),
        had_grade=had_grade.get(Purpose.GRADE),
        opinion=_copied(getattr(trace, "opinion", None), SavedOpinion | None),
        answers=[_copied(answer, SavedAnswer) for answer in trace.all_answers],
        issue_choices=[saved_choice(each) for each in trace.all_issue_choices],
    )


def _copied(source: object, shape: Any) -> Any:
    return source and msgspec.convert(source, shape, from_attributes=True)


def _cause(cause: Cause, merged_into: str | None = None) -> SavedCause:
    group = CauseGroup(cause.group)
    return SavedCause(cause.key, cause.name, group, cause.description, cause.archived, merged_into)


def _review(review: Review) -> SavedReview:
    fields = {name: getattr(review, name) for name in SavedReview.__struct_fields__}
    return _copied(fields | {"cause": review.cause and _cause(review.cause)}, SavedReview)
