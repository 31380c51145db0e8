"""Tool-execution success: whether each call worked, and how it failed if not."""

from collections.abc import Container

from ingest.transcript import CallError, Step
from metrics_app.verdicts.canonical import error_key, error_signature
from metrics_app.verdicts.case import Call, Case, Failure, FailureStreak
from metrics_app.verdicts.results import error_text, payloads
from metrics_app.verdicts.results.commands import command_failure, failure_in_output, removed_files
from metrics_app.verdicts.results.console import Console, is_only_a_status, read_console
from metrics_app.verdicts.results.failures import classify
from metrics_app.verdicts.results.testing import failing_tests, ran_tests
from metrics_app.verdicts.shell import Output
from traces_app.text import label
from traces_app.vocabulary import SILENT_FAILURES, FindingKind, StepStatus, ToolFailure, ToolRole

_NOT_EXECUTED = "action was not executed"  # mini-swe-agent's answer to calls after the last one


def judge_execution(case: Case) -> None:
    """Sets each call's status and failure. A failure that a reviewer overruled is a success."""
    answers_in_json: set[str] = set()
    removed: set[str] = set()
    broken: list[Call] = []
    for call in case.calls:
        text = (call.step.result or "").strip()
        value = payloads.parse(text)
        removed.update(removed_files(call.tool))
        call.console = _console(call, text, value)
        if _never_ran(call, text):
            call.verdict.status = StepStatus.UNKNOWN
            continue
        call.failure = _failure(call, text, value, case, removed)
        if not call.is_handoff and call.step.result is not None and payloads.is_empty(text, value):
            call.verdict.status = StepStatus.EMPTY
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


def _said(step: Step, text: str) -> str:
    return text or (step.error.message if step.error else "")


def _console(call: Call, text: str, value: object) -> Console | None:
    """None for a tool that runs no program."""
    is_plain_result = call.tool.output is Output.RESULT
    is_a_read = is_plain_result and call.tool.role is ToolRole.READ
    if call.is_handoff or (is_a_read and not is_only_a_status(text, value)):
        return None  # what was read may have an exit code in it, as a record of a job does
    console = read_console(_said(call.step, text), value, marked=call.step.error is not None)
    found_nothing = is_a_read and console.exit_code == 1 and not console.output
    return None if found_nothing or (is_plain_result and not console.has_status) else console


def _never_ran(call: Call, text: str) -> bool:
    step = call.step
    if call.is_handoff:
        return False
    if step.paused or (step.result is None and not step.ran and not step.error):
        return True
    if call.console and call.console.notice == _NOT_EXECUTED:
        return not call.tool.closes
    return error_text.denied_by_user(_said(step, text))


def _may_fail_silently(call: Call) -> bool:
    """Another agent's reply and an agent's own thoughts are prose, whatever they start with."""
    exempt = call.is_handoff or call.tool.thinks or call.tool.settings.output_is_answer
    return not exempt and call.step.result is not None


def _failure(
    call: Call, text: str, value: object, case: Case, removed: Container[str]
) -> Failure | None:
    step, console, offered = call.step, call.console, case.transcript.tools
    if step.paused or not (step.error or _may_fail_silently(call)):
        return None
    if call.tool.closes and call.tool.command and not step.error:
        return None  # the harness stops here, and what it answers is the submission
    if console and console.has_status and not (step.error and step.error.rejected):
        failure = command_failure(call.tool, console, removed)
        if failure or console.exit_code != 0 or not step.error:
            return _blame(call, failure)
    if step.error:
        return _marked_failure(call, text, value, case)
    if error_text.refuses_format(text):
        return Failure(ToolFailure.MALFORMED_CALL, error_text.gist(text))
    is_prose = value is payloads.NOT_JSON
    if is_prose and _is_unknown_tool(step, text, case):
        return Failure(ToolFailure.MALFORMED_CALL, text, no_such_tool=True)
    if is_prose and _may_be_refused(call) and (refusal := error_text.refused_change(text)):
        return Failure(ToolFailure.EXCEPTION, refusal)
    if console and (is_prose or call.tool.command is not None):
        return _blame(call, failure_in_output(call.tool, console.output, removed))
    message = payloads.reported_error(text, value, call.tool)
    return None if message is None else classify(step, message, ToolFailure.ERROR_PAYLOAD, offered)


def _marked_failure(call: Call, text: str, value: object, case: Case) -> Failure | None:
    error = call.step.error or CallError()
    said = error.message or (text if value is payloads.NOT_JSON else payloads.message_in(value))
    if not error.rejected and _is_marked_answer(call.tool.output, f"{said}\n{text}".strip()):
        return None
    message = error_text.gist(said) or error.type or ""
    return classify(call.step, message, ToolFailure.EXCEPTION, case.transcript.tools)


def _is_marked_answer(output: Output, text: str) -> bool:
    """Many shell tools mark any exit code but 0 as an error, and do not say which it was."""
    if output is Output.TESTS:
        return ran_tests(text) or failing_tests(text) is not None
    return output is Output.MATCHES and "no match" in text[: error_text.OPENING].lower()


def _is_unknown_tool(step: Step, text: str, case: Case) -> bool:
    """A bare "Tool not found" may be a shop's answer about a tool, so it needs a second sign."""
    offered = case.transcript.tools
    second_sign = step.tool not in offered if offered else (step.tool or "\0") in text[:100]
    return second_sign and len(text) <= error_text.EDGE and error_text.names_no_such_tool(text)


def _may_be_refused(call: Call) -> bool:
    return call.tool.role is not ToolRole.READ and call.tool.output in (
        Output.RESULT,
        Output.CONSOLE,
    )


def _blame(call: Call, failure: Failure | None) -> Failure | None:
    """Counts a failed command line under the program that failed, or else under the shell."""
    if failure and call.tool.programs:
        shell = call.step.tool or ""
        call.verdict.tool = label(f"{shell}:{failure.program.name}" if failure.program else shell)
        call.tool = call.tool._replace(name=call.verdict.tool)
    return failure


def _streaks(calls: list[Call]) -> list[FailureStreak]:
    streaks: list[FailureStreak] = []
    open_by_tool: dict[str, dict[int, FailureStreak]] = {}
    for call in calls:
        if call.failure is None:
            for name in call.names if call.worked and open_by_tool else ():
                open_by_tool.pop(name, None)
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
