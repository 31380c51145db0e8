"""Causes by the success that they cost: overall, by task type and over time."""

from collections import Counter, defaultdict
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any
from urllib.parse import quote

from django.db.models import Case, F, IntegerField, Q, Value, When

from metrics_app.figures.causes import (
    EXPLAINED,
    FILTERS_ON_FAILURES,
    REVIEW_STATES,
    CauseCost,
    cost_of,
)
from metrics_app.figures.extents import time_span
from metrics_app.figures.groups import best_success
from metrics_app.figures.periods import Period, only_timed, period_index, periods_between
from metrics_app.figures.sums import NO_RUNS, SuccessSums, sum_successes
from metrics_app.statistics.rates import Rate, proportion
from traces_app.filtering.selection import Selection
from traces_app.models import Cause


@dataclass(frozen=True, slots=True)
class Ranking:
    """The causes of all selected runs, of one task type, or of one period."""

    key: str | None
    success: Rate
    failures_with_cause: int
    causes: list[CauseCost]  # costliest first
    query: str

    @property
    def by_key(self) -> dict[str, CauseCost]:
        return {cause.key: cause for cause in self.causes}


@dataclass(frozen=True, slots=True)
class Rankings:
    overall: Ranking
    by_task_type: list[Ranking]  # most reviewed first
    period: str | None  # hour, day, week, month or year
    over_time: list[Ranking]


def rank_causes(selection: Selection, causes: Iterable[Cause]) -> Rankings:
    """Ignores any filter by cause, because a cause's share depends on the other causes."""
    failures = selection.without("cause").narrow(went_wrong=True)
    of_any_cause = selection.without("cause", "went_wrong")
    span = time_span(of_any_cause, EXPLAINED, REVIEW_STATES)
    periods = periods_between(*span) if span else []
    cuts = [edge for period in periods for edge in (period.start, period.end)]
    keys = {"name": F("task_type"), "at": _period_of_run(periods)}
    sums = sum_successes(selection.without(*FILTERS_ON_FAILURES), cuts, **keys)
    by_type, by_time = sums.by(lambda name, _at: name), sums.by(lambda _name, at: at)

    whole = Counter[int]()
    types: dict[str, Counter[int]] = defaultdict(Counter)
    times: dict[int | None, Counter[int]] = defaultdict(Counter)
    by_pk = {cause.pk: cause for cause in causes}
    counted = REVIEW_STATES.add_up(of_any_cause, "cause_id", where=EXPLAINED, cuts=cuts, **keys)
    for (cause_pk, task_type, at), (runs, *_) in counted.rows.items():
        if cause_pk in by_pk:
            for tally in (whole, types[task_type], times[at]):
                tally[cause_pk] += runs

    def ranking(key: str | None, runs: Counter[int], sums: SuccessSums, part: Selection) -> Ranking:
        return _ranking(key, Counter({by_pk[pk]: n for pk, n in runs.items()}), sums, part)

    timed = only_timed(failures, sums.total().untimed)
    return Rankings(
        overall=ranking(None, whole, sums.total(), failures),
        by_task_type=[
            ranking(name, types[name], by_type.get(name, NO_RUNS), failures.narrow(task_type=name))
            for name in sorted(types, key=lambda name: (-types[name].total(), name))
        ],
        period=periods[0].unit if periods else None,
        over_time=[
            ranking(period.label, times[at], by_time.get(at, NO_RUNS), period.of(timed))
            for at, period in enumerate(periods)
        ],
    )


def _period_of_run(periods: list[Period]) -> Any:
    """An expression for the index of a run's period. Null for runs outside all periods."""
    if not periods:
        return Value(None, IntegerField())
    within = Q(occurred_at__gte=periods[0].start, occurred_at__lt=periods[-1].end)
    return Case(When(within, then=period_index(periods)))


def _ranking(
    key: str | None, causes: Counter[Cause], sums: SuccessSums, runs: Selection
) -> Ranking:
    success, total, query = best_success(sums), causes.total(), runs.query
    ranked = [
        CauseCost(
            cause.key,
            cause.name,
            cause.group,
            share=proportion(hits, total),
            cost=cost_of(hits, total, success),
            query=f"{query}&cause={quote(cause.key)}",
        )
        for cause, hits in sorted(causes.items(), key=lambda pair: (-pair[1], pair[0].key))
    ]
    return Ranking(key, success, total, ranked, query)
