"""What each cause costs, and where in their runs failures begin.

A reviewed run with no outcome counts as a failure here. The failure rate uses known outcomes only.
"""

from dataclasses import dataclass

from django.db.models import Case, When

from metrics_app.figures.adding import Counted
from metrics_app.figures.extents import ExtentSums, extents
from metrics_app.figures.groups import best_success
from metrics_app.figures.rollups.rollup import Rollup
from metrics_app.figures.steps import STEPS_OF_RUN
from metrics_app.figures.sums import SuccessSums, sum_successes
from metrics_app.statistics.rates import Rate, product, proportion
from traces_app.filtering.fields import write_range
from traces_app.filtering.review_filters import WENT_WRONG, ReviewFilters
from traces_app.filtering.run_filter import HAS_ORIGIN, ORIGIN_PERCENT
from traces_app.filtering.selection import Selection

# These filters select by outcome or by review, so the failure rate is computed without them.
FILTERS_ON_FAILURES = (
    *("outcome", "needs_review", "reviewed", "sampled", "cause", "origin_percent"),
    *ReviewFilters.declared_filters,
)
_PARTS_OF_A_RUN = ["First fifth", "Second fifth", "Middle", "Fourth fifth", "Last fifth"]
_PART_PERCENT = 100 // len(_PARTS_OF_A_RUN)

_FAILED = {"went_wrong": WENT_WRONG}
REVIEW_STATES = Rollup(
    "review states",
    ExtentSums,
    keys={"cause_id": int, **dict.fromkeys(["went_wrong", "reviewed", "sampled", "suspect"], bool)},
    annotations=_FAILED,
    per_run="SELECT WHERE went_wrong OR reviewed OR suspect",
)
EXPLAINED = "went_wrong AND cause_id NOTNULL"
ORIGIN_PLACES = Rollup(
    "origin places",
    Counted,
    annotations=_FAILED | {"place": Case(When(HAS_ORIGIN, then=ORIGIN_PERCENT / _PART_PERCENT))},
    per_run="SELECT WHERE reviewed AND went_wrong AND place NOTNULL",
    bin="place",
)
ORIGIN_STEPS = Rollup(
    "origin steps",
    Counted,
    keys={"kind": str, "tool": str, "agent": str},
    annotations=_FAILED,
    per_run=f"""
        SELECT kind, tool, agent {STEPS_OF_RUN}
            AND number = run.origin_step AND run.reviewed AND run.went_wrong
    """,
)


@dataclass(frozen=True, slots=True)
class CauseCost:
    key: str
    name: str
    group: str
    share: Rate  # of the failures that have a cause
    cost: Rate  # the most that fixing it could add to the success rate
    query: str


@dataclass(frozen=True, slots=True)
class Share:
    label: str
    runs: int
    query: str


def cost_of(failures_with_cause: int, reviewed_failures: int, success: Rate) -> Rate:
    """A cause's share of the reviewed failures, times the failure rate."""
    return product(proportion(failures_with_cause, reviewed_failures), success.complement())


def cause_costs(selection: Selection, sums: SuccessSums) -> list[CauseCost]:
    """Costliest first. `sums` must cover the runs of `selection`."""
    if (unnarrowed := selection.without(*FILTERS_ON_FAILURES)) is not selection:
        sums = sum_successes(unnarrowed).total()
    success = best_success(sums)
    selection = selection.without("cause")  # a cause's share depends on the other causes
    failures = selection.narrow(went_wrong=True)
    table = REVIEW_STATES.add_up(selection.without("went_wrong"), "cause_id", where=EXPLAINED)
    runs = {pk: count for (pk,), (count, *_) in table.rows.items()}
    reviewed, causes = sum(runs.values()), selection.project.causes.filter(pk__in=runs)
    return [
        CauseCost(
            cause.key,
            cause.name,
            cause.group,
            share=proportion(runs[cause.pk], reviewed),
            cost=cost_of(runs[cause.pk], reviewed, success),
            query=failures.narrow(cause=cause.key).query,
        )
        for cause in sorted(causes, key=lambda cause: (-runs[cause.pk], cause.key))
    ]


def count_untimed_reviewed_failures(selection: Selection) -> int:
    whole = selection.without("went_wrong", "reviewed", "has_times")
    found = extents(whole, where="went_wrong AND reviewed AND NOT has_times", of=REVIEW_STATES)
    return sum(extent.runs for extent in found.values())


def origins(selection: Selection) -> list[Share]:
    """Failed runs by the part of the run that holds their reviewed origin."""
    failures = selection.narrow(went_wrong=True)
    table = ORIGIN_PLACES.add_up(selection.without("went_wrong"), "place")
    counts = {place: count for (place,), (count,) in table.rows.items()}
    shares = []
    for place, label in enumerate(_PARTS_OF_A_RUN):
        percent = write_range(place * _PART_PERCENT, (place + 1) * _PART_PERCENT - 1)
        shares.append(
            Share(label, counts.get(place, 0), failures.narrow(origin_percent=percent).query)
        )
    return shares
