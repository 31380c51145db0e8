"""Puts one run through each metric, in the order in which they depend on each other."""

from ingest.transcript import Transcript
from metrics_app.verdicts.case import Case
from metrics_app.verdicts.claims import read_claim
from metrics_app.verdicts.detectors import detect
from metrics_app.verdicts.execution import judge_execution
from metrics_app.verdicts.leads import find_leads
from metrics_app.verdicts.loops import could_see_loops, find_loops, mark_loops
from metrics_app.verdicts.outcome import decide_outcome, has_complaint
from metrics_app.verdicts.progress import trace_progress
from metrics_app.verdicts.recovery import claimed_over_failure, judge_recovery
from metrics_app.verdicts.reference import match_reference
from metrics_app.verdicts.selection import judge_choices
from metrics_app.verdicts.shapes import Entries, Verdict
from metrics_app.verdicts.stopping import judge_stop
from metrics_app.verdicts.waste import count_waste
from traces_app.project_settings import ProjectSettings


def judge(transcript: Transcript, entries: Entries, settings: ProjectSettings) -> Verdict:
    """The verdict on one run. The same three inputs always give the same verdict."""
    case = Case.open(transcript, entries, settings)
    case.outcome, outcome_basis = decide_outcome(transcript, entries, settings)
    judge_execution(case)
    trace_progress(case)
    case.loops = find_loops(case)
    looped = mark_loops(case)
    case.reference = match_reference(case)
    judge_choices(case)
    case.last_word = read_claim(case)
    judge_recovery(case)
    case.stop_seen, stop = judge_stop(case)
    case.findings = detect(case)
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
        has_complaint=has_complaint(entries, settings),
        escalated=case.last_word.escalated,
        claimed_over_failure=claimed_over_failure(case),
    )
