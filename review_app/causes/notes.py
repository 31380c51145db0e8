"""Reviewers' notes, each with its run and origin step."""

from collections.abc import Iterable
from dataclasses import dataclass

from django.contrib.auth.base_user import AbstractBaseUser
from django.db.models import OuterRef, QuerySet, Subquery

from review_app.reader import Reader
from traces_app.entries.causes import causes_by_key
from traces_app.entries.reviews import revise_review
from traces_app.filtering.across_runs import Runs
from traces_app.filtering.review_filters import diagnoses
from traces_app.filtering.selection import Selection
from traces_app.models import Cause, Review, Run, Step


@dataclass(frozen=True)
class ReviewWithOrigin:
    """A review with its run and its origin."""

    review: Review
    run: Run
    origin: Step | None


def recent_reviews(selection: Selection, reader: Reader) -> QuerySet[Review]:
    """Reviews with a cause, latest first, without bulk copies."""
    reviews = _reviews_of(selection.runs.filter(cause__isnull=False), reader)
    if keys := selection.filters.get("cause"):
        # A second opinion that names another cause is no example of this one.
        causes = causes_by_key(selection.project)
        reviews = reviews.filter(cause__in=[causes[key] for key in keys if key in causes])
    return reviews.filter(in_bulk=False, cause__isnull=False)


def notes(selection: Selection, reader: Reader) -> QuerySet[Review]:
    """Reviews with a note, latest first, without bulk copies."""
    return _reviews_of(selection.runs, reader).filter(in_bulk=False).exclude(note="")


def unsorted_notes(selection: Selection, reader: Reader) -> QuerySet[Review]:
    """The reviews of runs that have no cause yet, latest first."""
    return _reviews_of(selection.runs.filter(cause=None), reader).filter(cause=None)


def with_origins(reviews: Iterable[Review]) -> list[ReviewWithOrigin]:
    """Runs are fetched after paging, so that PostgreSQL need not sort their wide rows."""
    pks = [review.pk for review in reviews]
    if not pks:
        return []
    whole = Review.objects.select_related("trace__run", "cause").in_bulk(pks)
    pairs = [(whole[pk], run) for pk in pks if pk in whole and (run := whole[pk].trace.run)]
    steps = Step.objects.filter(
        run__in=[run.pk for _, run in pairs],
        anchors__overlap=[review.origin_anchor for review, _ in pairs if review.origin_anchor],
    )
    found = {(step.run_id, anchor): step for step in steps.reverse() for anchor in step.anchors}
    return [
        ReviewWithOrigin(each, run, found.get((run.pk, each.origin_anchor or "")))
        for each, run in pairs
    ]


def sort_note(review: Review, cause: Cause, sorter: str, user: AbstractBaseUser | None) -> Review:
    """Give a review a cause. If someone other than its author chooses it, the note says who."""
    credit = "" if sorter == review.reviewer else f"\n\n(Cause chosen by {sorter}.)"
    return revise_review(review, user=user, cause=cause, note=review.note + credit)


def _reviews_of(runs: Runs, reader: Reader) -> QuerySet[Review]:
    # A look-up for each review, so that the latest few are found without reading all the runs.
    own_run = reader.readable(runs.filter(pk=OuterRef("trace__run"))).order_by()
    reviews = diagnoses(reader.project).filter(Subquery(own_run.values("reviewed")))
    return reviews.order_by("-created_at", "-pk")
