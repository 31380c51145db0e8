"""The hypotheses that "Fix first" tests. Each says that some runs fail more than similar ones.

They are chosen without looking at outcomes, as the correction for multiple tests requires.
"""

# ruff: noqa: RUF009 (these calls make dataclass fields)

from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Literal

from django.db.models import Case, Count, Q, TextField, Value, When
from django.db.models.functions import Now

from metrics_app.figures.adding import Sums, add_up, clustered
from metrics_app.figures.failures import FAILURES
from metrics_app.figures.grid import REST, Grid
from metrics_app.figures.periods import Period
from metrics_app.figures.steps import with_step
from metrics_app.figures.sums import SuccessSums
from metrics_app.statistics.comparisons import Split, excess_p_value
from metrics_app.statistics.rates import Clusters, design_effect, effect_on_comparison
from traces_app.filtering.metric_filters import JUDGED
from traces_app.filtering.selection import Selection
from traces_app.filtering.step_filter import ANY_VALUE
from traces_app.vocabulary import Outcome

Kind = Literal["cause", "tool", "loop", "fall", "task_type"]

MAX_TOOLS = 30
_MIN_RUNS = 5
_CUTS = (1 / 2, 4 / 5)  # a fall is looked for in the later half of the runs, and the last fifth


@dataclass(frozen=True, slots=True)
class Hypothesis:
    kind: Kind
    subject: str | None
    runs: Selection
    splits: list[tuple[Split, float]]  # for each task type, with its design effect
    since: Period | None = None

    @property
    def total(self) -> Split:
        return Split(*map(sum, zip(*(split for split, _ in self.splits), strict=True)))

    @property
    def excess(self) -> float:
        return sum(split.excess for split, _ in self.splits)

    def p_value(self) -> float:
        if self.excess <= 0:
            return 1.0
        return excess_p_value([split.effective(effect) for split, effect in self.splits])


@dataclass(frozen=True, slots=True)
class _TaskSums(Sums):
    """Sums over tasks, to measure how alike their runs are in outcome and in time."""

    outcomes: Clusters = clustered("successes", "trials")
    after_first_cut: Clusters = clustered("after_0", "trials")
    after_second_cut: Clusters = clustered("after_1", "trials")


@dataclass
class _Evidence:
    grid: Grid[SuccessSums]
    cuts: list[int]
    types: dict[str, SuccessSums]
    tasks: dict[str, _TaskSums] = field(default_factory=dict)

    def effect(self, task_type: str) -> float:
        return design_effect(self.tasks[task_type].outcomes) if task_type in self.tasks else 1


def hypotheses(grid: Grid[SuccessSums]) -> list[Hypothesis]:
    """`grid` is by task type."""
    cuts = [grid.cut_at(share) for share in _CUTS]
    evidence = _Evidence(grid, cuts, grid.by_group(), _task_sums(grid, cuts))
    tested = [*_tools(evidence), *_loops(evidence), *_falls(evidence), *_weak_task_types(evidence)]
    return [
        each
        for each in tested
        if each.splits and min(each.total.runs, each.total.other_runs) >= _MIN_RUNS
    ]


def _tools(evidence: _Evidence) -> Iterator[Hypothesis]:
    """Runs in which a tool failed, against the other runs of their task type."""
    selection = evidence.grid.selection
    stratum = _stratum(evidence.grid)
    failed = FAILURES.add_up(selection, "tool", where="tool NOTNULL", stratum=stratum)
    splits, runs = defaultdict(list), Counter[str]()
    for (tool, name), sums in sorted(failed.by(lambda *key: key).items()):
        if name in evidence.types:
            split = _against_rest(sums.successes, sums.failures, evidence.types[name])
            splits[tool].append((split, evidence.effect(name)))
            runs[tool] += split.runs
    for tool in sorted(runs, key=lambda tool: (-runs[tool], tool))[:MAX_TOOLS]:
        failed_in = with_step(selection, tool=tool, failure=ANY_VALUE)
        yield Hypothesis("tool", tool, failed_in, splits[tool])


def _loops(evidence: _Evidence) -> Iterator[Hypothesis]:
    splits = [
        (
            _against_rest(sums.looped_and_succeeded, sums.looped_and_failed, sums),
            evidence.effect(name),
        )
        for name, sums in evidence.types.items()
        if sums.loops
    ]
    yield Hypothesis("loop", None, evidence.grid.selection.narrow(has_loop=True), splits)


def _falls(evidence: _Evidence) -> Iterator[Hypothesis]:
    """A task type's later runs against its earlier ones."""
    grid = evidence.grid
    timed = grid.timed.by(lambda name, _place: name)
    for cut in sorted(set(evidence.cuts) - {0}):
        period = grid.periods[cut]
        later = grid.timed.by(lambda name, place, cut=cut: name if place >= cut else REST)
        for name, sums in later.items():
            if name == REST:
                continue
            effect = 1.0
            if tasks := evidence.tasks.get(name):
                sides = tasks.after_first_cut if cut == evidence.cuts[0] else tasks.after_second_cut
                effect = effect_on_comparison(tasks.outcomes, sides)
            split = _against_rest(sums.successes, sums.failures, timed[name])
            runs = grid.timed_selection.narrow(task_type=name, since=period.since)
            yield Hypothesis("fall", name, runs, [(split, effect)], period)


def _weak_task_types(evidence: _Evidence) -> Iterator[Hypothesis]:
    """A task type against all the others."""
    whole = evidence.grid.table.total()
    effects = {name: evidence.effect(name) for name in evidence.types}
    usual = sum(effects[name] * sums.judged for name, sums in evidence.types.items()) / whole.judged
    for name, sums in evidence.types.items():
        if name != REST:
            split = _against_rest(sums.successes, sums.failures, whole)
            runs = evidence.grid.selection.narrow(task_type=name)
            yield Hypothesis("task_type", name, runs, [(split, max(usual, effects[name]))])


def _against_rest(successes: int, failures: int, whole: SuccessSums) -> Split:
    # Runs can arrive between two queries, so a part may seem larger than its whole.
    other_failures = max(0, whole.failures - failures)
    other_successes = max(0, whole.successes - successes)
    return Split(failures, failures + successes, other_failures, other_failures + other_successes)


def _task_sums(grid: Grid[SuccessSums], cuts: list[int]) -> dict[str, _TaskSums]:
    starts = [grid.periods[cut].start if grid.periods else Now() for cut in cuts]
    has_times = Q(has_times=True) if grid.untimed_runs else Q()  # the rest is all in one index
    after = {
        f"after_{n}": Count("outcome", filter=has_times & Q(occurred_at__gte=start))
        for n, start in enumerate(starts)
    }
    judged = grid.selection.runs.filter(JUDGED, task_key__isnull=False)
    tasks = judged.values("task_key", "task_type").annotate(
        trials=Count("*"), successes=Count("outcome", filter=Q(outcome=Outcome.SUCCESS)), **after
    )
    shown = grid.by_group()
    return add_up(_TaskSums, tasks, "task_type").by(lambda name: name if name in shown else REST)


def _stratum(grid: Grid[SuccessSums]) -> Case:
    """A run's task type. The small types that the grid left out count as one."""
    is_shown = When(task_type__in=list(grid.by_group()), then="task_type")
    return Case(is_shown, default=Value(REST), output_field=TextField())
