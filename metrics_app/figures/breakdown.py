"""The figures of a page: overall, for the largest groups, and over time, with their trends."""

from collections.abc import Iterable
from dataclasses import dataclass, replace

from metrics_app.figures.definitions import HEADLINE, METRICS, Metric
from metrics_app.figures.grid import REST, Grid, grid_of
from metrics_app.figures.groups import Group, allowing_for_trials, group_of
from metrics_app.figures.metrics import By, natural_order, part, tasks_by
from metrics_app.figures.periods import Period
from metrics_app.figures.sums import NO_RUNS, RunSums, sum_runs
from metrics_app.statistics.comparisons import change_p_value, significant
from traces_app.filtering.selection import Selection

_MIN_SAMPLE = 5  # a rate over fewer cases is too uncertain to rank or to have a trend


@dataclass(frozen=True, slots=True)
class Trend:
    """Compares the later half of the runs with the earlier half."""

    before: float
    after: float
    since: str
    p_value: float
    is_better: bool
    is_significant: bool = False

    @property
    def text(self) -> str:
        points = round((self.after - self.before) * 100)
        return f"{'↑' if points > 0 else '↓'}{abs(points)}" if points else "→"


@dataclass(frozen=True, slots=True)
class Row:
    group: Group
    trends: dict[str, Trend]


@dataclass(frozen=True)
class Breakdown(Grid[RunSums]):
    by: By
    overall: Row
    rows: list[Row]

    @property
    def runs_left_out(self) -> int:
        return self.overall.group.runs - sum(row.group.runs for row in self.rows)

    def over_time(self) -> list[tuple[Period, Group]]:
        sums, timed = self.by_period(), self.timed_selection
        return [
            (period, group_of(sums.get(place, NO_RUNS), query=period.of(timed).query))
            for place, period in enumerate(self.periods)
        ]


def break_down(selection: Selection, by: By = "task_type") -> Breakdown:
    """`by` is a label or complexity. Task types are sorted worst first, other groups by name."""
    grid = grid_of(selection, by, sum_runs)
    table, cut = grid.table, grid.cut_at(1 / 2)
    since = grid.periods[cut].label if cut else ""
    halves = grid.timed.by(lambda key, place: (key, place >= cut))
    tasks, all_tasks = tasks_by(selection, by)
    rows = [
        Row(
            allowing_for_trials(
                group_of(sums, name, part(selection, by, name).query), tasks.get(name)
            ),
            _trends(halves.get((name, False)), halves.get((name, True)), since),
        )
        for name, sums in grid.by_group().items()
        if name != REST
    ]
    rows.sort(key=lambda row: natural_order(row.group.key))
    if by == "task_type":
        rows.sort(key=lambda row: _worst_first(row.group))
    whole = grid.timed.by(lambda _key, place: place >= cut)
    overall = Row(
        allowing_for_trials(group_of(table.total(), query=selection.query), all_tasks),
        _trends(whole.get(False), whole.get(True), since),
    )
    _mark_significant([overall, *rows])
    return Breakdown(
        selection, grid.periods, table, grid.groups_left_out, grid.variants, by, overall, rows
    )


def _worst_first(group: Group) -> tuple[bool, bool, float]:
    """By success where it is known, then the others by tool success."""
    success = METRICS["success"].shown(group)
    rate = group.tool_success if success.value is None else success
    return (
        success.value is None,
        rate.n < _MIN_SAMPLE,
        1 if rate.value is None else rate.value,
    )


def _trends(before: RunSums | None, after: RunSums | None, since: str) -> dict[str, Trend]:
    if before is None or after is None:
        return {}
    halves = group_of(before), group_of(after)
    trends = {metric.key: _trend(metric, *halves, since) for metric in HEADLINE}
    return {key: trend for key, trend in trends.items() if trend}


def _trend(metric: Metric, earlier: Group, later: Group, since: str) -> Trend | None:
    before, after = metric.shown(earlier), metric.shown(later)
    if before.value is None or after.value is None or min(before.n, after.n) < _MIN_SAMPLE:
        return None
    if metric.filter_name(earlier) != metric.filter_name(later):
        return None
    if metric.is_estimated(earlier) or metric.is_estimated(later):
        return None  # the test of a change takes counts, which a weighted estimate does not have
    is_better = (after.value > before.value) != metric.lower_is_better
    return Trend(before.value, after.value, since, change_p_value(before, after), is_better)


def _mark_significant(rows: Iterable[Row]) -> None:
    cells = [(row.trends, key) for row in rows for key in row.trends]
    verdicts = significant([trends[key].p_value for trends, key in cells])
    for (trends, key), verdict in zip(cells, verdicts, strict=True):
        trends[key] = replace(trends[key], is_significant=verdict)
