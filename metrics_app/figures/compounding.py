"""Per-step reliability for each task type, and the success that another reliability would give."""

from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import dataclass

from django.db.models import Count, Q

from metrics_app.figures.adding import Key, Sums, SumTable, add_up, counted, summed
from metrics_app.figures.efficiency import LENGTHS, WITHOUT_TASK
from metrics_app.figures.groups import only_failures_seen
from metrics_app.statistics import compounding as model
from metrics_app.statistics.rates import Rate
from metrics_app.statistics.trials import Tally, as_clusters
from traces_app.filtering.across_runs import HAS_TASK, with_their_tasks
from traces_app.filtering.fields import write_range
from traces_app.filtering.metric_filters import JUDGED
from traces_app.filtering.selection import Selection
from traces_app.vocabulary import Outcome

MAX_TASK_TYPES = 200
DEFAULT_Q = 0.99
DEFAULT_TARGET = 0.9


@dataclass(frozen=True, slots=True)
class Length:
    steps: str  # "8" or "8-11"
    mean_steps: float
    success: Rate
    expected: float
    query: str


@dataclass(frozen=True, slots=True)
class WhatIf:
    q: float
    success_at_q: float
    target: float
    q_for_target: float


@dataclass(frozen=True, slots=True)
class Reliability:
    task_type: str
    q: Rate  # n counts runs
    fits: bool | None  # null where the lengths vary too little to tell
    p_value: float | None
    mean_steps: float
    unrepeated_runs: int  # these use their own length, which a failure may have increased
    lengths: list[Length]
    what_if: WhatIf
    query: str


@dataclass(frozen=True, slots=True)
class Compounding:
    task_types: list[Reliability]  # those with outcomes, the largest first


@dataclass(frozen=True, slots=True)
class _TaskSums(Sums):
    tasks: int = counted()
    runs: int = summed("runs")
    unrepeated: int = summed("CASE WHEN runs = 1 THEN trials END")


def compounding(
    selection: Selection, q: float = DEFAULT_Q, target: float = DEFAULT_TARGET
) -> Compounding:
    table = _tasks_with_ids(selection).plus(_runs_as_tasks(selection))
    totals = table.by(lambda task_type, *_: task_type)
    tallies: dict[str, dict[int, list[Tally]]] = defaultdict(lambda: defaultdict(list))
    judged: Counter[str] = Counter()
    for (name, steps, trials, successes), (count, *_) in sorted(table.rows.items()):
        if trials:
            tallies[name][steps].append(Tally(trials, successes, count))
            judged[name] += trials * count
    return Compounding(
        [
            _reliability(selection, name, model.fit(tallies[name]), totals[name], q, target)
            for name, _ in judged.most_common(MAX_TASK_TYPES)
            if _success_can_be_seen(tallies[name], totals[name].runs)
        ]
    )


def _tasks_with_ids(selection: Selection) -> SumTable[_TaskSums]:
    runs = with_their_tasks(selection.runs.filter(HAS_TASK), selection.peers)
    tasks = (
        runs.filter(usual_steps__gt=0)
        .values("task_type", "usual_steps", "task_key")
        .annotate(
            runs=Count("*"),
            trials=Count("outcome", filter=JUDGED),
            successes=Count("outcome", filter=Q(outcome=Outcome.SUCCESS)),
        )
    )
    keys = ("task_type", "usual_steps", "trials", "successes")
    return add_up(_TaskSums, tasks, *keys, joins_runs=True)


def _runs_as_tasks(selection: Selection) -> Iterator[tuple[Key, list[int]]]:
    """The same rows for the runs that have no task id."""
    where = f"{WITHOUT_TASK} AND agent_steps > 0"
    lengths = LENGTHS.add_up(selection, "task_type", "agent_steps", "outcome", where=where)
    for (task_type, steps, outcome), (runs,) in lengths.rows.items():
        trials, successes = int(outcome != Outcome.UNKNOWN), int(outcome == Outcome.SUCCESS)
        yield (task_type, steps, trials, successes), [runs, runs, runs * trials]


def _success_can_be_seen(tallies: dict[int, list[Tally]], runs: int) -> bool:
    sums = as_clusters(tally for each in tallies.values() for tally in each)
    return not only_failures_seen(sums.hits, sums.trials - sums.hits, runs)


def _reliability(
    selection: Selection, name: str, fit: model.Fit, sums: _TaskSums, q: float, target: float
) -> Reliability:
    judged = selection.narrow(task_type=name, counted_in="success")
    lengths = []
    for each in fit.bins:
        steps = write_range(each.shortest, each.longest)
        query = judged.narrow(usual_steps=steps).query
        lengths.append(Length(steps, each.mean_steps, each.success, each.expected, query))
    return Reliability(
        task_type=name,
        q=fit.q,
        fits=fit.fits,
        p_value=fit.p_value,
        mean_steps=sum(each.steps * each.runs for each in fit.lengths) / fit.q.n,
        unrepeated_runs=sums.unrepeated,
        lengths=lengths,
        what_if=WhatIf(
            q, model.success_at(fit.lengths, q), target, model.q_needed(fit.lengths, target)
        ),
        query=judged.narrow(usual_steps="1+").query,
    )
