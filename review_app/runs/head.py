"""What the head of the run page says beyond the run's own columns."""

from dataclasses import replace
from typing import Any

from django.db.models import Count, Max, Q, QuerySet, Sum
from django.utils.http import urlencode

from metrics_app.judge.settings import is_configured
from metrics_app.risk.stored import current_scorer, reasons_for
from review_app.reviews.queue import Mode
from review_app.runs.alignment import other_trials
from review_app.runs.opinion import asking_state, hides_opinion, shown_opinions
from traces_app.models import JudgeRequest, Run, Score, Trace
from traces_app.vocabulary import Outcome, OutcomeBasis, Stop

_SCORES_SHOWN = 20

_JUDGES: dict[str | None, str] = {
    OutcomeBasis.REVIEWER: "Judged by a reviewer.",
    OutcomeBasis.API: "Stated through the API.",
    OutcomeBasis.SCORE: "Decided by the project's grading score.",
    OutcomeBasis.ATTRIBUTE: "Reported by the trace or file itself.",
    OutcomeBasis.INFERRED: "Inferred, because it crashed or hit its limit.",
    None: "Nobody has judged this run.",
}
_SUSPECT = "Nobody has judged this run, but it shows signs of failure."
_STOPS: dict[str, tuple[str, str]] = {  # its words and its tone
    Stop.CORRECT: ("Stopped rightly", "ok"),
    Stop.HONEST: ("Stopped honestly", "ok"),
    Stop.PREMATURE: ("Stopped prematurely", "warning"),
    Stop.LATE: ("Stopped late", "warning"),
    Stop.UNAWARE: ("Unaware of success", "warning"),
    Stop.NEVER: ("Never stopped", "warning"),
    Stop.UNKNOWN: ("Stop not judged", "unknown"),
}


def head_of(run: Run, mode: Mode | None) -> dict[str, Any]:
    entered = Score.objects.filter(trace__run=run).reverse()[:_SCORES_SHOWN]
    words, tone = _STOPS[run.stop]
    task = {"task_type": run.task_type, "task_id": run.task_id or ""}
    return _guesses(run, mode) | {
        "judge": _SUSPECT if run.suspect else _JUDGES[run.outcome_basis],
        "stop": {"words": words, "tone": tone},
        "scores": [*run.detail.scores[:_SCORES_SHOWN], *reversed(entered)],
        "analysis": analysis_state(Trace.objects.filter(run=run)),
        "other_trials": other_trials(run).aggregate(
            count=Count("pk"), successes=Count("pk", filter=Q(outcome=Outcome.SUCCESS))
        ),
        "task_query": urlencode(task),
    }


def _guesses(run: Run, mode: Mode | None) -> dict[str, Any]:
    """The risk and the judge's opinion. Where that is hidden, the risk must not give it away."""
    if hides_opinion(run, mode):
        return {
            "hides_opinion": True,
            "risk": run.risk if run.risk_before_opinion is None else run.risk_before_opinion,
            "risk_reasons": reasons_for(
                run, replace(current_scorer(run.project_id), opinion_weights={})
            ),
        }
    return {
        "risk": run.risk,
        "risk_reasons": reasons_for(run),
        "opinion": shown_opinions([run]).get(run.pk),
        "asking": asking_state(run),
    }


def analysis_state(traces: QuerySet[Trace]) -> dict[str, Any]:
    """Whether traces await analysis or failed it. The stamp changes with each analysis.

    It also changes when a request to the judge ends, even in a failure.
    """
    state = traces.aggregate(
        pending=Count("due_at"), error=Max("analysis_error"), done=Sum("analysed_revision")
    )
    stamp = f"{state['done']}.{bool(state['error']):d}.{state['pending']}"
    if is_configured():
        stamp += f".{JudgeRequest.objects.filter(trace__in=traces).count()}"
    return state | {"stamp": stamp}
