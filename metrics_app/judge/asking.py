"""Asks the judge about a stored run, and stores the reply or the failure.

These functions wait for the server, so only the job and the command call them. If the run is
deleted meanwhile, they raise `Run.DoesNotExist`.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from typing import Any

from django.conf import settings
from django.db import transaction
from django.utils import timezone

from ingest.steps.run_labels import renamed
from metrics_app.analysis.examining import Examined, examine
from metrics_app.judge.attempts import Judge
from metrics_app.judge.budget import DailyBudget
from metrics_app.judge.client import without_key
from metrics_app.judge.errors import JudgeError
from metrics_app.judge.examples import examples_for
from metrics_app.judge.prompts import (
    PROMPT_VERSION,
    Prompt,
    Task,
    opinion_task,
    question_task,
    write_prompt,
)
from metrics_app.judge.replies import Reply
from metrics_app.judge.run_text import RunText, run_text
from metrics_app.judge.settings import settings_of
from traces_app.database.pending import lock_traces, mark_pending
from traces_app.entries.causes import WRONG_GRADE, causes_by_key, project_causes
from traces_app.models import Answer, JudgeFailure, JudgeRequest, Opinion, Project, Run
from traces_app.redaction import text_redactor
from traces_app.redaction.text import TextRedactor
from traces_app.text import preview, storable

_MAX_TEXT_LENGTH = 1000


def ask_opinion(run: Run, judge: Judge | None = None) -> Opinion:
    examined = examine(run)
    task, text = _opinion_task(run), _text_of(run, examined)
    reply, prompt, fields = _ask(run, "", task, text, judge)
    if reply.verdict == Opinion.Outcome.SUCCESS:
        reply = replace(reply, step=None, cause=None)
        fields["quote"] = ""
    is_offered = reply.cause in task.reply_fields["cause"]["enum"]
    fields |= {
        "outcome": reply.verdict,
        "origin_anchor": _anchor(examined, reply.step),
        "cause": causes_by_key(run.project).get(reply.cause or "") if is_offered else None,
        "examples": prompt.examples,
    }
    with _store(run, ""):
        return Opinion.objects.update_or_create(trace_id=run.pk, defaults=fields)[0]


def ask_question(run: Run, question: str, judge: Judge | None = None) -> Answer:
    examined = examine(run)
    task = question_task(_redactor(run.project).redact(question))
    # Findings are left out, because an earlier answer to this question may be among them.
    text = replace(_text_of(run, examined), findings=[])
    reply, _, fields = _ask(run, question, task, text, judge)
    fields |= {"value": reply.verdict, "anchor": _anchor(examined, reply.step)}
    with _store(run, question):
        answers = Answer.objects
        return answers.update_or_create(trace_id=run.pk, question=question, defaults=fields)[0]


def prompt_for(run: Run) -> Prompt:
    """What `ask_opinion` would send first. This sends nothing."""
    text = _text_of(run, examine(run))
    return write_prompt(_opinion_task(run), text, settings.JUDGE_MAX_PROMPT_TOKENS)


def _ask(
    run: Run, question: str, task: Task, text: RunText, judge: Judge | None
) -> tuple[Reply, Prompt, dict[str, Any]]:
    """Also returns the fields that an opinion and an answer share."""
    budget = DailyBudget(run.project)
    step_count = max(len(text.steps), run.step_count)
    try:
        reply, prompt = (judge or Judge()).ask(task, text, budget)
    except JudgeError as error:
        _record_failure(run, question, error, step_count)
        raise
    fields = {
        "reason": _safe_to_store(run.project, reply.reason),
        "quote": _safe_to_store(run.project, reply.quote),
        "step_count": step_count,
        "shortened": prompt.shortened,
        "model": settings.JUDGE_MODEL,
        "prompt_version": PROMPT_VERSION,
        "input_tokens": budget.input_tokens,
        "output_tokens": budget.output_tokens,
        "created_at": timezone.now(),
    }
    return reply, prompt, fields


@contextmanager
def _store(run: Run, question: str) -> Iterator[None]:
    """The transaction in which a reply is saved."""
    with transaction.atomic():
        _close_request(run, question)
        JudgeFailure.objects.filter(trace=run.pk, question=question).delete()
        yield
        mark_pending([run.pk])  # the risk and the checks read it


@transaction.atomic
def _record_failure(run: Run, question: str, error: JudgeError, step_count: int) -> None:
    _close_request(run, question)
    key = {"trace_id": run.pk, "question": question}
    earlier = JudgeFailure.objects.filter(**key, step_count=step_count).first()
    fields = {
        "kind": error.kind,
        "message": _safe_to_store(run.project, str(error)),
        "attempts": earlier.attempts + 1 if earlier else 1,
        "step_count": step_count,
        "failed_at": timezone.now(),
    }
    JudgeFailure.objects.update_or_create(**key, defaults=fields)


def _close_request(run: Run, question: str) -> None:
    """This also locks the run's trace, so that it cannot be deleted before the commit."""
    if not lock_traces([run.pk]):
        raise Run.DoesNotExist("The run was deleted while the judge read it.")
    JudgeRequest.objects.filter(trace=run.pk, question=question).delete()


def _opinion_task(run: Run) -> Task:
    project, redactor = run.project, _redactor(run.project)
    causes = {
        cause.key: redactor.redact(cause.description or cause.name)
        for cause in project_causes(project)
        if not cause.archived and cause.key != WRONG_GRADE
    }
    criteria = [
        redactor.redact(text)
        for task_type, text in sorted(settings_of(project).success_criteria.items())
        if not task_type or renamed(task_type, project.settings.renamed_types) == run.task_type
    ]
    return opinion_task(causes, criteria, examples_for(run, redactor))


def _text_of(run: Run, examined: Examined) -> RunText:
    view, project = examined.verdict.ungraded, run.project
    return run_text(examined.transcript, view, project.settings, _redactor(project))


def _anchor(examined: Examined, step: int | None) -> str | None:
    return examined.transcript.steps[step - 1].anchors[0] if step else None


def _redactor(project: Project) -> TextRedactor:
    """Common secrets never leave the machine, even if the project chose to store them."""
    return text_redactor(project.redaction_key, True, tuple(project.redaction_patterns))


def _safe_to_store(project: Project, text: str) -> str:
    return preview(_redactor(project).redact(storable(without_key(text))), _MAX_TEXT_LENGTH)
