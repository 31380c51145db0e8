"""How many runs a side has of each task type, with and without a task id."""

from dataclasses import dataclass
from typing import NamedTuple

from metrics_app.figures.adding import Sums, counted, summed
from metrics_app.figures.rollups.rollup import Rollup
from metrics_app.pilot.parts import UNREVIEWED
from traces_app.filtering.across_runs import HAS_TASK
from traces_app.filtering.selection import Selection


@dataclass(frozen=True, slots=True)
class RunCounts(Sums):
    CONDITION_COLUMNS = ("outcome", "was_outcome", "has_reference")

    runs: int = counted()
    successes: int = counted("outcome = 'success'")
    judged: int = counted("outcome <> 'unknown'")
    successes_before_review: int = counted("was_outcome = 'success'")
    judged_before_review: int = counted("was_outcome <> 'unknown'")
    choices_by_reference: int = summed("was_choices_judged", "has_reference")


CENSUS = Rollup(
    "census",
    RunCounts,
    keys={"has_task": bool},
    annotations={
        "has_task": HAS_TASK,
        **{name: UNREVIEWED[name] for name in ("was_outcome", "was_choices_judged")},
    },
)


class Census(NamedTuple):
    total: RunCounts
    with_task: dict[str, RunCounts]  # this and the next are by task type
    without_task: dict[str, RunCounts]

    def runs_with_task(self, task_type: str) -> int:
        return self.with_task[task_type].runs if task_type in self.with_task else 0


def take_census(selection: Selection) -> Census:
    table = CENSUS.add_up(selection, "task_type", "has_task")
    census = Census(table.total(), {}, {})
    for (task_type, has_task), counts in sorted(table.by(lambda *key: key).items()):
        (census.with_task if has_task else census.without_task)[task_type] = counts
    return census
