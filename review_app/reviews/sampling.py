"""Drawing random samples of runs, and estimating success from a graded sample."""

import random
from collections.abc import Sequence
from typing import TypeVar

from django.db import transaction
from django.db.models import QuerySet

from metrics_app.figures.drawn import NO_EFFICIENCY, samples_of
from metrics_app.figures.sample import NO_SAMPLE
from metrics_app.statistics.rates import Rate
from traces_app.database.locks import lock_draws
from traces_app.database.pending import lock_traces
from traces_app.entries.deciding import reviewed_outcome
from traces_app.entries.draws import record_chance
from traces_app.entries.reviews import drawn_for, reviews_of_runs
from traces_app.filtering.metric_filters import GRADED_BY_HAND
from traces_app.filtering.selection import Selection
from traces_app.models import Draw, Project, Purpose, Run

SAMPLE_SIZE = 30
MAX_SAMPLE_SIZE = 1000

Item = TypeVar("Item")


def spread_sample(pairs: Sequence[tuple[str, Item]], size: int, rng: random.Random) -> list[Item]:
    """Items from (group, item) pairs: each group gets its share, and every item the same chance.

    They are picked at even intervals from a list that is grouped, and shuffled within groups.
    """
    if len(pairs) <= size:
        return [item for _, item in pairs]
    lined_up = sorted(rng.sample(pairs, len(pairs)), key=lambda pair: pair[0])
    start = rng.randrange(len(pairs))
    return [lined_up[(start + pick * len(pairs)) // size][1] for pick in range(size)]


@transaction.atomic
def draw(project: Project, runs: QuerySet[Run], purpose: Purpose, size: int) -> list[int]:
    """Add runs to the sample, spread over task types, and return their keys."""
    lock_draws(project)
    drawn = set(drawn_for(project.runs.order_by(), purpose).values_list("pk", flat=True))
    pairs = list(runs.order_by().values_list("task_type", "pk"))
    undrawn = [(task_type, pk) for task_type, pk in pairs if pk not in drawn]
    if not undrawn:
        return []
    if purpose == Purpose.GRADE:
        record_chance(project, [pk for _, pk in pairs], min(1, size / len(undrawn)))
    # A run's key is that of its first trace. The lock stops an analysis overwriting `sampled`.
    pks = lock_traces(spread_sample(undrawn, size, random.Random()))
    chosen = Run.objects.filter(pk__in=pks)
    graded = set(chosen.filter(GRADED_BY_HAND).values_list("pk", flat=True))
    draws = [Draw(trace_id=pk, purpose=purpose, had_grade=pk in graded) for pk in pks]
    Draw.objects.bulk_create(draws, ignore_conflicts=True)
    chosen.update(sampled=True)
    return pks


def success_estimate(selection: Selection) -> Rate:
    """Takes the grades from the reviews, so that it never lags behind the last one."""
    drawn = drawn_for(selection.runs.order_by(), Purpose.GRADE)
    by_run = reviews_of_runs(drawn.values_list("pk", flat=True))
    grades = {pk: grade for pk, each in by_run.items() if (grade := reviewed_outcome(each))}
    rows = selection.runs.annotate(efficiency=NO_EFFICIENCY)
    return samples_of(selection, rows, newer_grades=grades).get((), NO_SAMPLE).success()
