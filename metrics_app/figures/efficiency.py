"""Step efficiency. A task type's minimum keeps moving, so runs that use it are held by length."""

from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping
from dataclasses import dataclass
from datetime import datetime
from typing import Any, ClassVar

from django.db.models import BigIntegerField, Case, F, When
from django.db.models.functions import Cast, Least

from metrics_app.figures.adding import Counted, Key, Sums, SumTable, counted, summed
from metrics_app.figures.drawn import EFFICIENCY_SCALE
from metrics_app.figures.rollups.of_tasks import TaskRollup
from metrics_app.figures.rollups.rollup import Rollup
from metrics_app.statistics.histograms import percentile
from traces_app.filtering import across_runs
from traces_app.filtering.across_runs import OWN_COMPLEXITY, Rows
from traces_app.filtering.selection import Selection
from traces_app.models.runs import MEASURED_SUCCESS

WITHOUT_TASK = "complexity NOTNULL"  # see `OWN_COMPLEXITY`
_MEASURED = "outcome = 'success' AND agent_steps > 0"
_SCALED_MINIMUM = Cast("minimum", BigIntegerField()) * EFFICIENCY_SCALE
_EFFICIENCY = Case(
    When(
        MEASURED_SUCCESS,
        minimum__isnull=False,
        then=Least(_SCALED_MINIMUM / F("agent_steps"), EFFICIENCY_SCALE),
    )
)


@dataclass(frozen=True)
class EfficiencySums(Sums):
    """These cover the successes that have a minimum number of steps."""

    CONDITION_COLUMNS: ClassVar[tuple[str, ...]] = ("minimum_basis",)

    measured: int = counted()
    efficiency: int = summed("efficiency")
    # In two parts, because the sum of ten squares would not fit a rollup's integers.
    squares_quotient: int = summed(f"efficiency * efficiency / {EFFICIENCY_SCALE}")
    squares_remainder: int = summed(f"mod(efficiency * efficiency, {EFFICIENCY_SCALE})")
    minimum_stated: int = counted("minimum_basis = 'stated'")
    minimum_of_task: int = counted("minimum_basis = 'task'")

    @property
    def efficiency_squared(self) -> int:
        return self.squares_quotient * EFFICIENCY_SCALE + self.squares_remainder


LENGTHS = Rollup(
    "lengths",
    Counted,
    keys={"complexity": str, "outcome": str, "min_steps": int},
    annotations={"complexity": OWN_COMPLEXITY},
    bin="agent_steps",
)
TASK_EFFICIENCY = TaskRollup(
    "task efficiency",
    EfficiencySums,
    keys={"complexity": str, "steps_without_minimum": int},
    annotations={
        "complexity": F("complexity"),
        "steps_without_minimum": Case(When(minimum__isnull=True, then="agent_steps")),
        "minimum_basis": F("minimum_basis"),
        "efficiency": _EFFICIENCY,
    },
    per_run=f"SELECT WHERE {_MEASURED}",
)


def type_minimums(selection: Selection) -> dict[str, int]:
    """The minimum of each selected task type that has one, whatever the other filters."""
    whole_types = selection.without(*selection.filters.keys() - {"task_type"})
    table = LENGTHS.add_up(whole_types, "task_type", "agent_steps", where=_MEASURED)
    lengths: dict[str, Counter[int]] = defaultdict(Counter)
    for (task_type, steps), (runs,) in table.rows.items():
        lengths[task_type][steps] = runs
    return {
        task_type: percentile(counts, across_runs.TYPE_MINIMUM_PERCENTILE)
        for task_type, counts in lengths.items()
        if counts.total() >= across_runs.MIN_SUCCESSES_PER_TYPE
    }


def with_efficiency(runs: Rows, peers: Rows, of_types: Mapping[str, int]) -> Rows:
    return across_runs.with_minimums(runs, peers, of_types).annotate(efficiency=_EFFICIENCY)


def sum_efficiency(
    selection: Selection,
    of_types: Mapping[str, int],
    cuts: Collection[datetime] | None,
    keys: Mapping[str, Any],
) -> SumTable[EfficiencySums]:
    of_tasks = TASK_EFFICIENCY.add_up(
        selection, "task_type", "steps_without_minimum", cuts=cuts, **keys
    ).rows
    others = LENGTHS.add_up(
        selection,
        *("task_type", "min_steps", "agent_steps"),
        where=f"{WITHOUT_TASK} AND {_MEASURED}",
        cuts=cuts,
        **keys,
    ).rows
    lengths = [(key, runs) for key, (runs,) in others.items()]
    added = []
    for (task_type, steps, *key), sums in of_tasks.items():
        if steps is None:
            added.append((tuple(key), sums))
        else:
            lengths.append(((task_type, None, steps, *key), sums[0]))
    return SumTable(EfficiencySums, {}).plus([*added, *_from_lengths(lengths, of_types)])


def _from_lengths(
    lengths: Iterable[tuple[Key, int]], of_types: Mapping[str, int]
) -> Iterator[tuple[Key, list[int]]]:
    for (task_type, stated, steps, *key), runs in lengths:
        minimum = of_types.get(task_type) if stated is None else stated
        if minimum is not None:
            efficiency = min(minimum * EFFICIENCY_SCALE // steps, EFFICIENCY_SCALE)
            square = divmod(efficiency**2, EFFICIENCY_SCALE)
            of_one = (1, efficiency, *square, stated is not None, 0)
            yield tuple(key), [runs * each for each in of_one]
