"""Reads what each run adds to each measure, as the run was before anyone reviewed it.

Reviewers are served likely failures, so counting what they found would make the side that they
looked at seem worse. Only their grades of randomly drawn runs count.
"""

from dataclasses import dataclass
from typing import Any, Literal

from django.db.models import Case, F, Func, Value, When
from django.db.models.functions import Cast

from metrics_app.figures.efficiency import type_minimums
from metrics_app.pilot.measures import MEASURES
from metrics_app.statistics.shuffling import Observation
from traces_app.database.raw_queries import fetch, sql_of
from traces_app.filtering.across_runs import with_minimums
from traces_app.filtering.metric_filters import GRADED_AT_RANDOM
from traces_app.filtering.selection import Selection
from traces_app.models.runs import CORRECTED_BY_REVIEWS, TASK_OR_RUN_KEY, Run
from traces_app.vocabulary import RIGHT_STOPS

MAX_TESTED_RUNS = 10_000

Basis = Literal["known", "sample", "stated", "reference", "rules"]
Key = tuple[str, Basis | None]

_RIGHT_STOPS = ", ".join(f"'{stop.value}'" for stop in sorted(RIGHT_STOPS))


def _by_outcome(basis: Basis, outcome: str, stop: str, where: str) -> dict[Key, tuple[str, str]]:
    succeeded = f"{outcome} = 'success'"
    return {
        ("success", basis): (succeeded, f"{where} AND {outcome} <> 'unknown'"),
        ("stop_correctness", basis): (
            f"{stop} IN ({_RIGHT_STOPS})",
            f"{where} AND {stop} <> 'unknown'",
        ),
        ("step_efficiency", basis): (
            "least(fewest_steps::float8 / nullif(agent_steps, 0), 1)",
            f"{where} AND {succeeded} AND agent_steps > 0 AND fewest_steps NOTNULL",
        ),
    }


def _amount(column: str) -> tuple[str, str]:
    logarithm = f"ln(greatest({column}, 0) + {MEASURES[column].smallest_amount})"
    return logarithm, f"{column} NOTNULL"


# A run's total and its count, in SQL. A measure with several bases uses one that both sides have.
_PARTS: dict[Key, tuple[str, str]] = {
    **_by_outcome("known", "was_outcome", "was_stop", "true"),
    **_by_outcome("sample", "outcome", "stop", "graded"),
    **_by_outcome("stated", "was_outcome", "was_stop", "was_outcome_basis <> 'inferred'"),
    ("action_selection", "reference"): (
        "was_choices_right",
        "was_choices_judged * has_reference::int",
    ),
    ("action_selection", "rules"): (
        "was_choices_right",
        "was_choices_judged * (NOT has_reference)::int",
    ),
    ("argument_accuracy", None): ("was_arguments_right", "was_arguments_judged"),
    ("tool_success", None): ("was_calls_worked", "was_calls_judged"),
    ("silent_failures", None): ("was_silent_failures", "was_calls_judged"),
    ("loop_rate", None): ("was_has_loop", "was_has_loop NOTNULL"),
    ("recovery", None): ("was_episodes_recovered", "was_episodes"),
    ("suspect_rate", None): ("suspect_if_ungraded", "1"),
    ("cost", None): _amount("cost"),
    ("duration_ms", None): _amount("duration_ms"),
}
_FRACTIONAL = ("step_efficiency", "cost", "duration_ms")
# One pass over the runs gives both. Graded runs are few, so they are all among the rows.
_SUMS_AND_ROWS = f"""
    WITH runs AS ({{runs}}), picked AS (
        SELECT * FROM runs ORDER BY graded DESC, hashtext(trace_id) LIMIT {MAX_TESTED_RUNS}
    )
    SELECT (SELECT json_build_array(count(*), {{sums}}) FROM runs),
        (SELECT json_agg(json_build_array(task_type, task, {{columns}})) FROM picked)
"""


def before_review(column: str) -> Case:
    """A column of the run, as it would be if nobody had reviewed the run."""
    field: Any = Run._meta.get_field(column)
    stored = Func(F("before_review"), Value(column), arg_joiner=" ->> ", function="")
    return Case(
        When(before_review__isnull=False, then=Cast(stored, field)),
        default=F(column),
        output_field=field,
    )


@dataclass(frozen=True)
class Observed:
    """One side of a comparison."""

    selection: Selection
    runs: int
    sums: dict[Key, tuple[float, int]]  # the total and the count, over all runs
    rows: list[Any]  # at most `MAX_TESTED_RUNS` of them, picked by a hash

    def count(self, metric: str, basis: Basis | None) -> int:
        return self.sums[metric, basis][1]

    def observations(self, key: Key) -> list[Observation]:
        at = 2 + 2 * list(_PARTS).index(key)
        return [
            Observation(row[0], row[1], row[at], row[at + 1]) for row in self.rows if row[at + 1]
        ]


def is_count(metric: str) -> bool:
    return metric not in _FRACTIONAL


def observe(selection: Selection) -> Observed:
    source, values = sql_of(
        with_minimums(selection.runs, selection.peers, type_minimums(selection))
        .order_by()
        .values(
            *("task_type", "outcome", "stop", "agent_steps", "has_reference", "trace_id"),
            *("suspect_if_ungraded", "cost", "duration_ms"),
            task=TASK_OR_RUN_KEY,
            graded=GRADED_AT_RANDOM,
            fewest_steps=F("minimum"),
            **{f"was_{column}": before_review(column) for column in CORRECTED_BY_REVIEWS},
        )
    )
    columns = []
    for (metric, _), (total, count) in _PARTS.items():
        number = f"({total})::int" if is_count(metric) else total
        columns += [f"CASE WHEN ({count})::int > 0 THEN {number} END", f"({count})::int"]

    each_sum = ", ".join(f"coalesce(sum({each}), 0)" for each in columns)
    sql = _SUMS_AND_ROWS.format(runs=source, sums=each_sum, columns=", ".join(columns))
    (((runs, *sums), rows),) = fetch(sql, values, joins_runs=True)
    totals = dict(zip(_PARTS, zip(sums[::2], sums[1::2], strict=True), strict=True))
    return Observed(selection, runs, totals, rows or [])
