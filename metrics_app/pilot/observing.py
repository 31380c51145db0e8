"""Reads what each run adds to each measure, run by run."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from metrics_app.figures.efficiency import type_minimums
from metrics_app.pilot.parts import OWN_COLUMNS, PARTS, UNREVIEWED, Basis, Key
from metrics_app.statistics.shuffling import Observation
from traces_app.database.raw_queries import fetch, sql_of
from traces_app.filtering.across_runs import HAS_TASK, of_the_same_tasks, with_minimums
from traces_app.filtering.metric_filters import GRADED_AT_RANDOM
from traces_app.filtering.selection import Selection
from traces_app.models.runs import TASK_OR_RUN_KEY

_MAX_ROWS = 10_000
_COLUMNS = [column for part in PARTS.values() for column in (part.total, part.size)]
_SUMS = ", ".join(f"coalesce(sum({column}), 0)" for column in _COLUMNS)
# One pass over the runs gives both.
_SUMS_AND_ROWS = f"""
    WITH runs AS ({{runs}}), picked AS (
        SELECT * FROM runs ORDER BY hashtext(trace_id) LIMIT {_MAX_ROWS}
    )
    SELECT (SELECT json_build_array(count(*), {_SUMS}) FROM runs),
        (SELECT json_agg(json_build_array(task_type, task, {", ".join(_COLUMNS)})) FROM picked)
"""


@dataclass(frozen=True)
class Side:
    """One side of a comparison."""

    selection: Selection
    runs: int
    sums: Mapping[Key, tuple[float, int]]  # the total and the count, over all runs

    def count(self, metric: str, basis: Basis | None) -> int:
        return self.sums[metric, basis][1]


@dataclass(frozen=True)
class Observed(Side):
    rows: list[Any]  # at most `_MAX_ROWS` of them, picked by a hash

    def observations(self, key: Key) -> list[Observation]:
        at = 2 + 2 * list(PARTS).index(key)
        return [
            Observation(row[0], row[1], row[at], row[at + 1]) for row in self.rows if row[at + 1]
        ]


def observe(selection: Selection, minimums: Mapping[str, int] | None = None) -> Observed:
    """`minimums` are those of the task types, if the caller has them already."""
    minimums = type_minimums(selection) if minimums is None else minimums
    peers = selection.peers.filter(of_the_same_tasks(selection.runs.filter(HAS_TASK)))
    source, values = sql_of(
        with_minimums(selection.runs, peers, minimums)
        .order_by()
        .values(
            *("task_type", "outcome", "stop", "trace_id", "minimum", *OWN_COLUMNS),
            task=TASK_OR_RUN_KEY,
            graded=GRADED_AT_RANDOM,
            **UNREVIEWED,
        )
    )
    (((runs, *sums), rows),) = fetch(_SUMS_AND_ROWS.format(runs=source), values, joins_runs=True)
    totals = dict(zip(PARTS, zip(sums[::2], sums[1::2], strict=True), strict=True))
    return Observed(selection, runs, totals, rows or [])
