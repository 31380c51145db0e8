"""Saving, undoing and reading reviews."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from datetime import datetime
from typing import Any

from django.contrib.auth.base_user import AbstractBaseUser
from django.db import transaction
from django.db.models import F, QuerySet
from django.utils import timezone

from traces_app.database.pending import mark_pending
from traces_app.entries.deciding import deciding_review, latest_per_reviewer
from traces_app.entries.entering import traces_of_same_run
from traces_app.models import Cause, Draw, Purpose, Review, Run, Step, Trace
from traces_app.redaction import redacted
from traces_app.text import label
from traces_app.vocabulary import Outcome

# Two versions that agree on these fields say the same.
_CONTENT = ("origin_anchor", "cause_id", "contributing_anchors", "note", "outcome", "overruled")


def save_review(
    trace: Trace,
    reviewer: str,
    *,
    user: AbstractBaseUser | None = None,
    origin_anchor: str | None = None,
    cause: Cause | None = None,
    contributing_anchors: Iterable[str] = (),
    note: str = "",
    outcome: str | None = None,
    overruled: Iterable[tuple[str, str | None]] = (),
    suggestions: Sequence[tuple[str, str | None]] = (),
    in_bulk: bool = False,
    copied_from: str | None = None,
    is_final: bool = False,
    created_at: datetime | None = None,
) -> Review:
    """Save a new version of the reviewer's review of the trace's run. Earlier versions are kept.

    `overruled` holds (finding kind, anchor) and `suggestions` (anchor, cause key). Nothing changes
    if their current version says the same, or is newer than `created_at`.
    """
    shown = [anchor for anchor, _ in suggestions]
    review = Review(
        trace=trace,
        reviewer=label(reviewer),
        user_id=user.pk if user else None,
        origin_anchor=origin_anchor,
        cause=cause,
        contributing_anchors=sorted(set(contributing_anchors) - {origin_anchor}),
        note=(note and redacted(trace.project, note)).replace("\r\n", "\n").strip(),
        outcome=None if outcome == Outcome.UNKNOWN else outcome,
        overruled=[{"kind": kind, "anchor": at} for kind, at in sorted(set(overruled), key=str)],
        suggestions=[{"anchor": anchor, "cause": key} for anchor, key in suggestions],
        suggestion_taken=shown.index(origin_anchor) + 1 if origin_anchor in shown else None,
        in_bulk=in_bulk,
        copied_from=copied_from,
        created_at=created_at or timezone.now(),
    )
    with _changing_reviews(trace) as versions:
        current = versions.filter(replaced_at=None)
        own = current.filter(reviewer=review.reviewer)
        if earlier := own.last():
            is_outdated = created_at is not None and created_at < earlier.created_at
            if is_outdated or _says_the_same(earlier, review):
                transaction.set_rollback(True)
                return earlier
            own.update(replaced_at=timezone.now())
        if is_final:
            current.update(is_final=False)
        review.is_final = is_final or bool(earlier and earlier.is_final)
        review.save()
    return review


def revise_review(review: Review, **changes: Any) -> Review:
    """Save a new version that differs only in these keywords of `save_review`."""
    return save_review(review.trace, review.reviewer, **fields_of(review) | changes)


def fields_of(review: Review) -> dict[str, Any]:
    """The keywords of `save_review` that would save the same review again."""
    return {
        "origin_anchor": review.origin_anchor,
        "cause": review.cause,
        "contributing_anchors": review.contributing_anchors,
        "note": review.note,
        "outcome": review.outcome,
        "overruled": [(each["kind"], each["anchor"]) for each in review.overruled],
        "suggestions": [(each["anchor"], each["cause"]) for each in review.suggestions],
        "in_bulk": review.in_bulk,
        "copied_from": review.copied_from,
    }


def undo_review(review: Review) -> bool:
    """Go back to the version before this one. False if this one is not current any more."""
    with _changing_reviews(review.trace) as versions:
        review.refresh_from_db()
        if review.replaced_at:
            transaction.set_rollback(True)
            return False
        own = versions.filter(reviewer=review.reviewer)
        own.filter(pk=review.pk).update(replaced_at=timezone.now())
        # A version that was undone earlier ended before this one was saved, so it stays undone.
        if replaced := own.filter(pk__lt=review.pk, replaced_at__gte=review.created_at).last():
            own.filter(pk=replaced.pk).update(replaced_at=None, is_final=review.is_final)
    return True


def withdraw_review(trace: Trace, reviewer: str) -> None:
    """Remove the reviewer's review from the run. Its versions stay in the history."""
    with _changing_reviews(trace) as versions:
        own = versions.filter(reviewer=reviewer, replaced_at=None)
        if not own.update(replaced_at=timezone.now()):
            transaction.set_rollback(True)


def reinstate_review(review: Review) -> bool:
    """Undo a withdrawal. False if the reviewer has a review of the run again."""
    with _changing_reviews(review.trace) as versions:
        current = versions.filter(replaced_at=None)
        if current.filter(reviewer=review.reviewer).exists():
            transaction.set_rollback(True)
            return False
        is_final = review.is_final and not current.filter(is_final=True).exists()
        versions.filter(pk=review.pk).update(replaced_at=None, is_final=is_final)
    return True


def set_final(review: Review, *, is_final: bool = True) -> None:
    """Make this the review that counts for its run, or let the usual ranking decide again."""
    with _changing_reviews(review.trace) as versions:
        current = versions.filter(replaced_at=None)
        if is_final:
            current.update(is_final=False)
        current.filter(pk=review.pk).update(is_final=is_final)


@contextmanager
def _changing_reviews(trace: Trace) -> Iterator[QuerySet[Review]]:
    """Gives every version of the run's reviews, in a transaction that holds its traces' locks.

    The change shows on the run at once, and the analysis then carries it into the metrics.
    With nothing to change, roll back: the run is then not analysed again.
    """
    with transaction.atomic():
        trace_pks = list(traces_of_same_run(trace).values_list("pk", flat=True))
        mark_pending(trace_pks)  # which locks them
        yield Review.objects.filter(trace__in=trace_pks)
        if not transaction.get_rollback():
            # Read under the locks: an analysis may have joined or split the run just before.
            runs = Trace.objects.filter(pk__in=trace_pks).exclude(run=None)
            _copy_onto_runs(set(runs.values_list("run", flat=True)))


def current_reviews(trace_pks: Iterable[int]) -> dict[int, list[Review]]:
    """Each reviewer's current version, oldest first, by trace. Traces with none are left out."""
    current = Review.objects.filter(trace__in=list(trace_pks), replaced_at=None)
    found = defaultdict(list)
    for review in current.select_related("cause"):
        found[review.trace_id].append(review)
    return dict(found)


def reviews_of_runs(run_pks: Iterable[int]) -> dict[int, list[Review]]:
    """As `current_reviews`, but by run, across all of the run's traces."""
    current = Review.objects.filter(trace__run__in=list(run_pks), replaced_at=None)
    found = defaultdict(list)
    for review in current.select_related("cause").annotate(run_pk=F("trace__run")):
        found[review.run_pk].append(review)
    return {run_pk: latest_per_reviewer(reviews) for run_pk, reviews in found.items()}


def copies_of(run: Run, reviewer: str) -> QuerySet[Review]:
    """The current bulk copies of the reviewer's review of a run, even if that review is gone."""
    return Review.objects.filter(
        copied_from__in=Trace.objects.filter(run=run).values("trace_id"),
        trace__project=run.project_id,
        reviewer=reviewer,
        replaced_at=None,
    )


def steps_of_anchors(wanted: Mapping[int, Collection[str]]) -> dict[tuple[int, str], int]:
    """The step number of each (run, anchor), for the anchors wanted of each run that have one."""
    anchors = {anchor for of_run in wanted.values() for anchor in of_run}
    if not anchors:
        return {}
    steps = Step.objects.filter(run__in=list(wanted), anchors__overlap=list(anchors))
    numbers = {}
    for run_pk, number, of_step in steps.values_list("run", "number", "anchors").reverse():
        numbers.update({(run_pk, anchor): number for anchor in of_step})
    return numbers


def summarise_reviews(run_pks: Iterable[int]) -> None:
    """Fill in the review columns of runs that were just written, with their steps and traces."""
    run_pks = list(run_pks)
    reviewed = Review.objects.filter(trace__run__in=run_pks).order_by()
    drawn = Draw.objects.filter(trace__run__in=run_pks)
    column = "trace__run"
    touched = reviewed.values_list(column, flat=True).union(drawn.values_list(column, flat=True))
    if touched_pks := list(touched):
        _copy_onto_runs(touched_pks)
        Run.objects.filter(pk__in=drawn.values(column)).update(sampled=True)


def drawn_for(runs: QuerySet[Run], purpose: Purpose) -> QuerySet[Run]:
    """Those of the runs that were drawn at random for this purpose."""
    return runs.filter(pk__in=Draw.objects.filter(purpose=purpose).values("trace__run"))


def _copy_onto_runs(run_pks: Collection[int]) -> None:
    """Write the deciding review into the columns that lists and the Causes page read."""
    deciding = {pk: deciding_review(each) for pk, each in reviews_of_runs(run_pks).items()}
    origins = {pk: each.origin_anchor for pk, each in deciding.items() if each}
    numbers = steps_of_anchors({pk: [anchor] for pk, anchor in origins.items() if anchor})
    runs = [
        Run(
            pk=pk,
            reviewed=(review := deciding.get(pk)) is not None,
            cause_id=review.cause_id if review else None,
            origin_step=numbers.get((pk, origins.get(pk) or "")),
        )
        for pk in run_pks
    ]
    Run.objects.bulk_update(runs, ["reviewed", "cause", "origin_step"], batch_size=200)


def _says_the_same(earlier: Review, review: Review) -> bool:
    confirms_bulk = earlier.in_bulk and not review.in_bulk
    same = all(getattr(earlier, name) == getattr(review, name) for name in _CONTENT)
    return same and not confirms_bulk
