"""Counts the pairs of runs: how they ended, how their tasks changed, and what they cost."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from math import fsum
from typing import Literal, NamedTuple, get_args

from metrics_app.pilot.census import Census
from metrics_app.pilot.numbering import fetch_numbered
from metrics_app.pilot.pair_rollup import Grouping, Json, PairRollup
from metrics_app.pilot.sides import Sides
from metrics_app.statistics.paired import TaskChange
from metrics_app.statistics.rates import ratio
from metrics_app.statistics.trials import Tally

Cell = Literal["both_succeed", "disrupted", "recovered", "both_fail", "unknown"]
Measure = Literal["steps", "tokens", "cost", "duration_ms"]
MEASURES: tuple[Measure, ...] = get_args(Measure)
Trials = dict[str, list[Tally]]  # by task type: those with an outcome, paired or not

_CELLS: dict[tuple[bool | None, bool | None], Cell] = {
    (True, True): "both_succeed",
    (True, False): "disrupted",
    (False, True): "recovered",
    (False, False): "both_fail",
}

_SPENT = ", ".join(
    f"old.spent_{name} AS old_{name}, new.spent_{name} AS new_{name}" for name in MEASURES
)
_SUMS_SPENT = ", ".join(
    f"""json_build_array(
        count(old_{name} + new_{name}),
        coalesce(sum(old_{name}) FILTER (WHERE new_{name} NOTNULL), 0),
        coalesce(sum(new_{name}) FILTER (WHERE old_{name} NOTNULL), 0)
    )"""
    for name in MEASURES
)
# Each row has a cell, the name of a list in that cell's result, and an entry of that list.
_TALLIES = f"""
    , pairs AS (
        SELECT task, coalesce(old.cell, new.cell) AS cell, old.passed AS was, new.passed AS now,
            old.first_intervention AS old_first, old.interventions AS old_interventions,
            new.first_intervention AS new_first, new.interventions AS new_interventions, {_SPENT}
        FROM old FULL JOIN new USING (task, number, repeat)
    ), tasks AS (
        SELECT cell, sum(now::int - was::int) AS gain, count(was = now) AS pairs,
            count(was) AS old_trials, count(*) FILTER (WHERE was) AS old_successes,
            count(now) AS new_trials, count(*) FILTER (WHERE now) AS new_successes
        FROM pairs GROUP BY task, cell
    )
    SELECT cell, 'pairs', json_build_array(
        was, now, old_first, old_interventions, new_first, new_interventions, count(*)
    )
    FROM pairs WHERE old_interventions NOTNULL AND new_interventions NOTNULL
    GROUP BY cell, was, now, old_first, old_interventions, new_first, new_interventions
    UNION ALL SELECT cell, 'usage', json_build_array({_SUMS_SPENT})
    FROM pairs WHERE was NOTNULL AND now NOTNULL GROUP BY cell
    UNION ALL SELECT cell, 'changes', json_build_array(gain, pairs, count(*))
    FROM tasks WHERE pairs > 0 GROUP BY cell, gain, pairs
    UNION ALL SELECT cell, 'old', json_build_array(old_trials, old_successes, count(*))
    FROM tasks GROUP BY cell, old_trials, old_successes
    UNION ALL SELECT cell, 'new', json_build_array(new_trials, new_successes, count(*))
    FROM tasks GROUP BY cell, new_trials, new_successes
"""
_LISTS = ("pairs", "usage", "changes", "old", "new")


class PairKind(NamedTuple):
    cell: Cell
    first_intervention: int | None  # this and the next are the candidate's
    interventions: int

    @classmethod
    def of(cls, was: bool | None, now: bool | None, first: int | None, count: int) -> "PairKind":
        """`was` and `now` say whether the baseline and the candidate passed."""
        return cls(_CELLS.get((was, now), "unknown"), first, count)


class PairTally(NamedTuple):
    task_type: str
    kind: PairKind
    pairs: int


@dataclass(frozen=True)
class Usage:
    """The mean per run, over the pairs in which both runs have an outcome and this measure."""

    measure: Measure
    pairs: int
    baseline: float | None
    candidate: float | None
    change: float | None  # as a share of the baseline's


@dataclass(frozen=True)
class Pairing:
    pairs: list[PairTally]
    changes: dict[str, Counter[TaskChange]]  # by task type
    baseline_trials: Trials  # a run with no task id is a task of its own
    candidate_trials: Trials
    unpaired_baseline: int
    unpaired_candidate: int
    usage: list[Usage]

    @property
    def judged(self) -> list[PairTally]:
        return [tally for tally in self.pairs if tally.kind.cell != "unknown"]


def _compute(sides: Sides, grouping: Grouping) -> dict[str, Json]:
    results: dict[str, Json] = defaultdict(lambda: {name: [] for name in _LISTS})
    for cell, name, entry in fetch_numbered(_TALLIES, sides, grouping):
        results[cell][name].append(entry)
    return results


def _swapped(result: Json) -> Json:
    return {
        "pairs": [[now, was, *rest[2:], *rest[:2], n] for was, now, *rest, n in result["pairs"]],
        "usage": [[[n, new, old] for n, old, new in each] for each in result["usage"]],
        "changes": [[-gain, pairs, tasks] for gain, pairs, tasks in result["changes"]],
        "old": result["new"],
        "new": result["old"],
    }


PAIRS = PairRollup("pairs of runs", _compute, _swapped)


def pair_sides(sides: Sides) -> Pairing:
    results = PAIRS.by_task_type(sides)
    pairs = [
        PairTally(task_type, PairKind.of(was, now, first, interventions), count)
        for task_type, result in results.items()
        for was, now, _, _, first, interventions, count in result["pairs"]
    ]
    paired = sum(tally.pairs for tally in pairs)
    old, new = sides.censuses
    return Pairing(
        pairs=pairs,
        changes={
            task_type: Counter({TaskChange(*change): n for *change, n in sorted(result["changes"])})
            for task_type, result in results.items()
        },
        baseline_trials=_trials({name: each["old"] for name, each in results.items()}, old, sides),
        candidate_trials=_trials({name: each["new"] for name, each in results.items()}, new, sides),
        unpaired_baseline=old.total.runs - paired,
        unpaired_candidate=new.total.runs - paired,
        usage=_usage(sums for result in results.values() for sums in result["usage"]),
    )


def _trials(of_tasks: Mapping[str, Json], census: Census, sides: Sides) -> Trials:
    rows = defaultdict(list, {name: sorted(each) for name, each in of_tasks.items()})
    for task_type, runs in census.without_task.items():
        successes, judged = runs.successes, runs.judged
        if sides.split:
            successes, judged = runs.successes_before_review, runs.judged_before_review
        rows[task_type] += [(1, 0, judged - successes), (1, 1, successes)]
    tallies = {
        name: [Tally(*row) for row in each if row[0] and row[2]] for name, each in rows.items()
    }
    return {name: each for name, each in tallies.items() if each}


def _usage(by_task_type: Iterable[Json]) -> list[Usage]:
    usage = []
    for name, *sums in zip(MEASURES, *by_task_type, strict=True):
        pairs, *spent = map(fsum, zip((0, 0, 0), *sums, strict=True))
        old, new = (ratio(total, pairs) for total in spent)
        usage.append(Usage(name, int(pairs), old, new, spent[1] / spent[0] - 1 if old else None))
    return usage
