"""How many failures are reviewed, and whether they were drawn at random or picked by hand."""

from collections import Counter, defaultdict
from dataclasses import dataclass

from django.db.models import Count, F

from metrics_app.figures.causes import REVIEW_STATES
from metrics_app.statistics.rates import Rate, proportion
from traces_app.filtering.across_runs import among
from traces_app.filtering.review_filters import (
    WENT_WRONG,
    first_shown_suggestions,
    reviewed_in_bulk,
)
from traces_app.filtering.selection import Selection
from traces_app.vocabulary import Outcome


@dataclass(frozen=True, slots=True)
class Runs:
    count: int
    query: str


@dataclass(frozen=True, slots=True)
class ReviewCoverage:
    failures: Runs  # failed runs, and reviewed runs with no outcome
    reviewed: Runs  # this and the next five are parts of the failures
    unreviewed: Runs
    drawn_at_random: Runs
    picked: Runs
    in_bulk: Runs
    without_cause: Runs
    unreviewed_suspects: Runs
    other_reviewed: Runs  # reviewed runs that succeeded, which no share or cost includes


@dataclass(frozen=True, slots=True)
class CauseBasis:
    """How the runs that have one cause came to be reviewed."""

    key: str
    drawn_at_random: Runs
    in_bulk: Runs
    other_reviewed: Runs


@dataclass(frozen=True, slots=True)
class SuggestionsTaken:
    """How often reviewers accepted a suggested origin, among the runs that showed any."""

    first: Rate
    any_of_three: Rate
    query: str
    first_query: str
    any_query: str


def coverage(selection: Selection) -> tuple[ReviewCoverage, list[CauseBasis]]:
    selection = selection.without("cause", "reviewed")  # it compares those
    failures = selection.narrow(went_wrong=True)
    reviewed = failures.narrow(reviewed=True)
    states = _count_states(selection)
    in_bulk = selection.runs.filter(WENT_WRONG, reviewed_in_bulk(selection.project), reviewed=True)
    bulk = Counter(dict(in_bulk.order_by().values_list("cause").annotate(Count("pk"))))
    drawn, other = states["drawn"], states["other"]
    done = states["done"].total()
    others = selection.narrow(went_wrong=False, reviewed=True)
    suspects = selection.narrow(outcome=Outcome.UNKNOWN, needs_review=True, reviewed=False)
    waiting = states["waiting"].total()
    whole = ReviewCoverage(
        failures=Runs(done + waiting, failures.query),
        reviewed=Runs(done, reviewed.query),
        unreviewed=Runs(waiting, failures.narrow(reviewed=False).query),
        drawn_at_random=Runs(drawn.total(), reviewed.narrow(sampled=True).query),
        picked=Runs(done - drawn.total(), reviewed.narrow(sampled=False).query),
        in_bulk=Runs(bulk.total(), reviewed.narrow(in_bulk=True).query),
        without_cause=Runs(states["done"][None], reviewed.narrow(cause=None).query),
        unreviewed_suspects=Runs(states["suspect"].total(), suspects.query),
        other_reviewed=Runs(other.total(), others.query),
    )
    causes = selection.project.causes.filter(pk__in=[*states["done"], *other]).order_by("key")
    return whole, [
        CauseBasis(
            key,
            drawn_at_random=Runs(drawn[pk], failures.narrow(cause=key, sampled=True).query),
            in_bulk=Runs(bulk[pk], failures.narrow(cause=key, in_bulk=True).query),
            other_reviewed=Runs(other[pk], others.narrow(cause=key).query),
        )
        for pk, key in causes.values_list("pk", "key")
    ]


def _count_states(selection: Selection) -> dict[str, Counter[int | None]]:
    """The runs in each state of review, by the key of their cause."""
    table = REVIEW_STATES.add_up(selection, *REVIEW_STATES.keys)
    counts: dict[str, Counter[int | None]] = defaultdict(Counter)
    for (cause, went_wrong, reviewed, sampled, suspect), (runs, *_) in table.rows.items():
        states = {
            "done": reviewed and went_wrong,
            "drawn": reviewed and went_wrong and sampled,
            "other": reviewed and not went_wrong,
            "waiting": went_wrong and not reviewed,
            "suspect": suspect and not reviewed,
        }
        for state in filter(states.get, states):
            counts[state][cause] += runs
    return counts


def suggestions_taken(selection: Selection) -> SuggestionsTaken:
    selection = selection.without("cause")
    runs = selection.runs.filter(reviewed=True).order_by().values("pk")
    reviews = first_shown_suggestions(selection.project).filter(among(F("trace__run"), runs))
    taken = Counter(reviews.values_list("suggestion_taken", flat=True))
    shown = taken.total()

    def query(*which: str) -> str:
        asked = selection.filters.get("suggestion", which)
        return selection.narrow(suggestion=[each for each in which if each in asked] or which).query

    return SuggestionsTaken(
        first=proportion(taken[1], shown),
        any_of_three=proportion(shown - taken[None], shown),
        query=query("first", "later", "none"),
        first_query=query("first"),
        any_query=query("first", "later"),
    )
