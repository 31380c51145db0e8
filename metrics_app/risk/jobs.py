"""The background jobs that keep a project's risk up to date.

The analysis scores each run by the model of that moment. `check_risk` then notices when the usual
lengths or the grades have moved, and leaves whatever is slow to `learn_risk`.
"""

import zlib
from collections import Counter, defaultdict
from datetime import timedelta
from typing import Any

import msgspec
from django.db.models import Count, Max, Q
from django.utils import timezone

from ingest.transcript import Ending
from metrics_app.risk.evidence import usual_lengths
from metrics_app.risk.opinions import GradedOpinion, earned_weights
from metrics_app.risk.scoring import OpinionWeights, Scorer, fold_of, has_enough_grades
from metrics_app.risk.stored import SUBJECT_COLUMNS, current_scorer, score_again, subject_of
from traces_app.filtering.metric_filters import HAS_GRADE
from traces_app.filtering.opinion_filters import is_test_of_judge
from traces_app.jobs.requesting import request_job
from traces_app.models import ANALYSIS_VERSION, Project, RiskModel
from traces_app.vocabulary import Outcome

MAX_GRADES = 20_000  # the latest; this bounds the time and memory of learning
_BATCH_RUNS = 100  # a sender or reviewer of one of these runs waits for the batch
_MAX_RUNS_IN_WORKER = 1000
_WHILE_REANALYSING = timedelta(seconds=30)


def check_risk(project: Project) -> timedelta | None:
    model = RiskModel.objects.defer("weights").get_or_create(project=project)[0]
    if (usual_steps := _usual_steps(project)) != model.usual_steps:
        RiskModel.objects.filter(pk=project.pk).update(usual_steps=usual_steps)
    if (earned := _opinion_weights(project)) != model.opinion_weights:
        RiskModel.objects.filter(pk=project.pk).update(opinion_weights=earned)
    should_learn = _should_learn(project, model)
    if should_learn and project.traces.filter(can_wait=True, due_at__isnull=False).exists():
        return _WHILE_REANALYSING  # or an import: the grades and the inputs are still changing
    outdated = _outdated_runs(project)
    if should_learn or len(outdated) > _MAX_RUNS_IN_WORKER:
        request_job(project, "learn_risk")
    else:
        _score_in_batches(project, outdated)
    return None


def learn_risk(project: Project) -> None:
    model = RiskModel.objects.defer("weights").get_or_create(project=project)[0]
    if _should_learn(project, model):
        _learn(project, Scorer(model.usual_steps))
    _score_in_batches(project, _outdated_runs(project))


def _usual_steps(project: Project) -> dict[str, int]:
    ended = project.runs.exclude(ending=Ending.RUNNING).order_by()
    lengths: dict[str, Counter[int]] = defaultdict(Counter)
    for task_type, steps, runs in ended.values_list("task_type", "agent_steps").annotate(
        runs=Count("*")
    ):
        lengths[task_type][steps] = runs
    return usual_lengths(lengths)


def _opinion_weights(project: Project) -> OpinionWeights:
    """Each model earns its own, so a new judge does not inherit the trust in an old one."""
    rows = project.runs.filter(is_test_of_judge(project)).values_list(
        "trace_id", "outcome", "first_trace__opinion__model", "first_trace__opinion__outcome"
    )
    by_model = defaultdict(list)
    for trace_id, outcome, model, opinion in rows[:MAX_GRADES]:
        failed = outcome == Outcome.FAILURE
        by_model[model].append(GradedOpinion(fold_of(trace_id), opinion, failed))
    earned = {model: earned_weights(graded) for model, graded in by_model.items()}
    return {model: weights for model, weights in earned.items() if weights}


def _should_learn(project: Project, model: RiskModel) -> bool:
    """Whether the grades differ by a fifth from those that it last learned from."""
    now = _count_grades(project, newer_than=model.newest_graded_run)
    if not has_enough_grades(now["grades"], now["failures"]):
        return model.learned_at is not None  # to forget it
    # With an age limit, new grades replace old ones and their number stays the same.
    changed = max(
        abs(now["grades"] - model.grades), abs(now["failures"] - model.failures), now["newer"]
    )
    return changed * 5 >= model.grades or model.settings_checksum != _settings_checksum(project)


def _count_grades(project: Project, newer_than: int = 0) -> dict[str, int]:
    return project.runs.filter(HAS_GRADE).aggregate(
        grades=Count("pk"),
        failures=Count("pk", filter=Q(outcome=Outcome.FAILURE)),
        newer=Count("pk", filter=Q(pk__gt=newer_than)),
        newest=Max("pk", default=0),
    )


def _learn(project: Project, plain: Scorer) -> None:
    from metrics_app.risk.learning import Graded, learn  # which loads NumPy and SciPy

    counts = _count_grades(project)
    latest = project.runs.filter(HAS_GRADE).order_by("-occurred_at", "trace_id")[:MAX_GRADES]
    rows = latest.values_list("task_key", "outcome", *SUBJECT_COLUMNS).iterator()
    graded = [
        Graded(subject_of(*subject), task, outcome == Outcome.FAILURE)
        for task, outcome, *subject in rows
    ]
    model = RiskModel(project=project)
    if has_enough_grades(counts["grades"], counts["failures"]):
        lesson = learn(graded, plain)
        model.weights = msgspec.to_builtins(lesson.weights)
        model.weights_checksum = _checksum(model.weights) if lesson.weights else 0
        model.plain_auroc, model.learned_auroc = lesson.plain_auroc, lesson.learned_auroc
        model.grades, model.failures = counts["grades"], counts["failures"]
        model.newest_graded_run = counts["newest"]
        model.settings_checksum = _settings_checksum(project)
        model.learned_at = timezone.now()
    all_fields = {field.name for field in RiskModel._meta.concrete_fields}
    model.save(update_fields=all_fields - {"project", "usual_steps", "opinion_weights"})


def _outdated_runs(project: Project) -> list[int]:
    """Those that were scored with other weights, or against another usual length."""
    scorer, runs = current_scorer(project.pk), project.runs.order_by()
    types_by_basis = defaultdict(list)
    for task_type, basis in runs.values_list("task_type", "risk_basis").distinct():
        if all(basis != scorer.basis(task_type, has_opinion) for has_opinion in (False, True)):
            types_by_basis[basis].append(task_type)
    outdated = Q(pk__in=[])
    for basis, task_types in types_by_basis.items():
        outdated |= Q(risk_basis=basis, task_type__in=task_types)
    return list(runs.filter(outdated).order_by("-pk").values_list("pk", flat=True))


def _score_in_batches(project: Project, run_pks: list[int]) -> None:
    for start in range(0, len(run_pks), _BATCH_RUNS):
        score_again(project.pk, run_pks[start : start + _BATCH_RUNS])


def _settings_checksum(project: Project) -> int:
    return _checksum([ANALYSIS_VERSION, project.settings_json])


def _checksum(value: Any) -> int:
    return zlib.crc32(msgspec.json.encode(value, order="sorted"))
