"""Tests every measure that has data, with or without outcomes and shared tasks."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from math import exp
from typing import Literal

from metrics_app.figures.groups import only_failures_seen
from metrics_app.pilot.measures import MEASURES, Measure
from metrics_app.pilot.measuring import Measured, measure_sides
from metrics_app.pilot.observing import Side
from metrics_app.pilot.parts import Basis, Key
from metrics_app.pilot.sides import Sides
from metrics_app.statistics.comparisons import significant
from traces_app.filtering.metric_filters import COUNTED_METRICS, FELL_SHORT
from traces_app.models import Draw, Purpose

_MOST_RUNS = 4 / 5
_NEED_OUTCOMES = ("success", "step_efficiency", "stop_correctness")
_BASIS_FILTERS: dict[Basis | None, dict[str, str]] = {
    "sample": {"graded": "true"},
    "stated": {"has_grade": "true"},
}


@dataclass(frozen=True)
class Figure:
    """One side's figure. For cost and time it is the geometric mean per run."""

    value: float | None
    n: int
    query: str  # the runs that it is based on
    shortfall_query: str | None  # those that count against it
    adjusted: float | None = None  # for the same mix of tasks and task types as the other side


@dataclass(frozen=True)
class Change:
    metric: str
    basis: Basis | None  # which outcomes count, or how actions were judged
    baseline: Figure
    candidate: Figure
    result: Literal["better", "worse", "unclear", "untested"] = "untested"
    change: float | None = None  # between the adjusted figures; relative for cost and time
    p_value: float | None = None  # before the correction for the number of tests
    tasks: int = 0  # compared, on the side that has fewer; a run with no task id is one

    @property
    def is_clear(self) -> bool:
        return self.result in ("better", "worse")


def find_changes(sides: Sides) -> list[Change]:
    outcome_bases, action_basis = _outcome_bases(sides), _action_basis(sides)
    measured = measure_sides(
        sides, dict.fromkeys(key for each in outcome_bases for key in _keys(each, action_basis))
    )
    old, new = measured.old, measured.new
    outcome_basis = next((each for each in outcome_bases if _is_usable(each, old, new)), None)
    changes = [
        _compare(*key, measured)
        for key in _keys(outcome_basis, action_basis)
        if old.count(*key) or new.count(*key)
    ]
    p_values = {each.metric: each.p_value for each in changes if each.p_value is not None}
    passed = dict(zip(p_values, significant(list(p_values.values())), strict=True))
    return [_with_direction(each) if passed.get(each.metric) else each for each in changes]


def _keys(outcome_basis: Basis | None, action_basis: Basis) -> Iterator[Key]:
    for metric in MEASURES:
        if metric == "action_selection":
            yield metric, action_basis
        elif metric not in _NEED_OUTCOMES:
            yield metric, None
        elif outcome_basis:
            yield metric, outcome_basis


def _action_basis(sides: Sides) -> Basis:
    return (
        "reference" if all(each.total.choices_by_reference for each in sides.censuses) else "rules"
    )


def _outcome_bases(sides: Sides) -> list[Basis]:
    """The best first. Crashes are always known, so they count only where most outcomes are."""
    if all(
        each.total.judged_before_review >= _MOST_RUNS * each.total.runs for each in sides.censuses
    ):
        return ["known"]
    draws = Draw.objects.filter(purpose=Purpose.GRADE, trace__project=sides.selection.project)
    return ["sample", "stated"] if draws.exists() else ["stated"]


def _is_usable(basis: Basis, *sides: Side) -> bool:
    counts = [(*side.sums["success", basis], side.runs) for side in sides]
    if basis == "sample":
        return all(n for _, n, _ in counts)
    return basis == "known" or not any(
        only_failures_seen(int(hits), int(n - hits), runs) for hits, n, runs in counts
    )


def _compare(metric: str, basis: Basis | None, measured: Measured) -> Change:
    before, after = (_figure(metric, basis, side) for side in (measured.old, measured.new))
    change, measure = Change(metric, basis, before, after), MEASURES[metric]
    found = measured.difference((metric, basis))
    if not found:
        return change
    gap = found.after - found.before
    return replace(
        change,
        baseline=replace(change.baseline, adjusted=_from_mean(measure, found.before)),
        candidate=replace(change.candidate, adjusted=_from_mean(measure, found.after)),
        result="unclear",
        change=exp(gap) - 1 if measure.smallest_amount else gap,
        p_value=found.p_value,
        tasks=found.tasks,
    )


def _figure(metric: str, basis: Basis | None, side: Side) -> Figure:
    total, count = side.sums[metric, basis]
    name = "action_upper_bound" if basis == "rules" else metric
    counted_in = "tool_success" if metric == "silent_failures" else name
    runs = side.selection.narrow(**_BASIS_FILTERS.get(basis, {}))
    return Figure(
        value=_from_mean(MEASURES[metric], total / count) if count else None,
        n=count,
        query=(runs.narrow(counted_in=counted_in) if counted_in in COUNTED_METRICS else runs).query,
        shortfall_query=runs.narrow(fell_short=name).query if name in FELL_SHORT else None,
    )


def _from_mean(measure: Measure, mean: float) -> float:
    if not measure.smallest_amount:
        return mean
    return max(0.0, round(exp(mean) - measure.smallest_amount, 12))


def _with_direction(change: Change) -> Change:
    fell = (change.change or 0) < 0
    is_better = fell == MEASURES[change.metric].lower_is_better
    return replace(change, result="better" if is_better else "worse")
