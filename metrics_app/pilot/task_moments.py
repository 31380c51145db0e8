"""The sums that the tests need from the runs that have a task id, worked out by task in SQL."""

from collections import defaultdict
from collections.abc import Collection, Iterator
from typing import NamedTuple

from metrics_app.pilot.pair_rollup import Grouping, Json, PairRollup
from metrics_app.pilot.parts import OWN_COLUMNS, SUMMED_PARTS, UNREVIEWED, Key, product_sql
from metrics_app.pilot.sides import Sides
from metrics_app.statistics.large_samples import POWERS, Moments, Shared
from traces_app.database.raw_queries import fetch, sql_of
from traces_app.filtering.across_runs import with_minimums

_NUMBERS = {key: n for n, key in enumerate(SUMMED_PARTS)}

_TASKS = """
    WITH tasks AS MATERIALIZED (
        SELECT cell, {sums}
        FROM (SELECT task, cell, is_new, {parts} FROM ({runs}) AS runs OFFSET 0) AS parts
        GROUP BY task, cell
    )
"""
# A task has `n` runs that count, their total `t` and size `s`, and the products `tt`, `ts` and
# `ss`. Those that end in 1 cover its new side alone. `Shared` and `Moments` say what is added up.
_OF_PART = """
    SELECT cell, {number}, 'both', ARRAY[
        count(*), sum(s1 * (1 - share)), sum((t - t1) * share), sum(t1 * (1 - share)),
        count(*) FILTER (WHERE abs(excess) > 1e-9), sum(excess * excess),
        sum(
            (tt - mean * (2 * ts - mean * ss)) * n / (n - 1)
            * greatest(n1 * (n - n1) / (n * n), (ss1 + share * (share * ss - 2 * ss1)) / ss)
        ),
        sum(n), count(*) FILTER (WHERE n <> 2 * n1), sum(t - t1), sum(s - s1), sum(t1), sum(s1)
    ]
    FROM (
        SELECT *, s1 / s AS share, t / s AS mean, t1 - s1 * t / s AS excess
        FROM (SELECT cell, {columns} FROM tasks) AS part WHERE n1 > 0 AND n1 < n
    ) AS shared
    GROUP BY cell
    UNION ALL
    SELECT cell, {number}, CASE WHEN n1 > 0 THEN 'new' ELSE 'old' END, ARRAY[count(*), {moments}]
    FROM (SELECT cell, {columns} FROM tasks) AS part WHERE n > 0 AND (n1 = 0 OR n1 = n)
    GROUP BY cell, n1 > 0
"""
_MOMENTS = ", ".join(f"sum({product_sql('t', 's', powers)})" for powers in POWERS[1:])


class TaskMoments(NamedTuple):
    """Of one part in one task type. Each pair holds the baseline's, and then the candidate's."""

    shared: Shared
    sums_of_shared: list[list[float]]  # the total and the size
    others: list[Moments]


def _compute(
    sides: Sides, grouping: Grouping, keys: Collection[Key] = SUMMED_PARTS
) -> dict[str, Json]:
    """A cell's result has a row for each part's number, and each of `both`, `old` and `new`."""
    runs, peers = sides.both.runs.filter(grouping.only), sides.both.peers.filter(grouping.only)
    source, values = sql_of(
        with_minimums(runs, peers, sides.minimums)
        .order_by()
        .values(
            *("minimum", *OWN_COLUMNS),
            cell=grouping.cell,
            task=grouping.task,
            is_new=sides.is_new,
            **UNREVIEWED,
        )
    )
    found = defaultdict(list)
    for cell, *row in fetch(_query(source, keys), values, joins_runs=True):
        found[cell].append(row)
    return found


def _query(runs: str, keys: Collection[Key]) -> str:
    names: dict[str, str] = {}  # of the distinct sums
    parts, of_parts = [], []
    for key in keys:
        number, part = _NUMBERS[key], SUMMED_PARTS[key]
        parts.append(f"{part.total} AS total_{number}, {part.size} AS size_{number}")
        columns = ", ".join(
            f"{names.setdefault(sql, f'sum_{len(names)}')} AS {name}"
            for name, sql in _sums_of_task(key).items()
        )
        of_parts.append(_OF_PART.format(number=number, moments=_MOMENTS, columns=columns))
    sums = ", ".join(f"coalesce({sql}, 0)::float8 AS {name}" for sql, name in names.items())
    tasks = _TASKS.format(sums=sums, parts=", ".join(parts), runs=runs)
    return tasks + " UNION ALL ".join(of_parts)


def _sums_of_task(key: Key) -> dict[str, str]:
    part, total, size = SUMMED_PARTS[key], f"total_{_NUMBERS[key]}", f"size_{_NUMBERS[key]}"
    values = {"n": f"least({size}, 1)" if part.kind == "counts" else size}
    for name in ("t", "s", "tt", "ts", "ss"):
        values[name] = product_sql(total, size, part.powers(name.count("t"), name.count("s")))
    sums = {name: f"sum({value})" for name, value in values.items()}
    return sums | {
        f"{name}1": f"{sums[name]} FILTER (WHERE is_new)" for name in ("n", "t", "s", "ss")
    }


def _swapped(result: Json) -> Json:
    def swap(number: int, ran_on: str, sums: list[float]) -> Json:
        if ran_on != "both":
            return number, "new" if ran_on == "old" else "old", sums
        shared = Shared(*sums[:-4])
        shared = shared._replace(before=shared.after, after=shared.before)
        return number, ran_on, [*shared, *sums[-2:], *sums[-4:-2]]

    return [swap(*row) for row in result]


TASK_MOMENTS = PairRollup("task moments", _compute, _swapped)


def task_moments(sides: Sides, keys: Collection[Key]) -> Iterator[tuple[Key, str, TaskMoments]]:
    """For each of these parts, and each task type."""
    for task_type, rows in TASK_MOMENTS.by_task_type(sides, keys=keys).items():
        found = {(number, ran_on): sums for number, ran_on, sums in rows}
        for key in keys:
            *shared, t0, s0, t1, s1 = found.get((_NUMBERS[key], "both"), [0] * 4)
            others = [Moments(*found.get((_NUMBERS[key], side), ())) for side in ("old", "new")]
            yield key, task_type, TaskMoments(Shared(*shared), [[t0, s0], [t1, s1]], others)
