"""The first call at which a run differs from the successful runs of the same task."""

from collections.abc import Sequence
from typing import NamedTuple

from metrics_app.verdicts.leads.weights import FAIR, WEAK
from metrics_app.verdicts.roles import only_thinks
from metrics_app.verdicts.shapes import Lead
from traces_app.vocabulary import ToolRole


class CallRow(NamedTuple):
    number: int
    tool: str | None
    role: str | None
    call_key: int
    error: str | None
    loop_start: int | None


def first_departure(calls: Sequence[CallRow], successes: Sequence[Sequence[CallRow]]) -> list[Lead]:
    """A tool that no success used, or a change whose arguments differ where the successes agree."""
    keys_by_run = _keys_by_tool(successes)
    made = {tool: set().union(*runs) for tool, runs in keys_by_run.items()}
    # Free text, such as a summary, differs on every run, and so says nothing.
    agreed = {tool for tool, runs in keys_by_run.items() if set.intersection(*runs)}

    def departs(call: CallRow) -> bool:
        if call.tool in agreed and call.role == ToolRole.WRITE:
            return call.call_key not in made[call.tool]
        return call.tool not in made and not only_thinks(call.tool or "")

    departures = [call for call in calls if departs(call)]
    if not successes or not departures:
        return []
    acts = [call for call in departures if call.role in (ToolRole.WRITE, ToolRole.ESCALATE)]
    call = (acts or departures)[0]
    others = "Successful runs" if len(successes) > 1 else "The successful run"
    if call.tool in made:
        cause, did = "bad_arguments", f"called {call.tool} with other arguments"
    else:
        cause, did = "wrong_tool", f"never called {call.tool}"
    weight = FAIR if acts else WEAK  # there are many good ways to look something up
    return [Lead(call.number, "departure", cause, f"{others} of this task {did}.", weight)]


def _keys_by_tool(runs: Sequence[Sequence[CallRow]]) -> dict[str | None, list[set[int]]]:
    """For each tool, the calls of each run that used it."""
    keys: dict[str | None, dict[int, set[int]]] = {}
    for place, run in enumerate(runs):
        for call in run:
            keys.setdefault(call.tool, {}).setdefault(place, set()).add(call.call_key)
    return {tool: list(by_run.values()) for tool, by_run in keys.items()}
