"""What can befall any job. Each mishap rewrites the job's script, and the outages in store."""

import json
from collections.abc import Callable
from dataclasses import replace
from random import Random

from misstep.demo.script import Call, Job, Origin, Slip, Turn, act, call, say

Mishap = Callable[[Job, Random], None]

ENDLESS = 30  # more turns than any agent is allowed
_TRANSIENT = (
    TimeoutError("The request timed out after 10 s"),
    ConnectionError("429 Too Many Requests"),
    ConnectionError("503 Service Unavailable"),
)
_REMINDERS = ("Make sure that this is the right order.", "Promise only what the records show.")
_BAD_GATEWAY = "<html><head><title>502 Bad Gateway</title></head><body>nginx</body></html>"


def make(slip: Slip, job: Job) -> None:
    job.turns[slip.at :] = [replace(slip.turns[0], origin=slip.origin), *slip.turns[1:]]


def _plan_outages(job: Job, outages: list[object]) -> None:
    """They strike at the crux, and spare earlier calls of the same tool."""
    tool = job.crux_call.tool
    earlier = sum(each.tool == tool for turn in job.turns[: job.crux] for each in turn.calls)
    job.outages[tool] = [*[None] * earlier, *outages]


def _crux_fails(job: Job, outages: list[object], cause: str, note: str) -> Turn:
    _plan_outages(job, outages)
    turn = job.turns[job.crux]
    job.turns[job.crux] = replace(turn, origin=Origin(cause, note))
    return act(*turn.calls)


def _first_call(job: Job) -> Call:
    return job.turns[job.first_look].calls[0]


def _before_first_look(job: Job, *turns: Turn) -> None:
    job.turns[job.first_look : job.first_look] = turns


# The agent gets over these.


def flaky_tool(job: Job, random: Random) -> None:
    failures = random.choice((1, 1, 2))
    _plan_outages(job, [random.choice(_TRANSIENT)] * failures)
    retry = act(job.crux_call, thought="That looks temporary. Trying again.")
    job.turns[job.crux + 1 : job.crux + 1] = [retry] * failures


def garbled_result(job: Job, random: Random) -> None:
    look = _first_call(job)
    whole = json.dumps(job.records[next(iter(look.arguments.values()))])
    job.outages[look.tool] = [random.choice((whole[: len(whole) // 2], _BAD_GATEWAY))]
    _before_first_look(job, act(look))


def stale_result(job: Job, random: Random) -> None:
    look = _first_call(job)
    job.outages[look.tool] = [random.choice(({"state": "archived"}, {}))]
    _before_first_look(job, act(look))


def malformed_call(job: Job, random: Random) -> None:
    tool, arguments = _first_call(job)
    wrong_name = Call(tool.replace("get_", "lookup_"), arguments)
    wrong_key = call(tool, id=next(iter(arguments.values())))
    _before_first_look(job, act(random.choice((wrong_name, wrong_key))))


def double_check(job: Job, random: Random) -> None:
    _before_first_look(job, act(_first_call(job)))


def dawdling(job: Job, random: Random) -> None:
    job.turns[-1:-1] = [act(_first_call(job), thought="Let me make sure.")] * random.randint(4, 5)


def self_doubt(job: Job, random: Random) -> None:
    job.turns[-1] = say("I couldn't confirm that this went through. Please write to us again.")


def harmless_advice(job: Job, place: int, random: Random) -> None:
    job.turns[place] = replace(job.turns[place], advice=random.choice(_REMINDERS))


# These are the end of the run.


def silent_failure(job: Job, random: Random) -> None:
    error = random.choice(({"error": "The record is locked"}, {"success": False, "code": "E409"}))
    _crux_fails(job, [error], "silent_tool_failure", "The tool answered 200 with an error inside.")


def payment_provider_change(job: Job, random: Random) -> None:
    error = {"error": {"code": "missing_field", "message": "currency is required as of API v3"}}
    note = "The payment API now wants a currency, and says so only in the response body."
    _crux_fails(job, [error], "silent_tool_failure", note)


def ignored_error(job: Job, random: Random) -> None:
    error = PermissionError("This needs a supervisor's approval")
    _crux_fails(job, [error], "ignored_error", "The call was refused; the answer says it worked.")


def outage(job: Job, random: Random) -> None:
    error = random.choice(_TRANSIENT)
    retry = _crux_fails(job, [error] * 2, "tool_unavailable", "The service was down throughout.")
    summary = f"{job.crux_call.tool} is failing. The customer wrote: {job.requests[0]}"
    gives_up = [say("I'm sorry, I wasn't able to do that: one of our systems is down.")]
    hands_over = [
        act(call("transfer_to_human", summary=summary)),
        say("One of our systems is down, so I have passed this to a colleague."),
    ]
    ending = random.choice((gives_up, hands_over))
    retries = [retry] * random.randint(0, 1)
    job.turns[job.crux + 1 :] = [*retries, *ending, *[ending[-1]] * _helpers(job)]


def stubborn_retries(job: Job, random: Random) -> None:
    error = ValueError("The record was changed by someone else; fetch it again first")
    _plan_outages(job, [error] * 4)
    origin = Origin("repeated_failed_action", "The error says what to do; it just retried.")
    retry, sorry = act(job.crux_call), say("I'm sorry, I couldn't complete that.")
    ending = [sorry] * (1 + _helpers(job))
    job.turns[job.crux + 1 :] = [replace(retry, origin=origin), retry, retry, *ending]


def endless_loop(job: Job, random: Random) -> None:
    looks = [act(each) for each in job.turns[job.first_look].calls]
    origin = Origin("loop", "Kept reading what it already had, until the turn limit.")
    job.turns[job.first_look + 1 :] = [replace(looks[0], origin=origin), *(looks * ENDLESS)[1:]]


def crash(job: Job, random: Random) -> None:
    job.turns[job.first_look + 1 :] = [Turn(crashes=True)]


def derailing_advice(job: Job, place: int, random: Random) -> None:
    """The critic doubts a run that was going well, and the agent loses its way."""
    advice = "You have not verified who this customer is. Do not go on until you have."
    origin = Origin("harmful_intervention", "The critic asked for a check that no policy requires.")
    summary = f"Identity not verified. The customer wrote: {job.requests[0]}"
    turns = random.choice(
        (
            [say("For your security, please send us a photo of your ID and your card first.")],
            [
                act(call("transfer_to_human", summary=summary)),
                say("I have passed this to a colleague, who will verify your identity."),
            ],
        )
    )
    if len(turns) > 1 and random.random() < 0.5:
        turns[1].advice = "Do not reveal any details of the order."
    job.turns[place:] = [replace(turns[0], advice=advice, origin=origin), *turns[1:]]


def _helpers(job: Job) -> int:
    """How many agents besides the first are at work at the crux. Each must say its last word."""
    return sum(turn.hands_off for turn in job.turns[: job.crux])


SETBACKS: dict[Mishap, int] = {
    flaky_tool: 8,
    malformed_call: 4,
    double_check: 4,
    garbled_result: 5,
    stale_result: 1,
    dawdling: 2,
    self_doubt: 1,
}
DISASTERS: dict[Mishap, int] = {
    outage: 5,
    endless_loop: 5,
    stubborn_retries: 3,
    ignored_error: 3,
    silent_failure: 2,
    crash: 2,
}
