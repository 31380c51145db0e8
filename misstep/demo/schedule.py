"""Which runs the demo makes, when, and what goes wrong in each."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from datetime import datetime, timedelta
from random import Random
from typing import NamedTuple

from misstep.demo import mishaps
from misstep.demo.script import Call, Task
from misstep.demo.task_types.billing_dispute import billing_dispute
from misstep.demo.task_types.change_address import change_address
from misstep.demo.task_types.exchange import exchange
from misstep.demo.task_types.order_status import order_status
from misstep.demo.task_types.refund import refund

SEED = "demo"
BASELINE, CANDIDATE = "baseline", "with-critic"
TRIALS = 3
PERIOD = timedelta(days=14)
REGRESSION = timedelta(days=3)  # for this long, most refunds have failed silently
EXPIRED_TOKEN = timedelta(days=2.5)  # for this long at the start, no charge could be reversed
SETBACK_CHANCE = 0.3
DISASTER_CHANCE = 0.018  # for each turn, so that long tasks fail more
HEEDED = 0.85  # the chance that the agent avoids a slip when the critic warns of it
EARLIEST_HARM = 0.9  # the chance that needless advice derails an agent that has done nothing yet
HARM_DECAY = 0.5  # each turn already taken multiplies that chance by this


class TaskType(NamedTuple):
    make: Callable[[Random], Task]
    tasks: int
    slip_chance: float
    meddling: float  # the chance that the critic speaks up in a run that is going well
    catches: float  # the chance that it warns of a slip


TASK_TYPES = (
    TaskType(order_status, 18, slip_chance=0.03, meddling=0.6, catches=0.5),
    TaskType(refund, 22, slip_chance=0.1, meddling=0.06, catches=0.7),
    TaskType(change_address, 12, slip_chance=0.15, meddling=0.15, catches=0.6),
    TaskType(billing_dispute, 14, slip_chance=0.3, meddling=0.05, catches=0.6),
    TaskType(exchange, 18, slip_chance=0.6, meddling=0.8, catches=0.95),
)


@dataclass
class PlannedRun:
    task_type: str
    task_id: str
    trial: int
    variant: str
    at: datetime
    task: Task
    right_calls: list[Call]  # of the script before any mishap
    min_steps: int
    random: Random


def schedule(now: datetime) -> list[PlannedRun]:
    """Both variants try each task at about the same time, so that they can be compared."""
    return sorted(
        (
            each
            for kind in TASK_TYPES
            for number in range(1, kind.tasks + 1)
            for each in _trials(kind, number, now)
        ),
        key=lambda run: run.at,
    )


def _trials(kind: TaskType, number: int, now: datetime) -> Iterator[PlannedRun]:
    name = kind.make.__name__
    task_id = f"{name.replace('_', '-')}-{number:02}"
    of_task = Random(f"{SEED} {task_id} difficulty")
    slip_chance = kind.slip_chance * of_task.uniform(0.4, 1.6)
    for trial in range(TRIALS):
        age = PERIOD * (TRIALS - trial - of_task.uniform(0, 0.995)) / TRIALS
        for variant, delay in ((BASELINE, 0), (CANDIDATE, 4)):
            task = kind.make(Random(f"{SEED} {task_id}"))
            right_calls = [call for turn in task.turns for call in turn.calls]
            min_steps = sum(len(turn.calls) or 1 for turn in task.turns)
            random = Random(f"{SEED} {task_id} {trial} {variant}")
            # One seed for both variants, so that they tend to fail on the same trials.
            luck = Random(f"{SEED} {task_id} {trial}")
            if kind.make is refund and age < REGRESSION and luck.random() < 0.8:
                mishaps.payment_provider_change(task, random)
            elif kind.make is billing_dispute and age > PERIOD - EXPIRED_TOKEN:
                mishaps.expired_token(task, random)
            else:
                critic = kind if variant == CANDIDATE else None
                _add_mishap(task, slip_chance, critic, luck, random)
            at = now - age + timedelta(minutes=delay)
            yield PlannedRun(
                name, task_id, trial, variant, at, task, right_calls, min_steps, random
            )


def _add_mishap(
    task: Task, slip_chance: float, critic: TaskType | None, luck: Random, random: Random
) -> None:
    if luck.random() < DISASTER_CHANCE * len(task.turns):
        mishaps.one_of(mishaps.DISASTERS, random)(task, random)
    elif luck.random() < slip_chance:
        slip = random.choice(task.slips)
        warned = critic and random.random() < critic.catches
        if not (warned and random.random() < HEEDED):
            mishaps.make(slip, task)
        if warned:
            task.turns[slip.at] = replace(task.turns[slip.at], advice=slip.advice)
    elif critic and random.random() < critic.meddling:
        _meddle(task, random)
    elif random.random() < SETBACK_CHANCE:
        mishaps.one_of(mishaps.SETBACKS, random)(task, random)


def _meddle(task: Task, random: Random) -> None:
    place = random.choice(task.watched_turns)
    if random.random() < EARLIEST_HARM * HARM_DECAY**place:
        mishaps.derailing_advice(task, place, random)
    else:
        mishaps.harmless_advice(task, place, random)
