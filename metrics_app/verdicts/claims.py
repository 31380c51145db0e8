"""The agent's own view of how its run ended: done, given up, or unknown."""

from ingest.steps.answers import SUCCESS_ARGUMENTS
from ingest.transcript import Ending, Step
from metrics_app.verdicts.case import Call, Case, LastWord, is_speech
from metrics_app.verdicts.language import speech
from metrics_app.verdicts.language.sentences import is_another_language
from metrics_app.verdicts.wording import quoted
from traces_app.vocabulary import Claim, StepKind, ToolRole

QUOTE_LENGTH = 160

_INTERRUPTED = (Ending.LIMIT, Ending.CRASHED, Ending.CANCELLED, Ending.PAUSED)
_NOT_DONE = ("false", "partial", "no", "failed", "failure", "incomplete", "blocked")


def read_claim(case: Case) -> LastWord:
    """`task.claim`, else an escalation, else a call that ends the run, else the final answer."""
    steps = case.steps_to_answer
    closing = _closing_speech(steps)
    last = closing[0].number if closing else None
    last_call = _last_call(case, steps)
    escalates = last_call is not None and last_call.tool.role is ToolRole.ESCALATE
    if stated := case.transcript.labels.claim:
        escalated = stated is Claim.GAVE_UP and escalates
        reason = f"The run sets task.claim to {stated}."
        is_stuck = stated is Claim.GAVE_UP and not escalates
        return LastWord(stated, reason, last, escalated, is_stuck=is_stuck)
    if case.transcript.ending is Ending.RUNNING:
        return LastWord(None, "The run is still going.")
    if case.transcript.ending in _INTERRUPTED and not case.transcript.final_answer:
        return LastWord(None, "The run was stopped before the agent gave a final answer.")
    if last_call and escalates:
        reason = f"The agent handed over with {last_call.tool.name} at step {last_call.number}."
        return LastWord(Claim.GAVE_UP, reason, last_call.number, escalated=True)
    if closing and (flag := _says_not_done(closing[0])):
        return LastWord(Claim.GAVE_UP, flag, last, is_stuck=True)
    if answer := case.transcript.final_answer or (closing[0].text if closing else None):
        return _by_answer(answer, closing, case)
    if last_call and last_call.tool.closes:
        return _by_closing_call(last_call)
    if closing and closing[0].text is None:
        return LastWord(Claim.DONE, "The agent gave a final answer, whose text was not sent.", last)
    return LastWord(None, "The agent gave no final answer.")


def _by_answer(answer: str, closing: list[Step], case: Case) -> LastWord:
    last = closing[0].number if closing else None
    if is_another_language(answer):
        reason = "The final answer is not in English, so it was not read. Send task.claim instead."
        return LastWord(None, reason, last)
    if word := _gives_up(answer, last, case):
        return word
    if speech.is_courtesy(answer) and len(closing) > 1:
        word = _gives_up(closing[1].text or "", closing[1].number, case)
        if word:  # the user heard "no" and said goodbye, so it may have been the right answer
            return word._replace(declined=True, is_stuck=False)
    return LastWord(Claim.DONE, "The final answer does not say that the work failed.", last)


def _gives_up(text: str, step: int | None, case: Case) -> LastWord | None:
    if sentence := speech.handover(text):
        return LastWord(Claim.GAVE_UP, _it_said(sentence), step, escalated=True)
    if sentence := speech.admission(text) or _bad_news_of_own_work(text, case):
        has_reason = speech.gives_good_reason(text)
        return LastWord(
            Claim.GAVE_UP,
            _it_said(sentence),
            step,
            declined=has_reason or speech.reports_completion(text),
            is_stuck=not has_reason or (bool(case.calls) and bool(speech.open_question(text))),
        )
    if sentence := speech.open_question(text):
        reason = f"The agent stopped to ask {quoted(sentence, QUOTE_LENGTH)}"
        # A question before any call only clarifies. After calls and trouble, the agent is stuck.
        is_stuck = bool(case.calls) and speech.mentions_trouble(text)
        return LastWord(Claim.GAVE_UP, reason, step, declined=True, is_stuck=is_stuck)
    return None


def _bad_news_of_own_work(text: str, case: Case) -> str | None:
    """To "Why was I not charged?", "The payment failed" is the answer and no admission."""
    news = speech.bad_news(text)
    if news is None or any(call.writes and call.failure for call in case.calls):
        return news
    return None if speech.asks_for_news(case.transcript.request or "") else news


def _by_closing_call(call: Call) -> LastWord:
    if flag := _says_not_done(call.step):
        return LastWord(Claim.GAVE_UP, flag, call.number, is_stuck=True)
    thoughts = call.step.reasoning or ""
    if (sentence := speech.admission(thoughts)) and not speech.reports_completion(thoughts):
        return LastWord(Claim.GAVE_UP, _it_said(sentence), call.number, is_stuck=True)
    reason = f"The agent ended the run with {call.tool.name} at step {call.number}."
    return LastWord(
        call.tool.closes, reason, call.number, is_stuck=call.tool.closes is Claim.GAVE_UP
    )


def _says_not_done(step: Step) -> str | None:
    """A tool that ends the run may take a flag for whether the work is complete."""
    arguments = step.arguments if isinstance(step.arguments, dict) else {}
    for name in SUCCESS_ARGUMENTS:
        if (value := str(arguments.get(name)).lower()) in _NOT_DONE:
            return f"The agent ended the run with {name} set to {value}."
    return None


def _it_said(sentence: str) -> str:
    return f"The agent said {quoted(sentence, QUOTE_LENGTH)}"


def _closing_speech(steps: list[Step]) -> list[Step]:
    """The agent's last two messages, latest first, if it made no call after them."""
    closing: list[Step] = []
    for step in reversed(steps):
        if is_speech(step):
            closing.append(step)
        if len(closing) == 2 or step.kind in (StepKind.TOOL, StepKind.HANDOFF):
            break
    return closing


def _last_call(case: Case, steps: list[Step]) -> Call | None:
    """The last call that is more than a thought, unless it failed."""
    calls = (case.call_at.get(step.number) for step in reversed(steps))
    last = next((call for call in calls if call and not call.tool.thinks), None)
    return None if last is None or last.failure else last
