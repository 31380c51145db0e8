"""All the figures of the Causes page, as the API gives them."""

from dataclasses import dataclass

from review_app.causes.coverage import (
    CauseBasis,
    ReviewCoverage,
    SuggestionsTaken,
    coverage,
    suggestions_taken,
)
from review_app.causes.origins import Origins, where_failures_begin
from review_app.causes.ranking import Rankings, rank_causes
from traces_app.filtering.selection import Selection
from traces_app.models import Cause


@dataclass(frozen=True, slots=True)
class CausesReport:
    rankings: Rankings
    coverage: ReviewCoverage
    bases: list[CauseBasis]
    origins: Origins
    suggestions: SuggestionsTaken


def causes_report(selection: Selection, causes: list[Cause]) -> CausesReport:
    """A filter by cause applies only to the origins, since the other figures compare causes."""
    covered, bases = coverage(selection)
    return CausesReport(
        rankings=rank_causes(selection, causes),
        coverage=covered,
        bases=bases,
        origins=where_failures_begin(selection),
        suggestions=suggestions_taken(selection),
    )
