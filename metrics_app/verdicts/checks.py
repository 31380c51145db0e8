"""Applies the team's own checks to one run. A check is never broken by what was not captured."""

from collections.abc import Callable, Iterator
from math import inf
from typing import Any, NamedTuple

from ingest.steps.run_labels import renamed
from ingest.transcript import Ending, Transcript
from metrics_app.verdicts.case import Call, Case
from metrics_app.verdicts.shapes import Finding
from metrics_app.verdicts.wording import quoted
from traces_app.checks import Check, CheckKind, plain_number
from traces_app.text import json_text, storable
from traces_app.vocabulary import Choice, FindingKind, StepKind, StepStatus

# After any other ending, the missing call or answer may be yet to come, or lost.
_OVER = (Ending.FINISHED, Ending.LIMIT, Ending.CRASHED)
_REDACTION_MARKER = "[redacted"


class Breach(NamedTuple):
    step: int | None  # None where it concerns the whole run
    evidence: str


def apply_checks(case: Case) -> None:
    """Runs after the choices are judged, because a call that breaks a check is a wrong choice."""
    for check in case.settings.checks:
        if not _applies(check, case):
            continue
        for step, evidence in _RULES[check.kind](check, case):
            message = f"It broke the check “{check.name}”. {evidence}"
            finding = Finding(FindingKind.CHECK_FAILED, step, message, check_name=check.name)
            case.broken_checks.append(finding)
            call = case.call_at.get(step) if step and check.tool else None
            if call and not case.overruled(FindingKind.CHECK_FAILED, step):
                call.verdict.choice, call.verdict.choice_reason = Choice.WRONG, message


def argument_values(arguments: Any, path: str) -> list[Any]:
    """The values at a dotted path. A list on the way stands for each of its items."""
    found, pending = [], [(arguments, path)]
    while pending:
        value, rest = pending.pop()
        if isinstance(value, list):
            pending += [(item, rest) for item in reversed(value)]
        elif not rest:
            found.append(value)
        elif isinstance(value, dict):
            name, _, deeper = (rest, "", "") if rest in value else rest.partition(".")
            pending.append((value.get(name), deeper))
    return [value for value in found if value is not None]


def _applies(check: Check, case: Case) -> bool:
    if check.task_type is None:
        return True
    return renamed(check.task_type, case.settings.renamed_types) == case.transcript.labels.task_type


def _calls_of(tool: str | None, case: Case) -> Iterator[Call]:
    return (call for call in case.calls if tool == call.step.tool or tool in call.names)


def _requires(check: Check, case: Case) -> Iterator[Breach]:
    if case.transcript.ending is Ending.PARTIAL:
        return  # the earlier call may be among the spans that never came
    earlier = list(_calls_of(check.tool, case))
    first_working = min((call.number for call in earlier if _may_have_worked(call)), default=inf)
    for call in _calls_of(check.before, case):
        if call.number < first_working:
            was_tried = bool(earlier) and earlier[0].number < call.number
            lack = "had not worked" if was_tried else "had not been called"
            yield Breach(call.number, f"It called {check.before}, but {check.tool} {lack}.")


def _may_have_worked(call: Call) -> bool:
    step = call.step
    return call.verdict.status is not StepStatus.ERROR and not (step.denial or step.paused)


def _forbids(check: Check, case: Case) -> Iterator[Breach]:
    return (Breach(call.number, f"It called {check.tool}.") for call in _calls_of(check.tool, case))


def _must_call(check: Check, case: Case) -> Iterator[Breach]:
    is_whole = case.transcript.ending in _OVER and not case.transcript.spans_left_out
    if is_whole and not any(_calls_of(check.tool, case)):
        yield Breach(None, f"It never called {check.tool}.")


def _arguments(check: Check, case: Case) -> Iterator[Breach]:
    for call in _calls_of(check.tool, case):
        for value in argument_values(call.step.arguments, check.argument or ""):
            text = storable(value if isinstance(value, str) else json_text(value))
            is_hidden = call.step.incomplete or call.step.scrubbed or _REDACTION_MARKER in text
            if fault := _argument_fault(check, text, is_hidden):
                yield Breach(call.number, f"In {check.tool}, {check.argument} {fault}.")
                break


def _argument_fault(check: Check, text: str, is_hidden: bool) -> str | None:
    """With `is_hidden`, part of the value may have been cut or replaced before it was stored."""
    if check.kind is CheckKind.ARGUMENT_NEVER_MATCHES:
        found = check.compiled_pattern().search(text)
        return f"contains {quoted(found[0])}" if found else None
    if check.kind is CheckKind.ARGUMENT_MATCHES:
        fits = is_hidden or check.compiled_pattern().fullmatch(text)
        return None if fits else f"is {quoted(text)}, which does not match the pattern"
    try:
        number = float(text)
    except ValueError:
        return None if is_hidden else f"is {quoted(text)}, which is not a number"
    if check.min is not None and not number >= check.min:
        return f"is {plain_number(number)}, but must be at least {plain_number(check.min)}"
    if check.max is not None and not number <= check.max:
        return f"is {plain_number(number)}, but may be at most {plain_number(check.max)}"
    return None


def _answer(check: Check, case: Case) -> Iterator[Breach]:
    answer = case.transcript.final_answer
    if answer is None or case.transcript.ending is Ending.RUNNING:
        return
    step = next((s for s in reversed(case.steps) if s.text == answer and s.depth == 0), None)
    number = step.number if step else None
    found = check.compiled_pattern().search(storable(answer))
    if found and check.kind is CheckKind.ANSWER_NEVER_MATCHES:
        yield Breach(number, f"The answer contains {quoted(found[0])}.")
    is_whole = case.transcript.ending in _OVER and not (step and step.incomplete)
    if not found and is_whole and check.kind is CheckKind.ANSWER_MATCHES:
        yield Breach(number, "The answer does not contain the pattern.")


def _question(check: Check, case: Case) -> Iterator[Breach]:
    answer = case.entries.answers.get(check.question or "")
    if answer and answer.value == check.fails_if:
        yield Breach(answer.step, f"The judge answered {answer.value}. {answer.reason}".strip())


def _limit(check: Check, case: Case) -> Iterator[Breach]:
    measure, wording = _MEASURES[check.kind]
    used, limit = measure(case.transcript), check.limit or 0
    if used > limit:
        said = wording.format(plain_number(round(used, 6)))
        yield Breach(None, f"It {said}, and the limit is {plain_number(limit)}.")


_MEASURES: dict[CheckKind, tuple[Callable[[Transcript], float], str]] = {
    CheckKind.MAX_STEPS: (
        lambda run: sum(step.kind is not StepKind.USER for step in run.steps),
        "took {} steps",
    ),
    CheckKind.MAX_SECONDS: (lambda run: (run.duration_ms or 0) / 1000, "took {} seconds"),
    CheckKind.MAX_TOKENS: (
        lambda run: (run.input_tokens or 0) + (run.output_tokens or 0),
        "used {} tokens",
    ),
    CheckKind.MAX_DOLLARS: (lambda run: run.cost or 0, "cost {} dollars"),
}
_RULES: dict[CheckKind, Callable[[Check, Case], Iterator[Breach]]] = {
    CheckKind.REQUIRES: _requires,
    CheckKind.FORBIDS: _forbids,
    CheckKind.MUST_CALL: _must_call,
    CheckKind.ARGUMENT_IN_RANGE: _arguments,
    CheckKind.ARGUMENT_MATCHES: _arguments,
    CheckKind.ARGUMENT_NEVER_MATCHES: _arguments,
    CheckKind.ANSWER_MATCHES: _answer,
    CheckKind.ANSWER_NEVER_MATCHES: _answer,
    CheckKind.QUESTION: _question,
    **dict.fromkeys(_MEASURES, _limit),
}
