"""The columns that describe a run as it would be with no outcome, review or grade score."""

from metrics_app.analysis.examining import Examined
from metrics_app.risk.inputs import RiskInputs
from metrics_app.risk.scoring import Scorer, Subject
from metrics_app.verdicts.shapes import UngradedView
from metrics_app.verdicts.suspicion import is_worrying
from traces_app.database.bulk import Row
from traces_app.filtering.signals import COMPLAINT_SCORE, broke_check, not_worked_round
from traces_app.text import label


def risk_columns(run: Examined, inputs: RiskInputs, scorer: Scorer) -> Row:
    task_type = label(run.transcript.labels.task_type or "")
    subject = Subject(run.traces[0].trace_id, task_type, inputs)
    return {
        "risk": scorer.risk(subject),
        "risk_before_opinion": scorer.risk_before_opinion(subject),
        "risk_basis": scorer.basis(task_type, bool(inputs.opinion)),
        "suspect_if_ungraded": run.verdict.ungraded.suspect,
        "signals": sorted(_signals(run.verdict.ungraded)),
    }


def _signals(view: UngradedView) -> set[str]:
    return {
        *(finding.kind.value for finding in view.findings),
        *(not_worked_round(finding.kind) for finding in view.findings if is_worrying(finding)),
        *(broke_check(finding.check_name) for finding in view.findings if finding.check_name),
        *([COMPLAINT_SCORE] if view.has_complaint else []),
    }
