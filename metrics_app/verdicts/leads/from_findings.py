"""Findings as leads: the earliest of each kind counts most."""

from collections import Counter
from collections.abc import Iterator

from metrics_app.verdicts.case import Case
from metrics_app.verdicts.shapes import Finding, Lead
from traces_app.vocabulary import FindingKind, ToolFailure

_CAUSE_AND_WEIGHT = {
    FindingKind.WRONG_ACTION: ("wrong_tool", 0.5),
    FindingKind.WRONG_ARGUMENTS: ("bad_arguments", 0.5),
    FindingKind.IGNORED_ERROR: ("ignored_error", 0.4),
    FindingKind.LOST_IN_HANDOFF: ("lost_in_handoff", 0.4),
    FindingKind.SILENT_FAILURE: ("silent_tool_failure", 0.4),
    FindingKind.TOOL_ERROR: ("bad_arguments", 0.35),
    FindingKind.LOOP: ("loop", 0.35),
    FindingKind.INCONSISTENT_RESULT: ("environment", 0.2),
    FindingKind.PREMATURE_STOP: ("stopped_early", 0.1),
    FindingKind.NEVER_STOPPED: ("never_stopped", 0.05),
}
LATER = 0.5  # an origin is the earliest mistake, so each further one of a kind is half as likely
RECOVERED = 0.25


def from_findings(case: Case) -> Iterator[Lead]:
    earlier: Counter[FindingKind] = Counter()
    for finding in case.findings:
        if finding.overruled or finding.step is None or finding.kind not in _CAUSE_AND_WEIGHT:
            continue
        cause, weight = _weighed(finding, case)
        weight *= LATER ** earlier[finding.kind]
        earlier[finding.kind] += 1
        yield Lead(finding.step, finding.kind.value, cause, finding.message, weight)


def _weighed(finding: Finding, case: Case) -> tuple[str, float]:
    cause, weight = _CAUSE_AND_WEIGHT[finding.kind]
    call = case.call_at.get(finding.step or 0)
    if call is None or call.failure is None:
        return cause, weight
    if finding.kind is FindingKind.LOOP:
        return "tool_unavailable" if call.failure.transient else "repeated_failed_action", weight
    if finding.kind not in (FindingKind.TOOL_ERROR, FindingKind.SILENT_FAILURE):
        return cause, weight
    if call.failure.transient:
        cause = "tool_unavailable"
    elif call.failure.no_such_tool:
        cause = "wrong_tool"
    elif call.failure.kind is ToolFailure.MALFORMED_CALL:
        cause = "bad_arguments"
    episode = call.verdict.episode
    return cause, weight * RECOVERED if episode and episode.recovered else weight
