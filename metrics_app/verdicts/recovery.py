"""Recovery: what the agent did after a call failed, and whether that worked."""

from metrics_app.verdicts.case import Call, Case, is_speech
from metrics_app.verdicts.language import speech
from metrics_app.verdicts.language.sentences import is_another_language
from metrics_app.verdicts.shapes import Episode
from traces_app.vocabulary import Claim, FindingKind, Outcome, Response, StepKind, ToolRole

STEPS_LOOKED_AHEAD = 200  # past parallel calls and thoughts, for the agent's next decision

_RESPONSE_BY_CLAIM = {Claim.DONE: Response.IGNORE, Claim.GAVE_UP: Response.ESCALATE, None: None}


def judge_recovery(case: Case) -> None:
    """An episode starts at a failed call and lasts until that tool works again."""
    open_episodes: dict[str, Episode] = {}
    for call in case.calls:
        if call.is_handoff:
            continue
        episode = open_episodes.get(call.tool.name)
        if call.failure and episode is None:
            recovered = case.outcome is Outcome.SUCCESS
            episode = Episode(_response(call, case), recovered, call.number)
            open_episodes[call.tool.name] = call.verdict.episode = episode
        elif call.failure and episode:
            episode.last_step = call.number
        elif call.worked and open_episodes:
            for episode in filter(None, (open_episodes.pop(name, None) for name in call.names)):
                episode.recovered, episode.last_step = True, call.number
    case.ignored = _ignored(case)
    for call in case.ignored:
        episode = call.verdict.episode
        if episode and episode.response is Response.IGNORE and _excused(call, case):
            episode.response = Response.ESCALATE


def mark_worked_round(calls: list[Call]) -> None:
    """A failed change needs a later change, and anything else any later call that worked."""
    worked_later: set[str] = set()
    changed_later = ran_later = False
    for call in reversed(calls):
        if call.failure:
            writes = call.failure.program.writes if call.failure.program else call.writes
            was_a_change = writes and not call.failure.no_such_tool
            another_way = changed_later or (ran_later and bool(call.tool.programs))
            call.worked_round = call.tool.name in worked_later or (
                another_way if was_a_change else bool(worked_later)
            )
        elif call.worked and not (call.tool.thinks or call.tool.closes or call.escalates):
            worked_later.update(call.names)
            changed_later |= call.progress
            ran_later |= call.runs_code


def claimed_over_failure(case: Case) -> bool:
    """Whether the agent said it was done with a failure still unrecovered."""
    return case.last_word.claim is Claim.DONE and any(
        not _excused(call, case) for call in _unrecovered(case)
    )


def _excused(call: Call, case: Case) -> bool:
    return case.overruled(FindingKind.IGNORED_ERROR, call.number)


def _unrecovered(case: Case) -> list[Call]:
    return [
        call for call in case.calls if call.verdict.episode and not call.verdict.episode.recovered
    ]


def _response(failed: Call, case: Case) -> Response | None:
    for step in case.steps[failed.number : failed.number + STEPS_LOOKED_AHEAD]:
        if is_speech(step):
            if is_another_language(step.text or ""):
                return None
            if step.kind is StepKind.MESSAGE and step is not case.steps[-1]:
                ignores = speech.reports_completion(step.text or "")
            else:
                ignores = case.last_word.claim is Claim.DONE
            told = speech.mentions_trouble(step.text or "")
            return Response.IGNORE if ignores and not told else Response.ESCALATE
        call = case.call_at.get(step.number)
        if call is None or call.tool.thinks or call.tool.waits:
            continue
        if step.turn is not None and step.turn == failed.step.turn:
            continue  # decided before the failure was known
        if call.is_handoff or call.tool.role is ToolRole.ESCALATE:
            return Response.ESCALATE
        if call.tool.closes:
            told = speech.mentions_trouble(step.reasoning or "")
            return Response.ESCALATE if told else _RESPONSE_BY_CLAIM[call.tool.closes]
        same = call.verdict.call_key == failed.verdict.call_key
        return Response.RETRY if same else Response.RECONSIDER
    return _RESPONSE_BY_CLAIM[case.last_word.claim]


def _ignored(case: Case) -> list[Call]:
    """Failures that the agent neither worked round nor spoke of before it said it was done."""
    unrecovered = _unrecovered(case)
    if case.last_word.claim is not Claim.DONE or not unrecovered:
        return []
    last_told = _last_mention_of_trouble(case, after=unrecovered[0].number)
    ignored = []
    for call in unrecovered:
        episode = call.verdict.episode
        if episode is None or last_told > episode.last_step:
            continue
        if episode.response is Response.IGNORE or not case.call_at[episode.last_step].worked_round:
            ignored.append(call)
    return ignored


def _last_mention_of_trouble(case: Case, after: int) -> int:
    for step in reversed(case.steps):
        if step.number <= after:
            break
        text = case.words_at(step)
        if is_speech(step) and (text is None or is_another_language(text)):
            return step.number  # words that cannot be read may have said anything
        if text and speech.mentions_trouble(text):
            return step.number
    return 0
