"""The metrics object: every figure, overall and for each group."""

import re
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, replace
from itertools import chain
from typing import Any, Literal, get_args

from django.db.models import Case, F, TextField, When
from django.db.models.functions import Cast, TruncDate

from metrics_app.figures.alike_trials import TaskSums, sum_tasks
from metrics_app.figures.groups import Group, allowing_for_trials, group_of
from metrics_app.figures.periods import midnights, only_timed
from metrics_app.figures.sums import Cuts, RunSums, sum_runs
from metrics_app.figures.tallies import tallies_by, tallies_of
from metrics_app.statistics.trials import Tally, pass_k
from traces_app.filtering.selection import Selection

By = Literal["task_type", "complexity", "variant", "model", "environment", "outcome", "day"]
SPLITS: tuple[By, ...] = get_args(By)

_DIFFICULTY_WORDS = ["trivial", "simple", "easy", "low", "medium", "moderate", "high", "hard"]


@dataclass(frozen=True, slots=True)
class Metrics:
    overall: Group
    groups: list[Group]
    total_groups: int  # on all pages


def measure(
    selection: Selection, by: By = "task_type", page: int = 1, page_size: int | None = None
) -> Metrics:
    """Without a page size, the first page holds every group."""
    key = group_key(by)
    cuts = midnights(selection) if by == "day" else None
    table = sum_runs(selection, cuts, group_key=key)
    tallies = tallies_by(selection, key)
    whole = only_timed(selection, table.total().untimed) if by == "day" else selection
    tasks, all_tasks = tasks_by(selection, by, cuts)
    names = sorted((name for (name,) in table.rows), key=natural_order)
    size = page_size or len(names)
    shown = dict.fromkeys(names[(page - 1) * size : page * size])
    sums = table.only(lambda name: name in shown).by()
    groups = [
        allowing_for_trials(
            _group(sums[name], tallies[name], name, part(whole, by, name)), tasks.get(name)
        )
        for name in shown
    ]
    # Trials are counted for each task and variant, so only other groups can divide them.
    are_whole = by in ("task_type", "variant")
    all_tallies = _joined(tallies.values()) if are_whole else tallies_of(selection)
    overall = _group(table.total(), all_tallies, None, selection)
    return Metrics(allowing_for_trials(overall, all_tasks), groups, len(names))


def tasks_by(
    selection: Selection, by: By, cuts: Cuts = None
) -> tuple[dict[Any, TaskSums], TaskSums]:
    """For each group, and overall. A task has one type, but may lie in several other groups."""
    table = sum_tasks(selection, cuts, group_key=group_key(by))
    return table.by(), (table if by == "task_type" else sum_tasks(selection)).total()


def group_key(by: By) -> Any:
    """The expression that gives a run's group. Complexity needs the runs `with_their_tasks`."""
    if by == "day":
        return Case(When(has_times=True, then=Cast(TruncDate("occurred_at"), TextField())))
    return F(by)


def part(selection: Selection, by: By, key: str | None) -> Selection:
    if by != "day":
        return selection.narrow(**{str(by): key})
    return selection.narrow(since=key, until=key) if key else selection.narrow(has_times=False)


def natural_order(key: str | None) -> tuple[Any, ...]:
    """v2 before v10, easy before hard, and runs with no label last."""
    text = (key or "").casefold()
    rank = _DIFFICULTY_WORDS.index(text) if text in _DIFFICULTY_WORDS else len(_DIFFICULTY_WORDS)
    pieces = re.split(r"([0-9]+)", text)
    return key is None, rank, [int(p) if n % 2 else p for n, p in enumerate(pieces)], key


def _joined(groups: Iterable[list[Tally]]) -> list[Tally]:
    tasks = Counter[tuple[int, int]]()
    for tally in chain.from_iterable(groups):
        tasks[tally.trials, tally.successes] += tally.tasks
    return [Tally(*counts, n) for counts, n in sorted(tasks.items())]


def _group(sums: RunSums, tallies: list[Tally], key: str | None, selection: Selection) -> Group:
    group = group_of(sums, key, selection.query)
    if group.success.value is None:
        return group
    rates = {str(k): rate for k, rate in pass_k(tallies).items()}
    values = {k: rate.value or 0.0 for k, rate in rates.items()}
    return replace(group, pass_k=values, pass_k_rates=rates)
