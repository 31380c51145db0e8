"""Enters verdicts and labels on the traces that were found for them."""

from collections import defaultdict
from collections.abc import Sequence
from typing import Any

from django.db import transaction
from django.db.models import Q

from ingest.importers.shapes import Attribution, UnreadableError, Verdict
from traces_app.causes import causes_by_key
from traces_app.models import Project, Trace
from traces_app.pending import lock_traces, mark_pending
from traces_app.reviews import save_review
from traces_app.text import label


@transaction.atomic
def enter_verdicts(verdicts: Sequence[tuple[Trace, Verdict]]) -> None:
    """What `set_outcome` and `set_labels` do, for many runs in a fixed number of queries."""
    of_run = defaultdict(list)
    for trace, verdict in verdicts:
        of_run[trace.run_id or trace.pk].append(verdict)  # a run has its first trace's key
    pks = Trace.objects.filter(Q(pk__in=of_run) | Q(run__in=of_run)).values_list("pk", flat=True)
    changed = []
    for trace in Trace.objects.filter(pk__in=lock_traces(pks)):
        before = (trace.outcome, trace.labels)
        for verdict in of_run.get(trace.run_id or trace.pk) or of_run[trace.pk]:
            trace.outcome = verdict.outcome or trace.outcome
            if verdict.task_type:
                trace.labels = (trace.labels or {}) | {"task_type": label(verdict.task_type)}
        if (trace.outcome, trace.labels) != before:
            changed.append(trace)
    if changed:
        Trace.objects.bulk_update(changed, ["outcome", "labels"])
        mark_pending(trace.pk for trace in changed)


def enter_review(project: Project, trace: Trace, entry: Attribution) -> None:
    assert trace.run is not None
    steps = trace.run.steps.exclude(source_index=None)
    first_of_message: dict[Any, list[str]] = dict(
        steps.reverse().values_list("source_index", "anchors")
    )

    def anchor(index: int) -> str | None:
        """A message that is no step, such as a result, belongs to the step before it."""
        nearest = max((each for each in first_of_message if each <= index), default=None)
        is_beyond = index > max(first_of_message, default=0) + 1
        return None if nearest is None or is_beyond else first_of_message[nearest][0]

    if (origin := anchor(entry.origin)) is None:
        raise UnreadableError(f"The label points at message {entry.origin + 1}, which is no step")
    save_review(
        trace,
        entry.credit,
        origin_anchor=origin,
        cause=causes_by_key(project).get(entry.cause or ""),
        contributing_anchors=filter(None, map(anchor, entry.contributing)),
        note=entry.note,
    )
