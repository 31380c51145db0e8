"""Recomputes rollups. Call its functions in a transaction that holds the project's lock."""

from collections.abc import Collection, Iterable
from datetime import datetime, timedelta
from typing import Any

from django.db.models import F, Q, Value
from django.utils import timezone

from metrics_app.figures.adding import terms_of
from metrics_app.figures.rollups.coverage import DAY, DAY_OF_RUN, HOUR, HOUR_OF_RUN, LABELS, during
from metrics_app.figures.rollups.listed import PAIR_ROLLUPS, ROLLUPS, TASK_ROLLUPS, TASK_TOTALS
from metrics_app.figures.rollups.rollup import DIVIDING_LABELS, Rollup
from metrics_app.figures.rollups.task_totals import DIVISIONS, TaskTotals
from metrics_app.models import RolledProject, RollupRow
from metrics_app.pilot.pair_rollup import rows_to_store
from traces_app.database.raw_queries import Statement, fetch
from traces_app.filtering.across_runs import HAS_TASK
from traces_app.filtering.selection import Selection
from traces_app.models import Project

# With fewer runs, hourly rows would be about as many as the runs, which are quick to add up live.
BUSY_DAY_RUNS = 500
# About five times what it takes to recompute a run's task type. Without this wait, a trickle of
# runs with task ids would keep a core busy for good.
WAIT_FOR_EACH_RUN = timedelta(milliseconds=2)

_CELL = (*LABELS, "has_times")
_TAKE_MARKS = """
    WITH taken AS (
        DELETE FROM metrics_app_changedhour WHERE project_id = %s AND hour = ANY(%s)
        RETURNING task_type
    )
    SELECT DISTINCT task_type FROM taken WHERE task_type NOTNULL
"""
_INSERT = f"""
    INSERT INTO metrics_app_rolluprow
        (project_id, rollup, is_day, occurred_at, {", ".join(_CELL)}, keys, sums, bins)
    SELECT %s, %s, %s, period, {", ".join(_CELL)}, ARRAY[{{keys}}]::text[], {{sums}}
"""


def roll_up_day(rolled: RolledProject, day: datetime, hours: Collection[datetime]) -> None:
    """`hours` are those to recompute."""
    project, whole_day = rolled.project, during([(day, day + DAY)])
    # Marks go first: a change that the sums below miss commits later, and so keeps its mark.
    task_types = [name for (name,) in fetch(_TAKE_MARKS, [project.pk, list(hours)])]
    rolled.stale_task_types = sorted({*rolled.stale_task_types, *task_types})

    changed = during((hour, hour + HOUR) for hour in hours)
    if day not in rolled.busy_days:
        changed = whole_day
        if project.runs.filter(whole_day).count() >= BUSY_DAY_RUNS:
            rolled.busy_days.append(day)
    rolled.save()

    outdated = Q(is_day=True, occurred_at=day) | Q(changed, is_day=False)
    RollupRow.objects.filter(outdated, project=project, rollup__in=_names_of(ROLLUPS)).delete()
    runs = project.runs.filter(changed)
    for rollup in ROLLUPS:
        if day in rolled.busy_days:
            _insert_hours_and_days(project, rollup, runs, changed, whole_day)
        else:
            added = rollup.live_sql(runs, _keys_of(rollup), {"period": Value(day)})
            _insert(project, rollup, added, is_day=True)
            _insert_by_task_type(project, rollup, whole_day, is_day=True)


def roll_up_task_types(rolled: RolledProject, task_types: Collection[str]) -> None:
    """A change that these sums miss still has its mark, which keeps its task type stale."""
    project, of_types = rolled.project, Q(task_type__in=task_types)
    rolled.stale_task_types = sorted(set(rolled.stale_task_types) - set(task_types))
    runs_read = project.runs.filter(HAS_TASK, of_types).count()
    rolled.tasks_wait_until = timezone.now() + runs_read * WAIT_FOR_EACH_RUN
    rolled.save()

    names = _names_of(TASK_ROLLUPS) + [each.name for each in PAIR_ROLLUPS]
    names += [each.stored_as(division).name for each in TASK_TOTALS for division in DIVISIONS]
    names += [each.since.name for each in TASK_TOTALS]
    RollupRow.objects.filter(of_types, project=project, rollup__in=names).delete()
    for rollup in TASK_ROLLUPS:  # by the hour on every day, since any day may become busy
        runs = rollup.runs(Selection(project), of_types)
        _insert_hours_and_days(project, rollup, runs, of_types, of_types)
    for totals in TASK_TOTALS:
        for division in DIVISIONS:
            added = _of_all_time(totals, project, of_types, ("task_type", *division))
            _insert(project, totals.stored_as(division), added, is_day=True)
        hours = totals.hours_sql(project.runs.filter(of_types))
        _insert(project, totals.since, _undivided(hours, "true AS has_times"), is_day=False)
        _insert_days(project, totals.since, of_types)
    RollupRow.objects.bulk_create(rows_to_store(PAIR_ROLLUPS, project, task_types), batch_size=500)


def _of_all_time(
    totals: TaskTotals[Any], project: Project, only: Q, by: Collection[str]
) -> Statement:
    """As the rows of one day, whose other labels are null."""
    sql, values = totals.live_sql(Selection(project), only, {f"by_{name}": F(name) for name in by})
    labels = (f"{f'by_{n}' if n in by else 'NULL'} AS {n}" for n in (*LABELS, "complexity"))
    columns = f"to_timestamp(0) AS period, true AS has_times, {', '.join(labels)}"
    return f"SELECT {columns}, * FROM ({sql}) AS totals", values


def _insert_hours_and_days(
    project: Project, rollup: Rollup[Any], runs: Any, hours: Q, days: Q
) -> None:
    """The `hours` of these runs, and then the sums of all hourly rows that `days` keeps."""
    added = rollup.live_sql(runs, _keys_of(rollup), {"period": HOUR_OF_RUN})
    _insert(project, rollup, added, is_day=False)
    _insert_days(project, rollup, days)
    _insert_by_task_type(project, rollup, hours, is_day=False)
    _insert_by_task_type(project, rollup, days, is_day=True)


def _insert_days(project: Project, rollup: Rollup[Any], days: Q) -> None:
    hourly = RollupRow.objects.filter(days, project=project, is_day=False)
    added = rollup.stored_sql(hourly, _keys_of(rollup), {"period": DAY_OF_RUN})
    _insert(project, rollup, added, is_day=True)


def _insert_by_task_type(project: Project, rollup: Rollup[Any], only: Q, *, is_day: bool) -> None:
    rows = RollupRow.objects.filter(only, project=project, is_day=is_day)
    keys = [key for key in _keys_of(rollup) if key not in DIVIDING_LABELS]
    added = rollup.stored_sql(rows, keys, {"period": F("occurred_at")})
    _insert(project, rollup.by_task_type, _undivided(added), is_day=is_day)


def _undivided(added: Statement, *columns: str) -> Statement:
    """With these further columns, and null for the labels that its sums are not divided by."""
    sql, values = added
    labels = (f"NULL::text AS {label}" for label in DIVIDING_LABELS)
    return f"SELECT {', '.join([*labels, *columns])}, * FROM ({sql}) AS totals", values


def _names_of(rollups: Iterable[Rollup[Any]]) -> list[str]:
    return [each.name for rollup in rollups for each in (rollup, rollup.by_task_type)]


def _keys_of(rollup: Rollup[Any]) -> list[str]:
    return [*_CELL, *rollup.keys, *filter(None, [rollup.bin])]


def _insert(project: Project, rollup: Rollup[Any], added: Statement, *, is_day: bool) -> None:
    sql, values = added
    if rollup.bin:
        cell = ", ".join(["period", *_CELL, *rollup.keys])
        sums = f"array_agg(sum_0), array_agg({rollup.bin}) FROM ({sql}) AS added GROUP BY {cell}"
    else:
        each = (f"coalesce(sum_{n}::bigint, 0)" for n in range(len(terms_of(rollup.shape))))
        sums = f"ARRAY[{', '.join(each)}], NULL FROM ({sql}) AS added"
    statement = _INSERT.format(keys=", ".join(rollup.keys), sums=sums)
    fetch(statement, [project.pk, rollup.name, is_day, *values], joins_runs=rollup.JOINS_RUNS)
