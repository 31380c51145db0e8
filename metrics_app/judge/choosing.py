"""Decides what the judge is asked next."""

from collections.abc import Iterator
from datetime import timedelta
from math import ceil
from typing import Any, NamedTuple

from django.db.models import Exists, F, OuterRef, Q, QuerySet
from django.db.models.functions import Mod, Now

from ingest.steps.run_labels import renamed
from ingest.transcript import Ending
from metrics_app.judge.errors import SERVER_FAILURES
from metrics_app.judge.settings import settings_of
from traces_app.checks import Check
from traces_app.models import (
    Answer,
    JudgeFailure,
    JudgeRequest,
    JudgeSettings,
    Opinion,
    Project,
    Run,
)
from traces_app.models.runs import hashed

LATEST_RUNS = 10_000  # older ones are judged only on request
PAUSE_AFTER_SERVER_FAILURE = timedelta(minutes=5)
MAX_ATTEMPTS = 3


class Work(NamedTuple):
    run: Run
    question: str  # empty for an opinion


def next_work(project: Project) -> Work | None:
    """What people asked for comes first, then questions, then the runs that the settings choose."""
    requests = JudgeRequest.objects.filter(trace__project=project, trace__run=F("trace"))
    if request := requests.select_related("trace__run").order_by("pk").first():
        return Work(request.trace.run, request.question)  # type: ignore[arg-type]
    recent = Q(kind__in=SERVER_FAILURES, failed_at__gt=Now() - PAUSE_AFTER_SERVER_FAILURE)
    if JudgeFailure.objects.filter(recent, trace__project=project).exists():
        return None
    for runs, question in _waiting_runs(project):
        if run := runs.first():
            return Work(run, question)
    return None


def without_current_answer(runs: QuerySet[Run], question: str) -> QuerySet[Run]:
    answers = Answer.objects.filter(question=question)
    return runs.exclude(ending=Ending.RUNNING).exclude(_covers_run(answers))


def without_current_opinion(runs: QuerySet[Run]) -> QuerySet[Run]:
    """Those that have ended, and have no opinion or have gained steps since it was given."""
    return runs.exclude(ending=Ending.RUNNING).exclude(_covers_run(Opinion.objects.all()))


def chosen_runs(project: Project, options: JudgeSettings) -> QuerySet[Run]:
    """The runs that await an opinion under these settings, in the order in which they are asked."""
    latest = _latest_runs(project)
    waiting = without_current_opinion(latest).exclude(_is_given_up(""))
    has_opinion = Q(Exists(Opinion.objects.filter(trace=OuterRef("pk"))))
    if options.runs == JudgeSettings.Runs.RANDOM:
        # A hash gives each run the same lot every time, whatever is known about the run.
        with_lots = waiting.alias(lot=Mod(hashed("trace_id", 0).bitand(2**31 - 1), 100))
        return with_lots.filter(has_opinion | Q(lot__lt=options.percent))
    if options.runs == JudgeSettings.Runs.RISKIEST:
        # An opinion can lower a run's risk, so "the top tenth" would reach ever more runs.
        places = ceil(latest.count() * options.percent / 100) - latest.filter(has_opinion).count()
        riskiest = waiting.exclude(has_opinion).order_by("-risk", "-pk")[: max(places, 0)]
        return waiting.filter(has_opinion | Q(pk__in=riskiest.values("pk"))).order_by("-risk")
    return waiting.filter(has_opinion)


def _waiting_runs(project: Project) -> Iterator[tuple[QuerySet[Run], str]]:
    options = settings_of(project)
    for check in project.settings.checks:
        if question := check.question:
            runs = without_current_answer(_runs_to_ask(project, check, options), question)
            yield runs.exclude(_is_given_up(question)), question
    yield chosen_runs(project, options), ""


def _runs_to_ask(project: Project, check: Check, options: JudgeSettings) -> QuerySet[Run]:
    """Those that arrived while the question was saved and the judge on, or that it answered."""
    since = max(filter(None, [check.asked_since, options.turned_on_at]))
    was_answered = Exists(Answer.objects.filter(trace=OuterRef("pk"), question=check.question))
    runs = _latest_runs(project).filter(Q(first_trace__first_received_at__gte=since) | was_answered)
    if check.task_type:
        return runs.filter(task_type=renamed(check.task_type, project.settings.renamed_types))
    return runs


def _latest_runs(project: Project) -> QuerySet[Run]:
    return project.runs.filter(pk__in=project.runs.values("pk")[:LATEST_RUNS])


def _is_given_up(question: str) -> Exists:
    """A failure of the server is tried again later. Any other would only happen again."""
    is_final = ~Q(kind__in=SERVER_FAILURES) | Q(attempts__gte=MAX_ATTEMPTS)
    return _covers_run(JudgeFailure.objects.filter(is_final, question=question))


def _covers_run(rows: QuerySet[Any]) -> Exists:
    return Exists(rows.filter(trace=OuterRef("pk"), step_count__gte=OuterRef("step_count")))
