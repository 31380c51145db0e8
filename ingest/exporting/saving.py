"""Gathers what an export must hold of a project and its traces."""

from collections import defaultdict
from collections.abc import Sequence
from typing import Any

import msgspec
from django.db.models import QuerySet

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
from traces_app.models import (
    Answer,
    Cause,
    Chance,
    Draw,
    Opinion,
    Project,
    Purpose,
    Review,
    Score,
    Trace,
)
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


def saved_traces(traces: Sequence[Trace]) -> dict[int, SavedTrace]:
    """In a fixed number of queries. It opens their payloads, so give it few at a time."""
    pks = [trace.pk for trace in traces]
    packed = load_packed(pks)
    scores = _by_trace(Score.objects.all(), pks)
    reviews = _by_trace(Review.objects.select_related("cause"), pks)
    draws = _by_trace(Draw.objects.all(), pks)
    answers = _by_trace(Answer.objects.all(), pks)
    choices = _by_trace(choices_to_save(), pks)
    chances = Chance.objects.in_bulk(pks)
    opinions = Opinion.objects.select_related("cause").in_bulk(pks)

    def saved(trace: Trace) -> SavedTrace:
        had_grade = {draw.purpose: draw.had_grade for draw in draws[trace.pk]}
        return SavedTrace(
            trace.trace_id,
            trace.first_received_at,
            Outcome(trace.outcome) if trace.outcome else None,
            SavedLabels(**trace.labels) if trace.labels else None,
            [_copied(score, SavedScore) for score in scores[trace.pk]],
            [_review(review) for review in reviews[trace.pk]],
            sorted(had_grade),
            *packed[trace.pk],
            chance=_copied(chances.get(trace.pk), SavedChance),
            had_grade=had_grade.get(Purpose.GRADE),
            opinion=_copied(opinions.get(trace.pk), SavedOpinion),
            answers=[_copied(answer, SavedAnswer) for answer in answers[trace.pk]],
            issue_choices=[saved_choice(each) for each in choices[trace.pk]],
        )

    # A trace that was deleted just now has no spans left.
    return {trace.pk: saved(trace) for trace in traces if any(packed[trace.pk])}


def _by_trace(rows: QuerySet[Any], trace_pks: list[int]) -> defaultdict[int, list[Any]]:
    """`prefetch_related` takes far longer, since it does work for every trace that has no rows."""
    found = defaultdict(list)
    for row in rows.filter(trace__in=trace_pks):
        found[row.trace_id].append(row)
    return found


def _copied(source: object, shape: Any) -> Any:
    return source and msgspec.convert(source, shape, from_attributes=True)


def _cause(cause: Cause, merged_into: str | None = None) -> SavedCause:
    group = CauseGroup(cause.group)
    return SavedCause(cause.key, cause.name, group, cause.description, cause.archived, merged_into)


def _review(review: Review) -> SavedReview:
    fields = {name: getattr(review, name) for name in SavedReview.__struct_fields__}
    return _copied(fields | {"cause": review.cause and _cause(review.cause)}, SavedReview)
