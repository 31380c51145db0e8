"""Sums of runs by group and by period, for the largest groups."""

from collections.abc import Callable, Collection
from dataclasses import dataclass
from datetime import datetime
from functools import cached_property
from itertools import accumulate
from typing import Generic, TypeVar

from django.db.models import Case, Q, TextField, Value, When

from metrics_app.figures.adding import SumTable
from metrics_app.figures.extents import Extent, Label, extents, regrouped
from metrics_app.figures.metrics import By, group_key
from metrics_app.figures.periods import Period, cuts_of, only_timed, period_index, periods_between
from metrics_app.figures.sums import SuccessSums
from traces_app.filtering.across_runs import COMPLEXITY_BANDS
from traces_app.filtering.selection import Selection

MAX_ROWS = 40
REST = ""  # the key of all smaller groups together; no label is empty

Shape = TypeVar("Shape", bound=SuccessSums)


@dataclass(frozen=True)
class Grid(Generic[Shape]):
    selection: Selection
    periods: list[Period]
    table: SumTable[Shape]  # by group and by the index of the period, which is None without times
    groups_left_out: int
    variants: dict[Label, Extent]  # of the runs that have times

    @property
    def span(self) -> tuple[datetime, datetime] | None:
        """When the first and the last run started."""
        return _span_of(self.variants.values())

    def by_group(self) -> dict[str, Shape]:
        return self.table.by(lambda key, _place: key)

    @cached_property
    def timed(self) -> SumTable[Shape]:
        """The table without the runs that have no times. Every trend is computed from this."""
        return self.table.only(lambda _key, place: place is not None)

    @cached_property
    def untimed_runs(self) -> int:
        return self.table.total().untimed

    @cached_property
    def timed_selection(self) -> Selection:
        return only_timed(self.selection, self.untimed_runs)

    def by_period(self) -> dict[int, Shape]:
        return self.timed.by(lambda _key, place: place)

    def cut_at(self, share: float) -> int:
        """The index of the period that about this share of the runs precede, or 0 if none does."""
        counts = self.by_period()
        places = sorted(counts)
        earlier = list(accumulate(counts[place].runs for place in places))
        cuts = zip(places[1:], earlier, strict=False)
        return min(cuts, key=lambda cut: abs(cut[1] - share * earlier[-1]), default=(0, 0))[0]


def grid_of(selection: Selection, by: By, add_up: Callable[..., SumTable[Shape]]) -> Grid[Shape]:
    """`by` is a label or complexity. `add_up` is a function of `metrics_app.figures.sums`."""
    column = "stated_complexity" if by == "complexity" else by
    found = extents(selection, *dict.fromkeys(["has_times", "variant", column])).items()
    variants = regrouped((variant, each) for (has_times, variant, *_), each in found if has_times)
    span = _span_of(variants.values())
    periods = periods_between(*span) if span else []
    shown, left_out = _largest(regrouped((labels[-1], each) for labels, each in found))
    key = group_key(by)
    if left_out:
        shown += COMPLEXITY_BANDS if by == "complexity" else ()
        is_shown = Q(**{f"{by}__in": shown}) | Q(**{f"{by}__isnull": True})
        key = Case(When(is_shown, then=key), default=Value(REST), output_field=TextField())
    table = add_up(selection, cuts_of(periods), group_key=key, period=period_index(periods))
    return Grid(selection, periods, table, left_out, variants)


def _span_of(parts: Collection[Extent]) -> tuple[datetime, datetime] | None:
    return (min(each.first for each in parts), max(each.last for each in parts)) if parts else None


def _largest(groups: dict[Label, Extent]) -> tuple[list[str], int]:
    """The labels with the most runs, and how many others there are."""
    largest = sorted(filter(None, groups), key=lambda label: (-groups[label].runs, label))
    return largest[:MAX_ROWS], len(largest[MAX_ROWS:])
