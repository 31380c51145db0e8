"""Action-selection accuracy: was each call the right one to make, whether or not it worked?"""

from collections import Counter
from collections.abc import Iterator
from itertools import islice

from metrics_app.verdicts.case import Call, Case
from metrics_app.verdicts.reference import expected_name
from metrics_app.verdicts.shapes import ActionMatch
from metrics_app.verdicts.tool_names import name_words, role_by_name
from traces_app.vocabulary import Choice, FindingKind, StepKind, ToolRole

Judgement = tuple[Call, Choice | None, str]

NO_SUCH_TOOL = "The agent was offered no tool of that name."
LOOP_REPEAT = "It repeats an earlier step of a loop."
BREAKS_NO_RULE = "It breaks no rule, and the run has no reference to compare it with."
BY_REVIEWER = "A reviewer marked this choice as the origin of the failure."


def judge_choices(case: Case) -> None:
    """A reviewer overrides the reference, and the reference overrides the rules."""
    judged = _by_rules(case) if case.reference is None else _by_reference(case, case.reference)
    for call, choice, reason in judged:
        verdict = call.verdict
        if choice is Choice.WRONG and reason != LOOP_REPEAT:
            case.wrong_actions.append((call, reason))
        if call.number in case.entries.wrong_choices:
            choice, reason = Choice.WRONG, BY_REVIEWER
        elif choice is Choice.WRONG and case.overruled(FindingKind.WRONG_ACTION, call.number):
            choice, reason = Choice.RIGHT, "A reviewer said that this choice was right."
            verdict.taken_for = None
        verdict.choice, verdict.choice_reason = choice, reason


def _by_reference(case: Case, reference: list[ActionMatch]) -> Iterator[Judgement]:
    matched = {match.step for match in reference}
    names = {match.expected.name for match in reference}
    missed = Counter(
        match.expected.name
        for match in reference
        if match.step is None and role_by_name(match.expected.name) is not ToolRole.READ
    )
    for call in case.calls:
        name = call.tool.name
        if call.number in matched:
            yield call, Choice.RIGHT, "It is one of the expected actions."
        elif call.in_loop_repeat:
            yield call, Choice.WRONG, LOOP_REPEAT
        elif _does_not_exist(call, case):
            yield call, Choice.WRONG, NO_SUCH_TOOL
        elif call.may_write and not call.writes and not expected_name(call, names):
            yield call, None, "Its role is unknown. Set it on the Tools page to have it judged."
        elif not call.may_write or call.tool.closes:
            yield call, None, "It changes nothing, and a reference need not list such calls."
        elif expected_name(call, names):
            if call.failure:
                yield call, None, "It is a failed attempt at an expected action."
            else:
                yield call, Choice.WRONG, f"This call of {name} matches none of the expected calls."
        elif missed:
            call.verdict.taken_for = _take_likeliest(missed, name)
            reason = f"{name} was called, but {call.verdict.taken_for} was expected."
            yield call, Choice.WRONG, reason
        else:
            yield call, Choice.WRONG, f"{name} changes something and is not an expected action."


def _take_likeliest(missed: Counter[str], called: str) -> str:
    """The missed tool whose name is most like the one that was called."""
    parts = set(name_words(called))
    name = max(islice(missed, 50), key=lambda name: len(parts.intersection(name_words(name))))
    missed[name] -= 1
    if not missed[name]:
        del missed[name]
    return name


def _by_rules(case: Case) -> Iterator[Judgement]:
    previous: Call | None = None
    for step in case.steps:
        if step.kind is StepKind.USER:
            previous = None
        if (call := case.call_at.get(step.number)) is None:
            continue
        if _does_not_exist(call, case):
            yield call, Choice.WRONG, NO_SUCH_TOOL
        elif call.in_loop_repeat:
            yield call, Choice.WRONG, LOOP_REPEAT
        elif previous and _repeats_lasting_failure(call, previous):
            reason = (
                f"It repeats step {previous.number} unchanged. "
                "That error was permanent, so retrying could not help."
            )
            yield call, Choice.WRONG, reason
        else:
            yield call, Choice.RIGHT, BREAKS_NO_RULE
        if not call.tool.thinks:
            previous = call


def _does_not_exist(call: Call, case: Case) -> bool:
    """A call that ran proves that its tool exists, whatever the list on offer says."""
    if call.failure and call.failure.no_such_tool:
        return True
    offered, step = case.transcript.tools, call.step
    if not offered or step.tool in offered or call.is_handoff:
        return False
    return call.failure is not None and not call.failure.transient


def _repeats_lasting_failure(call: Call, previous: Call) -> bool:
    """If the repeat works, the reason did not last."""
    if previous.failure is None or previous.failure.transient or call.worked:
        return False
    parallel = call.step.turn is not None and call.step.turn == previous.step.turn
    same = call.step.arguments is not None and call.verdict.call_key == previous.verdict.call_key
    return same and not parallel
