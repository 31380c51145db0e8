"""Puts back what people had entered, from an export. Doing it twice changes nothing."""

from collections.abc import Iterable
from typing import TypeVar

import msgspec
from django.db import connection, transaction

from ingest.exporting.issues import restore_choices
from ingest.exporting.judge import restore_judge, restore_replies
from ingest.exporting.monitors import restore_monitors
from ingest.exporting.saved import SavedCause, SavedProject, SavedReview, SavedTrace
from ingest.exporting.task_types import restore_searches
from traces_app.database.pending import change_settings, lock_traces, mark_pending
from traces_app.entries.causes import add_cause, project_causes
from traces_app.entries.entering import set_labels, set_outcome, trace_named
from traces_app.entries.reviews import save_review
from traces_app.models import Cause, Chance, Draw, Project, Purpose, Review, Trace
from traces_app.project_settings import ProjectSettings
from traces_app.redaction import redacted, redactor_of
from traces_app.text import json_text, label, preview

_Saved = TypeVar("_Saved", bound=SavedProject | SavedTrace)

_SET_EARLIER_ARRIVALS = """
    INSERT INTO traces_app_trace AS trace (project_id, trace_id, first_received_at)
    SELECT %s, trace_id COLLATE "C", least(min(at), statement_timestamp())
    FROM json_to_recordset(%s::json) AS saved (trace_id text, at timestamptz)
    GROUP BY 2 ORDER BY 2
    ON CONFLICT (project_id, trace_id) DO UPDATE SET first_received_at = excluded.first_received_at
        WHERE excluded.first_received_at < trace.first_received_at
    RETURNING id, span_count
"""


def without_secrets(project: Project, saved: _Saved) -> _Saved:
    """Redacts common secrets in every field. Raises ValidationError if that spoils an id."""
    plain = msgspec.json.decode(msgspec.json.encode(saved))
    cleaned = redactor_of(project, own_patterns=False).redact_all(plain)
    return saved if cleaned == plain else msgspec.convert(cleaned, type(saved))


def restore_project(project: Project, saved: SavedProject, *, with_settings: bool) -> bool:
    """Only an untouched project takes the settings. Returns whether it has them now."""
    is_empty = not project.traces.filter(span_count__gt=0).exists()
    if is_empty and project.settings == ProjectSettings():
        if with_settings:
            change_settings(project, lambda _defaults: saved.settings)
            restore_judge(project, saved.judge)
        restore_searches(project, saved.found_task_types)
        restore_monitors(project, saved)
        _restore_causes(project, saved.causes)
        for name, query in saved.views.items():
            project.views.get_or_create(name=name, defaults={"query": query})
    return project.settings == saved.settings


@transaction.atomic
def _restore_causes(project: Project, saved: list[SavedCause]) -> None:
    project_causes(project)
    causes = {}
    for each in saved:
        fields = {
            "name": preview(redacted(project, each.name), 100),
            "description": preview(redacted(project, each.description), 200),
            "group": each.group,
            "archived": each.archived,
        }
        causes[each.key], _ = project.causes.update_or_create(key=each.key, defaults=fields)
    for each in saved:
        successor = causes.get(each.merged_into or "")
        if successor and not _leads_to(successor, causes[each.key]):
            causes[each.key].merged_into = successor
            causes[each.key].save(update_fields=["merged_into"])


def _leads_to(cause: Cause | None, other: Cause) -> bool:
    while cause and cause != other:
        cause = cause.merged_into
    return cause is not None


def restore_arrivals(project: Project, saved: Iterable[SavedTrace]) -> None:
    """When each trace first came, since a run with no times is listed by that."""
    arrivals = json_text([{"trace_id": each.trace_id, "at": each.received_at} for each in saved])
    with transaction.atomic(), connection.cursor() as cursor:
        cursor.execute(_SET_EARLIER_ARRIVALS, [project.pk, arrivals])
        if with_spans := [pk for pk, spans in cursor.fetchall() if spans]:
            mark_pending(with_spans)


def restore_chances(project: Project, saved: Iterable[SavedTrace]) -> None:
    """Each trace's chance of being drawn, unless it has one. Their rows must exist."""
    chances = {each.trace_id: each.chance for each in saved if each.chance}
    pks = project.traces.filter(trace_id__in=list(chances)).values_list("trace_id", "pk")
    rows = [
        Chance(trace_id=pk, project=project, **msgspec.to_builtins(chances[trace_id]))
        for trace_id, pk in pks
    ]
    Chance.objects.bulk_create(rows, ignore_conflicts=True)


def restore_entries(project: Project, saved: SavedTrace, *, over_reviews: bool) -> None:
    """All but its scores. `over_reviews` lets a later review replace its reviewer's."""
    if saved.outcome or saved.labels or saved.drawn_for or saved.reviews or saved.issue_choices:
        _restore_entries(project, saved, over_reviews)
    if saved.opinion or saved.answers:
        restore_replies(project, saved)


@transaction.atomic
def _restore_entries(project: Project, saved: SavedTrace, over_reviews: bool) -> None:
    trace = trace_named(project, saved.trace_id)
    if saved.outcome:
        set_outcome(trace, saved.outcome)
    if saved.labels:
        set_labels(trace, msgspec.to_builtins(saved.labels))
    lock_traces([trace.pk])
    changed = restore_choices(project, trace, saved.issue_choices)
    for purpose in saved.drawn_for:
        known = {"had_grade": saved.had_grade if purpose == Purpose.GRADE else None}
        changed |= Draw.objects.get_or_create(trace=trace, purpose=purpose, defaults=known)[1]
    if saved.reviews:
        _restore_reviews(project, trace, saved.reviews, over_reviews)
    if changed:
        mark_pending([trace.pk])


def _restore_reviews(
    project: Project, trace: Trace, saved: list[SavedReview], over_reviews: bool
) -> None:
    known = set(trace.reviews.values_list("reviewer", "created_at"))
    protected = set() if over_reviews else {reviewer for reviewer, _ in known}
    for review in saved:
        reviewer = label(review.reviewer)
        if (reviewer, review.created_at) in known or reviewer in protected:
            continue
        cause = _cause(project, review.cause) if review.cause else None
        review.note = redacted(project, review.note)
        if review.replaced_at:
            _keep_earlier_version(trace, review, cause)
        else:
            _save_current(trace, review, cause)


def _cause(project: Project, saved: SavedCause) -> Cause:
    return add_cause(project, saved.name, saved.group, description=saved.description, key=saved.key)


def _save_current(trace: Trace, review: SavedReview, cause: Cause | None) -> None:
    save_review(
        trace,
        review.reviewer,
        origin_anchor=review.origin_anchor,
        cause=cause,
        contributing_anchors=review.contributing_anchors,
        note=review.note,
        outcome=review.outcome,
        overruled=[(each.kind.value, each.anchor) for each in review.overruled],
        suggestions=[(each.anchor, each.cause) for each in review.suggestions],
        in_bulk=review.in_bulk,
        copied_from=review.copied_from,
        is_final=review.is_final,
        created_at=review.created_at,
    )


def _keep_earlier_version(trace: Trace, review: SavedReview, cause: Cause | None) -> None:
    shown = [each.anchor for each in review.suggestions]
    origin = review.origin_anchor
    fields = msgspec.to_builtins(review) | {"cause": cause, "reviewer": label(review.reviewer)}
    taken = shown.index(origin) + 1 if origin in shown else None
    Review.objects.create(trace=trace, suggestion_taken=taken, **fields)
