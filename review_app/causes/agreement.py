"""How often reviewers of one run agree, and the runs on which they do not."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

from django.db.models import Exists, OuterRef

from metrics_app.statistics.rates import Rate, proportion
from review_app.causes.chance import kappa_among_options, krippendorff_alpha
from review_app.causes.notes import ReviewWithOrigin, with_origins
from review_app.reader import Reader
from traces_app.entries.deciding import deciding_review, implies_failure
from traces_app.entries.reviews import reviews_of_runs
from traces_app.filtering.across_runs import Runs
from traces_app.filtering.review_filters import (
    comparable_reviews,
    disagreed_on_any,
    project_reviews,
)
from traces_app.filtering.selection import Selection
from traces_app.models import Review, Run
from traces_app.vocabulary import Outcome


@dataclass(frozen=True, slots=True)
class Agreed:
    share: Rate  # of the runs with several answers, the share where all answers are the same
    beyond_chance: float | None
    query: str
    disagreed_query: str


@dataclass(frozen=True, slots=True)
class Agreement:
    outcome: Agreed
    step: Agreed
    cause: Agreed
    disagreements: int  # runs with a disagreement on any of the three


@dataclass(frozen=True)
class Disagreement:
    run: Run
    reviews: list[ReviewWithOrigin]
    deciding: Review | None

    @property
    def implied_failures(self) -> list[Review]:
        """The reviews that contradict another's pass without stating an outcome."""
        reviews = [item.review for item in self.reviews]
        has_pass = any(review.outcome == Outcome.SUCCESS for review in reviews)
        return [review for review in reviews if has_pass and implies_failure(review)]

    @property
    def is_settled(self) -> bool:
        return any(item.review.is_final for item in self.reviews)


def agreement(selection: Selection) -> Agreement:
    runs = selection.runs.order_by().values("pk")
    reviews = comparable_reviews(selection.project).filter(trace__run__in=runs)
    outcomes, steps, causes, options = defaultdict(list), defaultdict(list), defaultdict(list), {}
    columns = ("trace__run", "trace__run__step_count", "on_outcome", "on_step", "on_cause")
    for run_pk, step_count, outcome, step, cause in reviews.values_list(*columns):
        outcomes[run_pk].append(outcome)
        steps[run_pk].append(step)
        causes[run_pk].append(cause)
        options[run_pk] = step_count + 1  # "no step" is an answer too
    on_outcome, on_step, on_cause = map(_with_several_answers, (outcomes, steps, causes))
    kappa = kappa_among_options([(answers, options[pk]) for pk, answers in on_step.items()])
    return Agreement(
        outcome=_agreed(selection, "outcome", on_outcome, krippendorff_alpha(on_outcome.values())),
        step=_agreed(selection, "step", on_step, kappa),
        cause=_agreed(selection, "cause", on_cause, krippendorff_alpha(on_cause.values())),
        disagreements=len(_disputed(on_outcome) | _disputed(on_step) | _disputed(on_cause)),
    )


def disputed_runs(selection: Selection, reader: Reader) -> Runs:
    """The runs on which reviewers disagree. Those with no final review come first."""
    final = project_reviews(selection.project).filter(trace__run=OuterRef("pk"), is_final=True)
    runs = reader.readable(selection.runs.filter(disagreed_on_any(selection.project)))
    return runs.order_by(Exists(final), "-occurred_at", "-pk")


def side_by_side(runs: Iterable[Run]) -> list[Disagreement]:
    """Each run with its current reviews, in the order of the reviewers' names."""
    runs = list(runs)
    by_run = reviews_of_runs(run.pk for run in runs)
    located = with_origins(review for reviews in by_run.values() for review in reviews)
    located.sort(key=lambda item: item.review.reviewer)
    return [
        Disagreement(
            run,
            [item for item in located if item.run == run],
            _final_or_deciding(by_run.get(run.pk, [])),
        )
        for run in runs
    ]


def _final_or_deciding(reviews: list[Review]) -> Review | None:
    return next((review for review in reviews if review.is_final), deciding_review(reviews))


def _with_several_answers(answers: dict[int, list[Any]]) -> dict[int, list[Any]]:
    given = {pk: [one for one in each if one is not None] for pk, each in answers.items()}
    return {pk: each for pk, each in given.items() if len(each) > 1}


def _disputed(answers: dict[int, list[Any]]) -> set[int]:
    return {pk for pk, each in answers.items() if len(set(each)) > 1}


def _agreed(
    selection: Selection, question: str, answers: dict[int, list[Any]], beyond: float | None
) -> Agreed:
    return Agreed(
        share=proportion(len(answers) - len(_disputed(answers)), len(answers)),
        beyond_chance=beyond,
        query=selection.narrow(compared_on=question).query,
        disagreed_query=selection.narrow(disagreed_on=question).query,
    )
