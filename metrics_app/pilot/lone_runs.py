"""The moments of the runs with no task id. Each is a task of its own, so any period adds up."""

from collections import defaultdict
from collections.abc import Iterator, Mapping
from dataclasses import make_dataclass
from typing import Any

from metrics_app.figures.adding import Counted, Sums, summed
from metrics_app.figures.rollups.rollup import Rollup
from metrics_app.pilot.parts import IS_STATED, SUMMED_PARTS, UNREVIEWED, Key, Part, product_sql
from metrics_app.statistics.large_samples import POWERS, Moments
from traces_app.filtering.selection import Selection

_SCALE = 10**8  # rollups hold whole numbers
# Step efficiency depends on a task type's minimum, which keeps moving. It is held by length.
_PARTS = {key: part for key, part in SUMMED_PARTS.items() if key[0] != "step_efficiency"}


def _term(part: Part, powers: tuple[int, int]) -> tuple[str, int]:
    """The SQL of a run's share in one moment, and by what it is multiplied."""
    if powers == (0, 0):
        return f"least({part.size}, 1)", 1
    product = product_sql(part.total, part.size, part.powers(*powers))
    if part.kind == "fraction" and powers[0]:
        return f"round({product} * {_SCALE})::bigint", _SCALE
    return product, 1


_TERMS = {key: [_term(part, powers) for powers in POWERS] for key, part in _PARTS.items()}
_DISTINCT = list(dict.fromkeys(sql for terms in _TERMS.values() for sql, _ in terms))

LONE_MOMENTS: Rollup[Any] = Rollup(
    "lone moments",
    make_dataclass(
        "LoneMoments",
        [(f"term_{n}", int, summed(sql)) for n, sql in enumerate(_DISTINCT)],
        bases=(Sums,),
    ),
    annotations=UNREVIEWED,
    per_run="SELECT WHERE task_id ISNULL",
)
LONE_LENGTHS = Rollup(
    "lone lengths",
    Counted,
    keys={"is_stated": bool, "min_steps": int},
    annotations={name: UNREVIEWED[name] for name in ("was_outcome", "was_outcome_basis")},
    per_run=f"""
        SELECT {IS_STATED} AS is_stated
        WHERE task_id ISNULL AND was_outcome = 'success' AND agent_steps > 0
    """,
    bin="agent_steps",
)


def lone_moments(
    side: Selection, minimums: Mapping[str, int]
) -> Iterator[tuple[Key, str, Moments]]:
    """For each part and task type. `minimums` are those of the task types."""
    for (task_type,), row in LONE_MOMENTS.add_up(side, "task_type").rows.items():
        sums = dict(zip(_DISTINCT, row, strict=True))
        for key, terms in _TERMS.items():
            yield key, task_type, Moments(*(sums[sql] / scale for sql, scale in terms))

    efficiencies: dict[tuple[Key, str], list[Moments]] = defaultdict(list)
    lengths = LONE_LENGTHS.add_up(side, "task_type", *LONE_LENGTHS.keys, "agent_steps")
    for (task_type, is_stated, stated_minimum, steps), (runs,) in lengths.rows.items():
        minimum = minimums.get(task_type) if stated_minimum is None else stated_minimum
        if minimum is not None:
            moments = Moments.of(min(minimum / steps, 1), 1, runs)
            efficiencies[("step_efficiency", "known"), task_type].append(moments)
            if is_stated:
                efficiencies[("step_efficiency", "stated"), task_type].append(moments)
    for (key, task_type), each in efficiencies.items():
        yield key, task_type, Moments.joined(each)
