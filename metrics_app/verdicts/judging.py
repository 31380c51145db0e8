"""Puts one run through each metric, in the order in which they depend on each other."""

from copy import copy
from dataclasses import replace

from ingest.transcript import Transcript
from metrics_app.verdicts.case import Case, StopVerdict
from metrics_app.verdicts.checks import apply_checks
from metrics_app.verdicts.claims import read_claim
from metrics_app.verdicts.detectors import detect, detect_in_text
from metrics_app.verdicts.execution import judge_execution
from metrics_app.verdicts.leads import find_leads
from metrics_app.verdicts.loops import could_see_loops, find_loops, mark_loops
from metrics_app.verdicts.outcome import (
    decide_outcome,
    has_complaint,
    infer_outcome,
    without_grades,
)
from metrics_app.verdicts.progress import trace_progress
from metrics_app.verdicts.recovery import claimed_over_failure, judge_recovery, mark_worked_round
from metrics_app.verdicts.reference import match_reference
from metrics_app.verdicts.selection import judge_choices
from metrics_app.verdicts.shapes import Entries, UngradedView, Verdict
from metrics_app.verdicts.stopping import judge_stop
from metrics_app.verdicts.suspicion import is_suspect, not_muted
from metrics_app.verdicts.waste import count_waste
from traces_app.project_settings import ProjectSettings
from traces_app.vocabulary import Outcome, StepStatus


def judge(transcript: Transcript, entries: Entries, settings: ProjectSettings) -> Verdict:
    """The verdict on one run. The same three inputs always give the same verdict."""
    # The run is concluded first as if nobody had graded it. For most runs that is the only pass.
    ungraded_entries = without_grades(entries, settings)
    case = _observe(transcript, ungraded_entries, settings)
    _conclude(case, infer_outcome(transcript, ungraded_entries)[0])
    ungraded = _ungraded_view(case, has_complaint(ungraded_entries, settings))

    unreviewed = Entries(
        api_outcome=entries.api_outcome, scores=entries.scores, answers=entries.answers
    )
    before_review = _verdict(case, unreviewed, ungraded)
    if entries == unreviewed:
        return before_review
    if entries.overruled or entries.wrong_choices:
        case = _observe(transcript, entries, settings)
    else:  # the same case is concluded again, which changes its steps
        before_review.steps = [copy(step) for step in before_review.steps]
    return replace(_verdict(case, entries, ungraded), before_review=before_review)


def _verdict(case: Case, entries: Entries, ungraded: UngradedView) -> Verdict:
    transcript, settings = case.transcript, case.settings
    case.entries = entries
    outcome, outcome_basis = decide_outcome(transcript, entries, settings)
    stop = case.stop if case.stop and outcome is case.outcome else _conclude(case, outcome)
    looped = any(step.loop_start for step in case.verdicts)
    complained = has_complaint(entries, settings)
    return Verdict(
        outcome=case.outcome,
        outcome_basis=outcome_basis,
        claim=case.last_word.claim,
        claim_reason=case.last_word.reason,
        stop=stop.stop,
        stop_reason=stop.reason,
        has_loop=looped if looped or could_see_loops(case) else None,
        steps=case.verdicts,
        findings=case.findings,
        reference=case.standing_reference(),
        leads=find_leads(case),
        waste=count_waste(case),
        min_steps=transcript.labels.min_steps,
        has_complaint=complained,
        looks_suspect=is_suspect(not_muted(case.findings, settings), complained),
        ungraded=ungraded,
        escalated=case.last_word.escalated,
        claimed_over_failure=claimed_over_failure(case),
    )


def _observe(transcript: Transcript, entries: Entries, settings: ProjectSettings) -> Case:
    """All that can be established without the outcome."""
    case = Case.open(transcript, entries, settings)
    judge_execution(case)
    trace_progress(case)
    case.loops = find_loops(case)
    mark_loops(case)
    case.reference = match_reference(case)
    judge_choices(case)
    apply_checks(case)
    case.last_word = read_claim(case)
    case.text_findings = detect_in_text(case)
    mark_worked_round(case.calls)
    return case


def _conclude(case: Case, outcome: Outcome) -> StopVerdict:
    """All that reads the outcome. Each call replaces what an earlier one concluded."""
    case.outcome = outcome
    judge_recovery(case)
    case.stop_seen, case.stop = judge_stop(case)
    case.findings = detect(case)
    return case.stop


def _ungraded_view(case: Case, complained: bool) -> UngradedView:
    return UngradedView(
        findings=case.findings,
        suspect=is_suspect(not_muted(case.findings, case.settings), complained),
        has_complaint=complained,
        calls=[(c.tool.name, c.verdict.status is StepStatus.ERROR) for c in case.calls],
    )
