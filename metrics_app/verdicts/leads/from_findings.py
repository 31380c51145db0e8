"""Findings as leads. An error that was never fixed counts most."""

from collections.abc import Iterator
from itertools import takewhile

from metrics_app.verdicts.case import Call, Case
from metrics_app.verdicts.leads.weights import FAIR, STRONG, WEAK
from metrics_app.verdicts.shapes import Finding, Lead
from metrics_app.verdicts.suspicion import not_muted
from traces_app.vocabulary import FindingKind, Response, StepKind, ToolFailure

CODE_COMPARED = 60  # characters

# How a run ended says that it went wrong, but not where, so most endings are not listed.
_CAUSE_AND_WEIGHT = {
    FindingKind.WRONG_ACTION: ("wrong_tool", STRONG),
    FindingKind.WRONG_ARGUMENTS: ("bad_arguments", STRONG),
    FindingKind.CHECK_FAILED: ("broke_policy", STRONG),
    FindingKind.INVENTED_ARGUMENT: ("invented_fact", STRONG),
    FindingKind.USER_COMPLAINT: ("lost_constraint", STRONG),
    FindingKind.IGNORED_ERROR: ("ignored_error", STRONG),
    FindingKind.SILENT_FAILURE: ("silent_tool_failure", STRONG),
    FindingKind.TOOL_ERROR: ("bad_arguments", STRONG),
    FindingKind.LOOP: ("loop", STRONG),
    FindingKind.UNSUPPORTED_CLAIM: ("invented_fact", FAIR),
    FindingKind.LOST_IN_HANDOFF: ("lost_in_handoff", FAIR),
    FindingKind.INCONSISTENT_RESULT: ("environment", WEAK),
    FindingKind.UNFINISHED_WORK: ("stopped_early", WEAK),
}
_FAILED_CALLS = (FindingKind.TOOL_ERROR, FindingKind.SILENT_FAILURE)


def from_findings(case: Case) -> Iterator[Lead]:
    first_repeat = {loop.steps[0]: min(loop.repeats) for loop in case.loops}
    last_worked = {name: call.number for call in case.calls if call.worked for name in call.names}
    did_all_expected = case.reference is not None and all(m.step for m in case.reference)
    for finding in not_muted(case.findings, case.settings):
        if finding.overruled or finding.step is None or finding.kind not in _CAUSE_AND_WEIGHT:
            continue
        step, reason, call = finding.step, finding.message, case.call_at.get(finding.step)
        cause, weight = _CAUSE_AND_WEIGHT[finding.kind]
        if call:
            cause = _cause_at_call(finding, call, did_all_expected) or cause
        if finding.worked_round:
            if call is None:
                continue  # a reply that was refused changed nothing
            never_worked = not call.tool.programs and last_worked.get(call.tool.name, 0) < step
            weight = FAIR if never_worked else WEAK
        if call and call.failure and (author := author_of(call, case)):
            step, reason = author, f"The code written here was run at step {step}. {reason}"
        if finding.kind is FindingKind.USER_COMPLAINT:
            step = _complained_about(finding, case)
            reason = f"The user objects to this at step {finding.step}. {reason}"
        yield Lead(step, finding.kind.value, cause, reason, weight)
        if finding.kind is FindingKind.LOOP:  # its first round may well have been right
            reason = f"The repeats start here. {finding.message}"
            yield Lead(first_repeat[finding.step], "first_repeat", cause, reason, WEAK)


def author_of(call: Call, case: Case) -> int | None:
    """Where one agent writes code and another runs it, the mistake is in the writing."""
    arguments = call.step.arguments
    before = case.steps[call.number - 2] if call.number > 1 else None
    if before is None or before.kind is not StepKind.MESSAGE or not isinstance(arguments, dict):
        return None
    code = [each for each in arguments.values() if isinstance(each, str) and "\n" in each]
    wrote_it = code and code[0][:CODE_COMPARED].strip() in (before.text or "")
    return before.number if wrote_it else None


def _complained_about(complaint: Finding, case: Case) -> int:
    """The last change that the agent made in the turn before, or else its reply."""
    reply = complaint.steps[0]
    turn = takewhile(lambda step: step.kind is not StepKind.USER, reversed(case.steps[:reply]))
    calls = filter(None, (case.call_at.get(step.number) for step in turn))
    return next((call.number for call in calls if call.progress), reply)


def _cause_at_call(finding: Finding, call: Call, did_all_expected: bool) -> str | None:
    if finding.kind is FindingKind.WRONG_ACTION and call.progress:
        return "broke_policy" if did_all_expected else None  # it stood in for no other tool
    if call.failure is None:
        return None
    if finding.kind is FindingKind.LOOP:
        return "tool_unavailable" if call.failure.transient else "repeated_failed_action"
    if finding.kind not in _FAILED_CALLS:
        return None
    if call.failure.transient:
        return "tool_unavailable"
    if call.failure.no_such_tool:
        return "wrong_tool"
    episode = call.verdict.episode
    # An error that the agent saw and responded to was not silent, however it was sent.
    was_seen = episode is not None and episode.response in (Response.RETRY, Response.RECONSIDER)
    return "bad_arguments" if was_seen or call.failure.kind is ToolFailure.MALFORMED_CALL else None
