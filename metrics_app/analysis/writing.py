"""Replaces the stored rows of runs."""

from collections.abc import Collection, Sequence

import msgspec
from django.db import connection, models

from metrics_app.analysis.examining import Examined
from metrics_app.analysis.risk_columns import risk_columns
from metrics_app.analysis.rows import detail_row, finding_rows, run_row, step_rows
from metrics_app.risk.inputs import risk_inputs
from metrics_app.risk.stored import current_scorer
from traces_app.database.bulk import Row, copy_rows
from traces_app.entries.reviews import summarise_reviews
from traces_app.models import Finding, Project, Run, RunDetail, Step

Tables = dict[type[models.Model], list[Row]]

# One statement, where the ORM's cascade would first load every row.
_DELETE_RUNS = """
    WITH steps AS (DELETE FROM traces_app_step WHERE run_id = ANY(%(pks)s)),
         findings AS (DELETE FROM traces_app_finding WHERE run_id = ANY(%(pks)s)),
         details AS (DELETE FROM traces_app_rundetail WHERE run_id = ANY(%(pks)s))
    DELETE FROM traces_app_run WHERE first_trace_id = ANY(%(pks)s)
"""


def rows_of(runs: Sequence[Examined], project: Project) -> Tables:
    scorer, settings = current_scorer(project.pk), project.settings
    with_inputs = [
        (run, risk_inputs(run.transcript, run.verdict.ungraded, settings, run.opinion))
        for run in runs
    ]
    return {
        Run: [run_row(run) | risk_columns(run, inputs, scorer) for run, inputs in with_inputs],
        RunDetail: [
            detail_row(run) | {"risk_inputs": msgspec.json.encode(inputs).decode()}
            for run, inputs in with_inputs
        ],
        Step: [row for run in runs for row in step_rows(run)],
        Finding: [row for run in runs for row in finding_rows(run)],
    }


def replace_runs(outdated: Collection[int], tables: Tables) -> None:
    with connection.cursor() as cursor:
        cursor.execute(_DELETE_RUNS, {"pks": list(outdated)})
    for model, rows in tables.items():
        copy_rows(model, rows)
    summarise_reviews(row["first_trace_id"] for row in tables[Run])
