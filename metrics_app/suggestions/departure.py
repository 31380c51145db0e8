"""The first call at which a run parts from the successful runs of the same task."""

from collections.abc import Sequence
from typing import NamedTuple

from metrics_app.verdicts.shapes import Lead
from traces_app.vocabulary import ToolRole

CHANGE_WEIGHT = 0.4
LOOK_UP_WEIGHT = 0.1  # there are many good ways to look something up


class CallRow(NamedTuple):
    number: int
    tool: str | None
    role: str | None
    call_key: int
    error: str | None


def first_departure(calls: Sequence[CallRow], successes: Sequence[Sequence[CallRow]]) -> list[Lead]:
    """A tool that no success used, or arguments that differ where the successes agree."""
    if not successes:
        return []
    seen: dict[str | None, list[set[int]]] = {}  # for each tool, the calls of each run that used it
    for success in successes:
        for tool in {call.tool for call in success}:
            seen.setdefault(tool, []).append({c.call_key for c in success if c.tool == tool})
    made = {tool: set().union(*runs) for tool, runs in seen.items()}
    # Free text, such as a summary, differs on every run, and so says nothing.
    agreed = {tool for tool, runs in seen.items() if set.intersection(*runs)}
    departures = [
        call
        for call in calls
        if call.tool not in made
        or (
            call.call_key not in made[call.tool]
            and call.tool in agreed
            and _acts(call, ToolRole.WRITE)
        )
    ]
    acts = [call for call in departures if _acts(call, ToolRole.WRITE, ToolRole.ESCALATE)]
    if not departures:
        return []
    call = (acts or departures)[0]
    others = (
        "The successful run of this task" if len(successes) == 1 else "Successful runs of this task"
    )
    if call.tool in made:
        cause, reason = "bad_arguments", f"{others} called {call.tool} with other arguments."
    else:
        cause, reason = "wrong_tool", f"{others} never called {call.tool}."
    return [
        Lead(call.number, "departure", cause, reason, CHANGE_WEIGHT if acts else LOOK_UP_WEIGHT)
    ]


def _acts(call: CallRow, *roles: ToolRole) -> bool:
    return call.role in roles
