"""Findings. A detector reads the judged case and yields what a reviewer should be told."""

from collections.abc import Callable, Iterable
from operator import attrgetter

from metrics_app.verdicts.case import Case
from metrics_app.verdicts.detectors.actions import missed_actions, wrong_actions, wrong_arguments
from metrics_app.verdicts.detectors.complaints import user_complaints
from metrics_app.verdicts.detectors.endings import bad_stop, crash, unfinished_work
from metrics_app.verdicts.detectors.errors import failed_calls, ignored_errors, refused_replies
from metrics_app.verdicts.detectors.handoffs import lost_in_handoff
from metrics_app.verdicts.detectors.inconsistency import inconsistent_results
from metrics_app.verdicts.detectors.invention import invented_arguments
from metrics_app.verdicts.detectors.loops import loops
from metrics_app.verdicts.detectors.unsupported import unsupported_claims
from metrics_app.verdicts.shapes import Finding
from traces_app.text import storable

DETECTORS: tuple[Callable[[Case], Iterable[Finding]], ...] = (
    attrgetter("broken_checks"),
    failed_calls,
    refused_replies,
    ignored_errors,
    inconsistent_results,
    loops,
    wrong_actions,
    wrong_arguments,
    missed_actions,
    lost_in_handoff,
    attrgetter("text_findings"),
    unfinished_work,
    bad_stop,
    crash,
)


def detect_in_text(case: Case) -> list[Finding]:
    """These detectors are slow and never read the outcome, so they run once, before `detect`."""
    return [*invented_arguments(case), *unsupported_claims(case), *user_complaints(case)]


def detect(case: Case) -> list[Finding]:
    """Every finding in step order, with those about the whole run last."""
    findings = [finding for detector in DETECTORS for finding in detector(case)]
    for finding in findings:
        finding.message = storable(finding.message)
        finding.overruled = case.overruled(finding.kind, finding.step)
    return sorted(findings, key=lambda finding: (finding.step is None, finding.step or 0))
