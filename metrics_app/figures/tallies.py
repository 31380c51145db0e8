"""How many tasks had each number of judged trials and of successes, for pass^k."""

from collections import defaultdict
from typing import Any

from metrics_app.figures.adding import Counted, SumTable, add_up
from metrics_app.figures.rollups.task_totals import TaskTotals
from metrics_app.statistics.trials import Tally
from traces_app.filtering.across_runs import HAS_TASK, TRIALS_KEY, Runs
from traces_app.filtering.metric_filters import JUDGED, TRIAL_COUNTS
from traces_app.filtering.selection import Selection

TALLIES = TaskTotals(
    "tallies",
    Counted,
    task=TRIALS_KEY,
    totals=TRIAL_COUNTS,
    counts=JUDGED & HAS_TASK,
    keys={"trials": int, "successes": int},
)


def tallies_of(selection: Selection) -> list[Tally]:
    return _in_order(TALLIES.add_up(selection))


def tallies_of_runs(runs: Runs) -> list[Tally]:
    """For runs that no filter can select."""
    return _in_order(add_up(Counted, TALLIES.of_each_task(runs), *TALLIES.keys))


def tallies_by(selection: Selection, key: Any) -> dict[Any, list[Tally]]:
    """For each value of this expression."""
    rows = TALLIES.add_up(selection, group_key=key).rows
    tallies = defaultdict(list)
    for (trials, successes, name), (tasks,) in sorted(rows.items(), key=lambda row: row[0][:2]):
        tallies[name].append(Tally(trials, successes, tasks))
    return tallies


def _in_order(table: SumTable[Counted]) -> list[Tally]:
    return [Tally(*counts, *tasks) for counts, tasks in sorted(table.rows.items())]
