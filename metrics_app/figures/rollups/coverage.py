"""Decides which of a selection's runs are read from rollups, and which are added up live."""

from collections.abc import Collection, Iterable
from datetime import UTC, datetime, timedelta
from typing import NamedTuple

from django.db.models import DateTimeField, Func, Q, QuerySet

from metrics_app.models import RollupRow
from traces_app.database.raw_queries import fetch
from traces_app.filtering.fields import has_label, read_end, read_moment, read_yes_no
from traces_app.filtering.selection import Selection

# Raise this when any `Rollup` is added or changed. The stored ones are then ignored and refilled.
ROLLUP_VERSION = 6

HOUR, DAY = timedelta(hours=1), timedelta(days=1)
HOUR_OF_RUN, DAY_OF_RUN = (
    Func(
        "occurred_at",
        template=f"date_trunc('{unit}', %(expressions)s, 'UTC')",
        output_field=DateTimeField(),
    )
    for unit in ("hour", "day")
)
LABELS = ("task_type", "variant", "environment", "model")
_FILTERS = {*LABELS, "has_times", "since", "until"}

_STATE = """
    SELECT busy_days, coalesce(hours, '{}'), stale_task_types || task_types
    FROM metrics_app_rolledproject, (
        SELECT array_agg(DISTINCT hour) AS hours,
            array_agg(DISTINCT task_type) FILTER (WHERE task_type NOTNULL) AS task_types
        FROM (
            SELECT DISTINCT hour, task_type FROM metrics_app_changedhour WHERE project_id = %s
        ) AS marks
    ) AS changed
    WHERE project_id = %s AND version = %s
"""


class Coverage(NamedTuple):
    """Each selected run is in exactly one of the two."""

    stored: QuerySet[RollupRow] | None
    live: Q | None  # a condition on the selected runs


ALL_LIVE = Coverage(None, Q())


class _State(NamedTuple):
    busy_days: set[datetime]
    changed_hours: set[datetime]
    stale_task_types: set[str]


def coverage_of(selection: Selection, cuts: Collection[datetime] = ()) -> Coverage:
    """No stored row spans one of the `cuts`, so the rows can be grouped by them."""
    state = _state_of(selection)
    return Coverage(*_by_period(selection, cuts, state)) if state else ALL_LIVE


def coverage_of_tasks(selection: Selection, cuts: Collection[datetime] = ()) -> Coverage:
    """For runs with a task id, whose sums go stale for a whole task type at a time."""
    if not (state := _state_of(selection)):
        return ALL_LIVE
    stored, live = _by_period(selection, cuts, state._replace(changed_hours=set()))
    if not state.stale_task_types:
        return Coverage(stored, live)
    is_stale = Q(task_type__in=state.stale_task_types)
    return Coverage(stored.exclude(is_stale), is_stale if live is None else is_stale | live)


def _state_of(selection: Selection) -> _State | None:
    """None where no rollup can answer."""
    if not selection.filters.keys() <= _FILTERS:
        return None
    found = fetch(_STATE, [selection.project.pk, selection.project.pk, ROLLUP_VERSION])
    return _State(*map(set, found[0])) if found else None


def _by_period(
    selection: Selection, cuts: Collection[datetime], state: _State
) -> tuple[QuerySet[RollupRow], Q | None]:
    filters, (busy_days, changed_hours, _) = selection.filters, state
    since = [read_moment(text) for text in filters.get("since", ())]
    until = [read_end(text) for text in filters.get("until", ())]
    edges = [moment.astimezone(UTC) for moment in (*cuts, *since, *until)]

    # A day that changed or holds an edge is read by the hour, and such an hour is added up live.
    split_hours = changed_hours | {hour_of(edge) for edge in edges if edge != hour_of(edge)}
    split_days = {day_of(edge) for edge in edges if edge != day_of(edge)}
    split_days |= set(map(day_of, changed_hours))
    whole_hours = {day + n * HOUR for day in split_days & busy_days for n in range(24)}
    live = [(day, day + DAY) for day in split_days - busy_days]
    live += [(hour, hour + HOUR) for hour in split_hours & whole_hours]

    in_periods = Q(~Q(occurred_at__in=split_days), is_day=True)
    if hours := whole_hours - split_hours:
        in_periods |= Q(during((hour, hour + HOUR) for hour in hours), is_day=False)
    stored = RollupRow.objects.filter(
        in_periods,
        *(Q(occurred_at__gte=moment) for moment in since),
        *(Q(occurred_at__lt=moment) for moment in until),
        *(Q(has_times=read_yes_no(text)) for text in filters.get("has_times", ())),
        *(
            Q(*(has_label(name, text) for text in filters[name]), _connector=Q.OR)
            for name in LABELS
            if name in filters
        ),
        project=selection.project,
    )
    return stored, during(live) if live else None


def during(spans: Iterable[tuple[datetime, datetime]]) -> Q:
    """Each span leaves out its end. There must be at least one."""
    joined: list[tuple[datetime, datetime]] = []
    for start, end in sorted(spans):
        touches_the_last = joined and joined[-1][1] == start
        joined.append((joined.pop()[0] if touches_the_last else start, end))
    ranges = (Q(occurred_at__gte=start, occurred_at__lt=end) for start, end in joined)
    return Q(*ranges, _connector=Q.OR)


def hour_of(moment: datetime) -> datetime:
    return moment.astimezone(UTC).replace(minute=0, second=0, microsecond=0)


def day_of(moment: datetime) -> datetime:
    return hour_of(moment).replace(hour=0)
