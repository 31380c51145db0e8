"""Scores stored runs by their project's current model."""

from collections.abc import Sequence
from functools import lru_cache
from typing import Any

import msgspec
from django.db import connection, transaction

from metrics_app.risk.inputs import RiskInputs
from metrics_app.risk.scoring import Scorer, Subject, Weights
from traces_app.database.pending import lock_traces
from traces_app.models import RiskModel, Run

SUBJECT_COLUMNS = ("trace_id", "task_type", "detail__risk_inputs")

_SAVE_RISKS = """
    UPDATE traces_app_run
    SET risk = new.risk, risk_before_opinion = new.before, risk_basis = new.basis
    FROM unnest(%(pks)s::bigint[], %(risks)s::float8[], %(before)s::float8[], %(bases)s::bigint[])
        AS new(pk, risk, before, basis)
    WHERE first_trace_id = new.pk AND first_trace_id = ANY(%(pks)s::bigint[])
"""


def current_scorer(project_pk: int) -> Scorer:
    model = RiskModel.objects.defer("weights").filter(pk=project_pk).first() or RiskModel()
    checksum = model.weights_checksum
    weights = _weights(project_pk, checksum) if checksum else None
    return Scorer(model.usual_steps, weights, checksum, model.opinion_weights)


@lru_cache(maxsize=4)  # every batch of the analysis and every run page asks for them
def _weights(project_pk: int, checksum: int) -> Weights | None:
    model = RiskModel.objects.filter(pk=project_pk, weights_checksum=checksum)
    return msgspec.convert(model.values_list("weights", flat=True).first(), Weights | None)


def subject_of(trace_id: str, task_type: str, inputs: Any) -> Subject:
    """From the values of `SUBJECT_COLUMNS`."""
    return Subject(trace_id, task_type, msgspec.convert(inputs or {}, RiskInputs))


def reasons_for(run: Run, scorer: Scorer | None = None) -> list[str]:
    scorer = scorer or current_scorer(run.project_id)
    return scorer.reasons(subject_of(run.trace_id, run.task_type, run.detail.risk_inputs))


@transaction.atomic
def score_again(project_pk: int, run_pks: Sequence[int]) -> None:
    """All is read under the traces' locks, so a newer analysis or model is never overwritten."""
    runs = Run.objects.filter(pk__in=lock_traces(run_pks)).order_by()
    scorer = current_scorer(project_pk)
    subjects = {pk: subject_of(*rest) for pk, *rest in runs.values_list("pk", *SUBJECT_COLUMNS)}
    values = {
        "pks": list(subjects),
        "risks": [scorer.risk(run) for run in subjects.values()],
        "before": [scorer.risk_before_opinion(run) for run in subjects.values()],
        "bases": [
            scorer.basis(run.task_type, bool(run.inputs.opinion)) for run in subjects.values()
        ],
    }
    with connection.cursor() as cursor:
        cursor.execute(_SAVE_RISKS, values)
