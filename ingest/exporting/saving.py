"""Gathers what an export must hold of a project and its traces."""

from collections import defaultdict
from collections.abc import Sequence
from typing import Any

import msgspec
from django.db.models import Prefetch

from ingest.exporting.saved import (
    SavedCause,
    SavedLabels,
    SavedProject,
    SavedReview,
    SavedScore,
    SavedTrace,
)
from ingest.otlp.compression import zstd
from ingest.storage import load_requests
from traces_app.causes import project_causes
from traces_app.models import Cause, Project, Review, Trace
from traces_app.vocabulary import CauseGroup, Outcome


def saved_project(project: Project) -> SavedProject:
    causes = project_causes(project)
    keys = {cause.pk: cause.key for cause in causes}
    return SavedProject(
        project.settings,
        [_cause(cause, merged_into=keys.get(cause.merged_into_id or 0)) for cause in causes],
        dict(project.views.values_list("name", "query")),
    )


def traces_with_entries(run_pks: Sequence[int]) -> dict[int, list[Trace]]:
    """The traces of these runs, ready for `saved_traces`, in a fixed number of queries."""
    reviews = Prefetch("reviews", Review.objects.select_related("cause"))
    traces = Trace.objects.filter(run__in=run_pks).prefetch_related("scores", "draws", reviews)
    by_run = defaultdict(list)
    for trace in traces.order_by("trace_id"):
        by_run[trace.run_id or 0].append(trace)
    return by_run


def saved_traces(traces: Sequence[Trace]) -> list[SavedTrace]:
    """Opens their payloads, so give it one run at a time."""
    stored = load_requests(trace.pk for trace in traces)
    return [
        SavedTrace(
            trace.trace_id,
            trace.first_received_at,
            Outcome(trace.outcome) if trace.outcome else None,
            SavedLabels(**trace.labels) if trace.labels else None,
            [_copied(score, SavedScore) for score in trace.scores.all()],
            [_review(review) for review in trace.reviews.all()],
            sorted(draw.purpose for draw in trace.draws.all()),
            _packed(stored[trace.pk].spans),
            _packed(stored[trace.pk].logs),
        )
        for trace in traces
    ]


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
