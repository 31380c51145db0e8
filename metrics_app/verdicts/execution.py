"""Tool-execution success: whether each call worked, and how it failed if not."""

from metrics_app.verdicts import payloads
from metrics_app.verdicts.canonical import error_key, error_signature
from metrics_app.verdicts.case import Call, Case, Failure, FailureStreak
from metrics_app.verdicts.error_text import gist, shows_verdict
from metrics_app.verdicts.failures import classify
from metrics_app.verdicts.shell import Output
from traces_app.vocabulary import SILENT_FAILURES, FindingKind, StepStatus, ToolFailure


def judge_execution(case: Case) -> None:
    """Sets each call's status and failure. A failure that a reviewer overruled is a success."""
    answers_in_json: set[str] = set()
    broken: list[Call] = []
    for call in case.calls:
        text = (call.step.result or "").strip()
        value = payloads.parse(text)
        call.failure = _failure(call, text, value, case)
        call.verdict.status = _status_unless_failed(call, text, value)
        if call.step.result_is_json or (isinstance(value, dict | list) and not call.failure):
            answers_in_json.add(call.tool.name)
        if _may_fail_silently(call) and not call.failure:
            if call.verdict.status is StepStatus.EMPTY and call.tool.settings.empty_is_failure:
                call.failure = Failure(ToolFailure.EMPTY_RESULT, "The result is empty")
            elif not call.step.incomplete and payloads.is_broken_json(text, value):
                broken.append(call)
    for call in broken:
        if call.tool.name in answers_in_json and call.tool.output is Output.RESULT:
            call.failure = Failure(ToolFailure.MALFORMED_RESULT, "The result is broken JSON")
    case.failure_streaks = _streaks(case.calls)
    for streak in case.failure_streaks:
        _record(streak, case.overruled(finding_kind(streak.failure), streak.calls[0].number))


def finding_kind(failure: Failure) -> FindingKind:
    return FindingKind.SILENT_FAILURE if failure.kind in SILENT_FAILURES else FindingKind.TOOL_ERROR


def _may_fail_silently(call: Call) -> bool:
    """Another agent's reply and an agent's own thoughts are prose, whatever they start with."""
    exempt = call.is_handoff or call.tool.thinks or call.tool.settings.output_is_answer
    return not exempt and not call.step.paused and call.step.result is not None


def _failure(call: Call, text: str, value: object, case: Case) -> Failure | None:
    step, offered = call.step, case.transcript.tools
    if step.error and not step.paused:
        said = step.error.message or (
            text if value is payloads.NOT_JSON else payloads.message_in(value)
        )
        is_answer = call.tool.output is Output.VERDICT and shows_verdict(f"{said}\n{text}")
        if is_answer and not step.error.rejected:
            return None  # many shells mark any exit code but 0 as an error
        return classify(step, gist(said) or step.error.type or "", ToolFailure.EXCEPTION, offered)
    if _may_fail_silently(call):
        message = payloads.reported_error(text, value, call.tool)
        if message is not None:
            return classify(step, message, ToolFailure.ERROR_PAYLOAD, offered)
    return None


def _status_unless_failed(call: Call, text: str, value: object) -> StepStatus:
    step = call.step
    if call.is_handoff:
        return StepStatus.OK
    if step.paused or (step.result is None and not step.ran and not step.error):
        return StepStatus.UNKNOWN
    if step.result is not None and payloads.is_empty(text, value):
        return StepStatus.EMPTY
    return StepStatus.OK


def _streaks(calls: list[Call]) -> list[FailureStreak]:
    streaks: list[FailureStreak] = []
    open_by_tool: dict[str, dict[int, FailureStreak]] = {}
    for call in calls:
        if call.failure is None:
            if call.worked:
                open_by_tool.pop(call.tool.name, None)
            continue
        by_error, key = open_by_tool.setdefault(call.tool.name, {}), error_key(call.failure.message)
        if key not in by_error:
            by_error[key] = FailureStreak(call.failure, [])
            streaks.append(by_error[key])
        by_error[key].calls.append(call)
    return streaks


def _record(streak: FailureStreak, overruled: bool) -> None:
    signature = error_signature(streak.failure.message) or None
    for call in streak.calls:
        if overruled:
            call.failure = None
        elif call.failure:
            call.verdict.status = StepStatus.ERROR
            call.verdict.failure, call.verdict.error = call.failure.kind, signature
