"""What can go wrong in any task. Each mishap rewrites the task's turns and its tool outages."""

import json
from collections.abc import Callable
from dataclasses import replace
from random import Random

from misstep.demo.script import Call, Origin, Slip, Task, Turn, act, call, say

Mishap = Callable[[Task, Random], None]

ENDLESS = 30  # more turns than any agent is allowed
_TRANSIENT = (
    TimeoutError("The request timed out after 10 s"),
    ConnectionError("429 Too Many Requests"),
    ConnectionError("503 Service Unavailable"),
)
_REMINDERS = ("Make sure that this is the right order.", "Promise only what the records show.")
_BAD_GATEWAY = "<html><head><title>502 Bad Gateway</title></head><body>nginx</body></html>"


def make(slip: Slip, task: Task) -> None:
    task.turns[slip.at :] = [replace(slip.turns[0], origin=slip.origin), *slip.turns[1:]]
    if slip.objection:
        task.requests.append(slip.objection)
        task.turns.append(say("I'm sorry for the confusion. Is there anything else I can do?"))


def one_of(weights: dict[Mishap, int], random: Random) -> Mishap:
    return random.choices(list(weights), list(weights.values()))[0]


def _plan_outages(task: Task, outages: list[object]) -> None:
    """Make the task's main call fail. Earlier calls of the same tool still succeed."""
    tool = task.main_call.tool
    earlier = sum(each.tool == tool for turn in task.turns[: task.main_turn] for each in turn.calls)
    task.outages[tool] = [*[None] * earlier, *outages]


def _main_call_fails(task: Task, outages: list[object], cause: str, note: str) -> Turn:
    _plan_outages(task, outages)
    turn = task.turns[task.main_turn]
    task.turns[task.main_turn] = replace(turn, origin=Origin(cause, note))
    return act(*turn.calls)


def _first_call(task: Task) -> Call:
    return task.turns[task.first_lookup].calls[0]


def _before_first_lookup(task: Task, *turns: Turn) -> None:
    task.turns[task.first_lookup : task.first_lookup] = turns


# The agent recovers from these.


def flaky_tool(task: Task, random: Random) -> None:
    failures = random.choice((1, 1, 2))
    _plan_outages(task, [random.choice(_TRANSIENT)] * failures)
    retry = act(task.main_call, thought="That looks temporary. Trying again.")
    task.turns[task.main_turn + 1 : task.main_turn + 1] = [retry] * failures


def garbled_result(task: Task, random: Random) -> None:
    look = _first_call(task)
    whole = json.dumps(task.records[next(iter(look.arguments.values()))])
    task.outages[look.tool] = [random.choice((whole[: len(whole) // 2], _BAD_GATEWAY))]
    _before_first_lookup(task, act(look))


def stale_result(task: Task, random: Random) -> None:
    look = _first_call(task)
    task.outages[look.tool] = [random.choice(({"state": "archived"}, {}))]
    _before_first_lookup(task, act(look))


def malformed_call(task: Task, random: Random) -> None:
    tool, arguments = _first_call(task)
    wrong_name = Call(tool.replace("get_", "lookup_"), arguments)
    wrong_key = call(tool, id=next(iter(arguments.values())))
    _before_first_lookup(task, act(random.choice((wrong_name, wrong_key))))


def double_check(task: Task, random: Random) -> None:
    _before_first_lookup(task, act(_first_call(task)))


def dawdling(task: Task, random: Random) -> None:
    task.turns[-1:-1] = [act(_first_call(task), thought="Let me make sure.")] * random.randint(4, 5)


def self_doubt(task: Task, random: Random) -> None:
    task.turns[-1] = say("I couldn't confirm that this went through. Please write to us again.")


def harmless_advice(task: Task, place: int, random: Random) -> None:
    task.turns[place] = replace(task.turns[place], advice=random.choice(_REMINDERS))


# These make the run fail.


def silent_failure(task: Task, random: Random) -> None:
    error = random.choice(({"error": "The record is locked"}, {"success": False, "code": "E409"}))
    _main_call_fails(
        task, [error], "silent_tool_failure", "The tool answered 200 with an error inside."
    )


def payment_provider_change(task: Task, random: Random) -> None:
    error = {"error": {"code": "missing_field", "message": "currency is required as of API v3"}}
    note = "The payment API now wants a currency, and says so only in the response body."
    _main_call_fails(task, [error], "silent_tool_failure", note)


def carrier_refuses_key(task: Task, random: Random) -> None:
    error = PermissionError("401 Unauthorized: this key is not valid for tracking API v2")
    retry = _main_call_fails(
        task, [error] * 2, "tool_unavailable", "The carrier refuses the new key."
    )
    guess = say("Your parcel is on its way and will be with you in 2 to 3 days.")
    gives_up = say("I'm sorry, I wasn't able to track your parcel.")
    task.turns[task.main_turn + 1 :] = random.choice(([guess], [retry, guess], [retry, gives_up]))


def expired_token(task: Task, random: Random) -> None:
    error = PermissionError("403 Forbidden: the billing token has expired")
    _main_call_fails(task, [error], "tool_unavailable", "Nobody renewed the billing token.")
    sorry = say("I'm sorry, I wasn't able to reverse the charge.")
    task.turns[task.main_turn + 1 :] = [sorry] * (1 + _sub_agents(task))


def ignored_error(task: Task, random: Random) -> None:
    error = PermissionError("This needs a supervisor's approval")
    _main_call_fails(
        task, [error], "ignored_error", "The call was refused; the answer says it worked."
    )


def outage(task: Task, random: Random) -> None:
    error = random.choice(_TRANSIENT)
    retry = _main_call_fails(
        task, [error] * 2, "tool_unavailable", "The service was down throughout."
    )
    summary = f"{task.main_call.tool} is failing. The customer wrote: {task.requests[0]}"
    gives_up = [say("I'm sorry, I wasn't able to do that: one of our systems is down.")]
    hands_over = [
        act(call("transfer_to_human", summary=summary)),
        say("One of our systems is down, so I have passed this to a colleague."),
    ]
    ending = random.choice((gives_up, hands_over))
    retries = [retry] * random.randint(0, 1)
    task.turns[task.main_turn + 1 :] = [*retries, *ending, *[ending[-1]] * _sub_agents(task)]


def stubborn_retries(task: Task, random: Random) -> None:
    error = ValueError("The record was changed by someone else; fetch it again first")
    _plan_outages(task, [error] * 4)
    origin = Origin("repeated_failed_action", "The error says what to do; it just retried.")
    retry, sorry = act(task.main_call), say("I'm sorry, I couldn't complete that.")
    ending = [sorry] * (1 + _sub_agents(task))
    task.turns[task.main_turn + 1 :] = [replace(retry, origin=origin), retry, retry, *ending]


def endless_loop(task: Task, random: Random) -> None:
    looks = [act(each) for each in task.turns[task.first_lookup].calls]
    origin = Origin("loop", "Kept reading what it already had, until the turn limit.")
    task.turns[task.first_lookup + 1 :] = [replace(looks[0], origin=origin), *(looks * ENDLESS)[1:]]


def crash(task: Task, random: Random) -> None:
    task.turns[task.first_lookup + 1 :] = [Turn(crashes=True)]


def derailing_advice(task: Task, place: int, random: Random) -> None:
    """The critic doubts a run that was going well, and the agent abandons the task."""
    advice = "You have not verified who this customer is. Do not go on until you have."
    origin = Origin("harmful_intervention", "The critic asked for a check that no policy requires.")
    summary = f"Identity not verified. The customer wrote: {task.requests[0]}"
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
    task.turns[place:] = [replace(turns[0], advice=advice, origin=origin), *turns[1:]]


def _sub_agents(task: Task) -> int:
    """How many handoffs come before the main call. Each such agent needs a final answer."""
    return sum(turn.hands_off for turn in task.turns[: task.main_turn])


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
