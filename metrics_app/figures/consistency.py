"""Does the agent pass the same task every time? The pass^k curve, and the flaky tasks."""

from dataclasses import dataclass

from django.db.models import F
from django.db.models.functions import Abs

from metrics_app.figures.recovery import OUTCOMES
from metrics_app.figures.tallies import tallies_of
from metrics_app.statistics.rates import Rate
from metrics_app.statistics.trials import pass_k
from traces_app.filtering.metric_filters import flaky_tasks
from traces_app.filtering.run_filter import AFTER_TRIALS
from traces_app.filtering.selection import Selection

MAX_FLAKY = 100


@dataclass(frozen=True, slots=True)
class PassK:
    k: int
    rate: Rate  # n counts tasks
    query: str


@dataclass(frozen=True, slots=True)
class FlakyTask:
    task_type: str
    task_id: str
    variant: str | None
    trials: int
    successes: int
    query: str


@dataclass(frozen=True, slots=True)
class Consistency:
    """The counts are of tasks with two or more judged trials."""

    pass_k: list[PassK]
    always_pass: int
    never_pass: int
    flaky: int
    flaky_query: str
    flaky_tasks: list[FlakyTask]  # the most evenly split first


def consistency(selection: Selection) -> Consistency:
    """Ignores filters on the outcome, since trials selected by outcome would always agree."""
    selection = selection.without(*AFTER_TRIALS)
    can_be_judged = OUTCOMES.add_up(selection).total().success.value is not None
    tallies = tallies_of(selection) if can_be_judged else []
    repeated = [tally for tally in tallies if tally.trials > 1]
    return Consistency(
        pass_k=[
            PassK(k, rate, selection.narrow(trials=f"{k}+").query)
            for k, rate in pass_k(tallies).items()
        ],
        always_pass=sum(each.tasks for each in repeated if each.successes == each.trials),
        never_pass=sum(each.tasks for each in repeated if each.successes == 0),
        flaky=sum(each.tasks for each in repeated if 0 < each.successes < each.trials),
        flaky_query=selection.narrow(flaky=True).query,
        flaky_tasks=_flaky_tasks(selection),
    )


def _flaky_tasks(selection: Selection) -> list[FlakyTask]:
    names = ("task_type", "task_id", "variant")
    imbalance = Abs(F("successes") * 2.0 / F("trials") - 1)
    tasks = flaky_tasks(selection.runs, *names).order_by(imbalance, "-trials", *names)
    judged = selection.narrow(counted_in="success")
    return [
        FlakyTask(**task, query=judged.narrow(**{name: task[name] for name in names}).query)
        for task in tasks[:MAX_FLAKY]
    ]
