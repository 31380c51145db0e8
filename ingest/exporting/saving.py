"""Gathers what an export must hold of a project and its traces."""

from collections.abc import Sequence
from typing import Any

import msgspec
from django.db.models import Prefetch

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
from ingest.otlp.compression import zstd
from ingest.storage import StoredTrace, load_requests
from traces_app.entries.causes import project_causes
from traces_app.models import Cause, Project, Purpose, Review, Trace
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
    reviews = Prefetch("reviews", Review.objects.select_related("cause"))
    traces = Trace.objects.filter(pk__in=trace_pks).select_related("chance", "opinion__cause")
    traces = traces.prefetch_related("scores", "draws", "answers", reviews)
    traces = traces.prefetch_related(Prefetch("issue_choices", choices_to_save()))
    stored = load_requests(trace_pks)
    return {trace.pk: _trace(trace, stored[trace.pk]) for trace in traces}


def _trace(trace: Trace, stored: StoredTrace) -> SavedTrace:
    had_grade = {draw.purpose: draw.had_grade for draw in trace.draws.all()}
    return SavedTrace(
        trace.trace_id,
        trace.first_received_at,
        Outcome(trace.outcome) if trace.outcome else None,
        SavedLabels(**trace.labels) if trace.labels else None,
        [_copied(score, SavedScore) for score in trace.scores.all()],
        [_review(review) for review in trace.reviews.all()],
        sorted(had_grade),
        _packed(stored.spans),
        _packed(stored.logs),
        chance=_copied(getattr(trace, "chance", None), SavedChance | None),
        had_grade=had_grade.get(Purpose.GRADE),
        opinion=_copied(getattr(trace, "opinion", None), SavedOpinion | None),
        answers=[_copied(answer, SavedAnswer) for answer in trace.answers.all()],
        issue_choices=[saved_choice(each) for each in trace.issue_choices.all()],
    )


def _copied(source: object, shape: Any) -> Any:
    return msgspec.convert(source, shape, from_attributes=True)


def _cause(cause: Cause, merged_into: str | None = None) -> SavedCause:
    group = CauseGroup(cause.group)
    return SavedCause(cause.key, cause.name, group, cause.description, cause.archived, merged_into)


def _review(review: Review) -> SavedReview:
    fields = {name: getattr(review, name) for name in SavedReview.__struct_fields__}
    return _copied(fields | {"cause": review.cause and _cause(review.cause)}, SavedReview)


def _packed(request: Any) -> bytes:
    encoded = request.SerializeToString()
    return zstd.compress(encoded) if encoded else b""
