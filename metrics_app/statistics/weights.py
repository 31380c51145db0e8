"""How many runs each grade stands for, when draws differ and some drawn runs are ungraded.

A stratum holds the runs that took part in the same draws, so all of them had the same chance.
"""

from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from enum import Enum, auto
from typing import NamedTuple

# Someone may grade one task type and leave the others. With this many drawn runs, that shows.
_MIN_DRAWN_OF_TYPE = 5


class Grading(Enum):
    WAITING = auto()
    GRADED = auto()
    PICKED = auto()  # it has a grade because someone chose to look at it, not because it was drawn


class Drawn(NamedTuple):
    key: int
    stratum: int | None
    task_type: str
    grading: Grading


@dataclass
class Reach:
    """The task types of one stratum that its grades represent."""

    by_task_type: dict[str, bool] = field(default_factory=dict)
    others: bool = True


@dataclass(frozen=True)
class Weighting:
    weights: dict[int, float]  # by the key of a graded run
    reach: dict[int | None, Reach]  # by stratum


def weigh(drawn: Sequence[Drawn], stratum_sizes: Mapping[int | None, int]) -> Weighting:
    """A drawn run stands for an equal part of its stratum: in effect, one over its chance.

    Graded runs also stand in for the drawn runs that are waiting. Picked runs do not, since they
    are unlike the rest. Where no grade can stand in, the runs are out of the sample's reach.
    """
    of_stratum = Counter(run.stratum for run in drawn)
    of_type = Counter((run.stratum, run.task_type) for run in drawn)
    classes = defaultdict(list)
    for run in drawn:
        is_apart = of_type[run.stratum, run.task_type] >= _MIN_DRAWN_OF_TYPE
        classes[run.stratum, run.task_type if is_apart else None].append(run)

    weights, reach = {}, {stratum: Reach() for stratum in of_stratum}
    for (stratum, task_type), runs in classes.items():
        counts = Counter(run.grading for run in runs)
        graded, waiting = counts[Grading.GRADED], counts[Grading.WAITING]
        is_reached = bool(graded or not waiting)
        if task_type is None:
            reach[stratum].others = is_reached
        else:
            reach[stratum].by_task_type[task_type] = is_reached
        weight = max(1, stratum_sizes.get(stratum, 0) / of_stratum[stratum])
        for run in runs:
            if run.grading is Grading.GRADED:
                weights[run.key] = weight * (graded + waiting) / graded
            elif run.grading is Grading.PICKED and is_reached:
                weights[run.key] = weight
    for stratum, of_types in reach.items():
        if (stratum, None) not in classes:  # none of its rare task types happened to be drawn
            of_types.others = all(of_types.by_task_type.values())
    return Weighting(weights, reach)
