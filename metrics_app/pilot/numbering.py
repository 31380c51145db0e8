"""Numbers the runs of each side, so that those of one task and trial pair up in SQL."""

from typing import Any

from django.db.models import Case, F, FloatField, Q, When
from django.db.models.functions import Cast

from metrics_app.pilot.pair_rollup import Grouping
from metrics_app.pilot.parts import before_review
from metrics_app.pilot.sides import Sides
from traces_app.database.raw_queries import fetch, sql_of
from traces_app.vocabulary import Outcome

# Runs pair by task, trial number and repeat. A nightly suite sends the same trial number many
# times, so repeats pair in order. If a task has no trial numbers, its runs are numbered from 0.
# If only some of its runs have one, the others pair only with runs that also have none.
_NUMBERED = """
    SELECT *, coalesce(trial, CASE WHEN is_counted THEN nth - 1 ELSE -1 END) AS number,
        CASE WHEN trial NOTNULL THEN nth WHEN is_counted THEN 1 ELSE -nth END AS repeat
    FROM (
        SELECT *,
            row_number() OVER (
                PARTITION BY task, trial ORDER BY occurred_at, trace_id ROWS CURRENT ROW
            ) AS nth,
            trial ISNULL AND task NOT IN (
                SELECT DISTINCT task FROM runs WHERE {side} AND trial NOTNULL
            ) AS is_counted
        FROM runs WHERE {side}
    ) AS in_order
"""
_OLD, _NEW = (_NUMBERED.format(side=side) for side in ("NOT is_new", "is_new"))


def fetch_numbered(query: str, sides: Sides, grouping: Grouping) -> list[Any]:
    """The query reads `old` and `new`, whose runs pair by `task`, `number` and `repeat`."""
    # Between variants, a reviewer's outcome is taken as the grade of a benchmark task.
    outcome = before_review("outcome") if sides.split else F("outcome")
    runs = sides.both.runs.filter(grouping.only).order_by()
    source, values = sql_of(
        runs.alias(counted=outcome).values(
            *("trial", "occurred_at", "trace_id", "first_intervention", "interventions"),
            run=F("pk"),
            task=grouping.task,
            cell=grouping.cell,
            is_new=sides.is_new,
            passed=Case(When(~Q(counted=Outcome.UNKNOWN), then=Q(counted=Outcome.SUCCESS))),
            spent_steps=Cast("agent_steps", FloatField()),
            spent_tokens=Cast("input_tokens", FloatField()) + F("output_tokens"),
            spent_cost=F("cost"),
            spent_duration_ms=F("duration_ms"),
        )
    )
    sql = f"WITH runs AS ({source}), old AS ({_OLD}), new AS ({_NEW}) {query}"
    return fetch(sql, values, joins_runs=True)
