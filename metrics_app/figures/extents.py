"""How many runs have each label, and when the first and the last of them started."""

from collections.abc import Iterable
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from typing import NamedTuple

from metrics_app.figures.adding import Key, Sums, counted, extreme
from metrics_app.figures.rollups.rollup import Rollup
from traces_app.filtering.selection import Selection

Label = str | None

_EPOCH = datetime.fromtimestamp(0, UTC)
_MICROSECONDS = "round(date_part('epoch', occurred_at) * 1000000)::bigint"


class Extent(NamedTuple):
    runs: int
    first: datetime
    last: datetime


@dataclass(frozen=True, slots=True)
class ExtentSums(Sums):
    runs: int = counted()
    first: int = extreme("min", _MICROSECONDS)
    last: int = extreme("max", _MICROSECONDS)


EXTENTS = Rollup("extents", ExtentSums, keys={"stated_complexity": str})


def extents(
    selection: Selection, *labels: str, where: str = "true", of: Rollup[ExtentSums] = EXTENTS
) -> dict[Key, Extent]:
    """For each combination of these labels that has runs. `where` is as for `Rollup.add_up`."""
    return {
        key: Extent(runs, *(_EPOCH + timedelta(microseconds=end) for end in ends))
        for key, (runs, *ends) in of.add_up(selection, *labels, where=where).rows.items()
        if runs
    }


def regrouped(found: Iterable[tuple[Label, Extent]]) -> dict[Label, Extent]:
    """Joins the extents that have the same label."""
    joined: dict[Label, Extent] = {}
    for label, extent in found:
        runs, first, last = joined.get(label, extent._replace(runs=0))
        joined[label] = Extent(runs + extent.runs, min(first, extent.first), max(last, extent.last))
    return joined


def count_runs(selection: Selection) -> int:
    return sum(extent.runs for extent in extents(selection).values())


def time_span(
    selection: Selection, where: str = "true", of: Rollup[ExtentSums] = EXTENTS
) -> tuple[datetime, datetime] | None:
    """When the first and the last of these runs started."""
    extent = extents(selection, where=f"has_times AND {where}", of=of).get(())
    return (extent.first, extent.last) if extent else None
