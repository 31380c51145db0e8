"""What the run page shows of the judge's opinion, and when it must not show it."""

from dataclasses import dataclass
from typing import Any

from metrics_app.judge.settings import is_on
from review_app.reviews.queue import Mode
from traces_app.entries.reviews import drawn_for, steps_of_anchors
from traces_app.filtering.metric_filters import GRADED_BY_HAND
from traces_app.models import JudgeFailure, JudgeRequest, Opinion, Purpose, Run
from traces_app.vocabulary import Outcome


@dataclass(frozen=True)
class ShownOpinion:
    run: Run
    said: Opinion
    step: int | None  # its origin

    @property
    def is_outdated(self) -> bool:
        return self.said.step_count < self.run.step_count

    @property
    def can_be_accepted(self) -> bool:
        """Not where it contradicts the run's outcome, or would only repeat it."""
        if self.is_outdated or self.said.outcome == Opinion.Outcome.UNSURE:
            return False
        explains = self.said.outcome == self.run.outcome == Outcome.FAILURE
        return explains or self.run.outcome == Outcome.UNKNOWN


def hides_opinion(run: Run, mode: Mode | None) -> bool:
    """A grade of the random sample tests the judge and corrects for it, so it must not echo it."""
    if mode == Mode.GRADE:
        return True
    ungraded = Run.objects.filter(~GRADED_BY_HAND, pk=run.pk)
    return run.sampled and drawn_for(ungraded, Purpose.GRADE).exists()


def shown_opinions(runs: list[Run]) -> dict[int, ShownOpinion]:
    """By the run's key."""
    opinions = Opinion.objects.select_related("cause").in_bulk([run.pk for run in runs])
    origins = {pk: [each.origin_anchor] for pk, each in opinions.items() if each.origin_anchor}
    steps = {pk: step for (pk, _), step in steps_of_anchors(origins).items()} if origins else {}
    return {
        run.pk: ShownOpinion(run, opinions[run.pk], steps.get(run.pk))
        for run in runs
        if run.pk in opinions
    }


def visible_opinion(run: Run, mode: Mode | None) -> ShownOpinion | None:
    opinion = shown_opinions([run]).get(run.pk)
    return None if opinion is None or hides_opinion(run, mode) else opinion


def asking_state(run: Run) -> dict[str, Any]:
    """Whether the judge can be asked about the run, and what became of the last request."""
    if not is_on(run.project):
        return {}
    about_run = {"trace": run.pk, "question": ""}
    return {
        "is_on": True,
        "is_waiting": JudgeRequest.objects.filter(**about_run).exists(),
        "failure": JudgeFailure.objects.filter(**about_run).first(),
    }
