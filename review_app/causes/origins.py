"""Where reviewed failures began: how far through the run, at which tool, and with which agent."""

from collections import Counter
from dataclasses import dataclass
from typing import Any

from metrics_app.figures.causes import ORIGIN_STEPS, Share, origins
from traces_app.filtering.selection import Selection
from traces_app.filtering.step_filter import write_step
from traces_app.vocabulary import StepKind

_WITHOUT_A_TOOL = {
    StepKind.USER.value: "A user's turn",
    StepKind.TOOL.value: "An unnamed tool",
    StepKind.HANDOFF.value: "A handoff",
    StepKind.MESSAGE.value: "A message",
    StepKind.FINAL.value: "The final answer",
}


@dataclass(frozen=True, slots=True)
class Origins:
    by_position: list[Share]
    by_tool: list[Share]  # most common first; a step with no tool is labelled by its kind
    by_agent: list[Share]


def where_failures_begin(selection: Selection) -> Origins:
    failures = selection.narrow(went_wrong=True)
    table = ORIGIN_STEPS.add_up(selection.without("went_wrong"), "kind", "tool", "agent")
    tools: Counter[tuple[str | None, str]] = Counter()
    agents: Counter[tuple[str | None, bool]] = Counter()
    for (kind, tool, agent), (runs,) in table.rows.items():
        tools[tool, "" if tool else kind] += runs
        is_users = kind == StepKind.USER
        agents[None if is_users else agent, is_users] += runs

    def share(label: str, runs: int, **step: Any) -> Share:
        return Share(label, runs, failures.narrow(origin=write_step(**step)).query)

    agents_own = "|".join(kind for kind in StepKind if kind != StepKind.USER)
    by_tool = [
        share(tool, runs, tool=tool)
        if tool
        else share(_WITHOUT_A_TOOL[kind], runs, kind=kind, tool=None)
        for (tool, kind), runs in tools.items()
    ]
    by_agent = [
        share("The user", runs, kind=StepKind.USER)
        if is_users
        else share(agent or "An unnamed agent", runs, agent=agent, kind=agents_own)
        for (agent, is_users), runs in agents.items()
    ]
    return Origins(origins(selection), _commonest_first(by_tool), _commonest_first(by_agent))


def _commonest_first(shares: list[Share]) -> list[Share]:
    return sorted(shares, key=lambda share: (-share.runs, share.label))
