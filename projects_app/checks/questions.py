"""Tries a question on a few runs. The judge's job does the asking, so nothing here waits for it."""

from dataclasses import dataclass
from typing import NamedTuple

from django.db.models import F

from ingest.steps.run_labels import renamed
from ingest.transcript import Ending
from metrics_app.judge.budget import spending_today
from metrics_app.judge.errors import JudgeOffError
from metrics_app.judge.requesting import request_answers
from metrics_app.judge.settings import require_on
from traces_app.checks import Check
from traces_app.entries.reviews import steps_of_anchors
from traces_app.models import Answer, JudgeFailure, JudgeRequest, Project, Run

PREVIEW_RUNS = 10


class AskedRun(NamedTuple):
    run: Run
    answer: Answer | None
    step: int | None  # that the answer cites
    is_waiting: bool
    problem: str | None  # why the last attempt gave no answer


@dataclass(frozen=True, slots=True)
class QuestionPreview:
    check: Check
    runs: list[AskedRun]
    warnings: list[str]

    @property
    def tried(self) -> int:
        return sum(each.answer is not None for each in self.runs)

    @property
    def waiting(self) -> int:
        return sum(each.is_waiting for each in self.runs)

    @property
    def caught(self) -> list[AskedRun]:
        return [
            each for each in self.runs if each.answer and each.answer.value == self.check.fails_if
        ]

    @property
    def unanswered(self) -> list[AskedRun]:
        return [each for each in self.runs if not (each.answer or each.is_waiting)]


def why_not_asked(project: Project) -> str | None:
    """What keeps the judge from answering questions now, if anything does."""
    try:
        require_on(project)
    except JudgeOffError as error:
        return str(error)
    if spending_today(project).limit_reached:
        return "The judge has reached today's limit. It goes on at midnight UTC."
    return None


def preview_question(project: Project, check: Check, example: Run | None = None) -> QuestionPreview:
    """What the judge has answered so far. This asks nothing."""
    runs = _preview_runs(project, check, example)
    about_these = {"trace__in": [run.pk for run in runs], "question": check.question}
    current = Answer.objects.filter(**about_these, step_count__gte=F("trace__run__step_count"))
    answers = {answer.trace_id: answer for answer in current}
    steps = steps_of_anchors({pk: [each.anchor] for pk, each in answers.items() if each.anchor})
    step_of = {pk: number for (pk, _), number in steps.items()}
    waiting = set(JudgeRequest.objects.filter(**about_these).values_list("trace", flat=True))
    problems = dict(JudgeFailure.objects.filter(**about_these).values_list("trace", "message"))
    asked = [
        AskedRun(
            run, answers.get(run.pk), step_of.get(run.pk), run.pk in waiting, problems.get(run.pk)
        )
        for run in runs
    ]
    return QuestionPreview(check, asked, list(filter(None, [why_not_asked(project)])))


def ask_for_preview(
    project: Project, check: Check, example: Run | None = None, *, retry: bool
) -> None:
    """Only with `retry` is a run asked about again after a failure. Raises JudgeOffError."""
    unanswered = preview_question(project, check, example).unanswered
    runs = [each.run for each in unanswered if retry or not each.problem]
    request_answers(project, runs, check.question or "")


def _preview_runs(project: Project, check: Check, example: Run | None) -> list[Run]:
    """Runs that were asked about keep their place, or each new run would be paid for too."""
    runs = project.runs.exclude(ending=Ending.RUNNING)
    if check.task_type:
        runs = runs.filter(task_type=renamed(check.task_type, project.settings.renamed_types))
    of_question = {"trace__project": project, "question": check.question}
    answered, requested, failed = (
        model.objects.filter(**of_question).values("trace")
        for model in (Answer, JudgeRequest, JudgeFailure)
    )
    asked = runs.filter(pk__in=answered.union(requested, failed))
    in_order = (example, *asked[:PREVIEW_RUNS], *runs[:PREVIEW_RUNS])
    return list(dict.fromkeys(run for run in in_order if run))[:PREVIEW_RUNS]
