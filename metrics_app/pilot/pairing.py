"""Pairs the runs of two variants by task type, task id and trial."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import Literal, NamedTuple

from traces_app.selection import Selection
from traces_app.vocabulary import Outcome

Cell = Literal["both_succeed", "disrupted", "recovered", "both_fail", "unknown"]

_CELLS: dict[tuple[str, str], Cell] = {
    (Outcome.SUCCESS, Outcome.SUCCESS): "both_succeed",
    (Outcome.SUCCESS, Outcome.FAILURE): "disrupted",
    (Outcome.FAILURE, Outcome.SUCCESS): "recovered",
    (Outcome.FAILURE, Outcome.FAILURE): "both_fail",
}


class Attempt(NamedTuple):
    """The columns of a run that a pilot reads."""

    task_type: str
    task_id: str | None
    trial: int | None
    outcome: str
    pk: int = 0
    first_intervention: int | None = None
    interventions: int = 0
    agent_steps: int = 0
    input_tokens: int | None = None
    output_tokens: int | None = None
    cost: float | None = None
    duration_ms: float | None = None


class Pair(NamedTuple):
    baseline: Attempt
    candidate: Attempt
    cell: Cell


Tasks = dict[tuple[str, str | None], list[Attempt]]


@dataclass(frozen=True)
class Pairing:
    baseline: Tasks
    candidate: Tasks
    pairs: list[Pair]

    @property
    def judged(self) -> list[Pair]:
        return [pair for pair in self.pairs if pair.cell != "unknown"]


def pair_variants(selection: Selection, baseline: str, candidate: str) -> Pairing:
    def attempts(variant: str) -> Iterator[Attempt]:
        runs = selection.narrow(variant=variant).runs.order_by("occurred_at", "trace_id")
        return map(Attempt._make, runs.values_list(*Attempt._fields))

    return pair_attempts(attempts(baseline), attempts(candidate))


def pair_attempts(baseline: Iterable[Attempt], candidate: Iterable[Attempt]) -> Pairing:
    """Each side comes earliest first. A run with no task id has no partner."""
    before, after = _by_task(baseline), _by_task(candidate)
    pairs = []
    for task, attempts in before.items():
        if task[1] is None or task not in after:
            continue
        partners = _by_trial(after[task])
        for trial, attempt in _by_trial(attempts).items():
            if partner := partners.get(trial):
                cell = _CELLS.get((attempt.outcome, partner.outcome), "unknown")
                pairs.append(Pair(attempt, partner, cell))
    return Pairing(before, after, pairs)


def _by_task(attempts: Iterable[Attempt]) -> Tasks:
    tasks = defaultdict(list)
    for attempt in attempts:
        tasks[attempt.task_type, attempt.task_id].append(attempt)
    return dict(tasks)


def _by_trial(attempts: list[Attempt]) -> dict[tuple[int, int], Attempt]:
    """By trial and repeat: a suite that runs every night states the same trial again and again."""
    keyed = {}
    repeats: dict[int, int] = {}
    for place, attempt in enumerate(attempts):
        trial = place if attempt.trial is None else attempt.trial
        repeats[trial] = repeats.get(trial, 0) + 1
        keyed[trial, repeats[trial]] = attempt
    return keyed
