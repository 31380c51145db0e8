"""Each tool: how often it is called, how it fails, how long it takes, and its recovery rate."""

# ruff: noqa: RUF009 (these calls make dataclass fields)

from collections import defaultdict
from dataclasses import dataclass
from typing import Any

from metrics_app.figures.adding import Counted, Sums, clustered, summed
from metrics_app.figures.failures import FAILURES, FailureSums
from metrics_app.figures.latency import Latency, latencies
from metrics_app.figures.linked import LinkedRate, Tallied
from metrics_app.figures.recovery import episodes_by_tool
from metrics_app.figures.rollups.rollup import Rollup
from metrics_app.figures.steps import CALL_COUNTS, JUDGED_CALL, STEPS_OF_RUN, with_step
from metrics_app.statistics.rates import Clusters, clustered_proportion, proportion
from traces_app.filtering.selection import Selection
from traces_app.filtering.step_filter import ANY_VALUE
from traces_app.vocabulary import SILENT_FAILURES, StepKind, StepStatus

MAX_TOOLS = 200
_ERRORS_PER_TOOL = 3
_MAX_FAILING_TOOLS = 5


@dataclass(frozen=True, slots=True)
class Tool:
    name: str | None
    role: str | None
    calls: int
    query: str
    success: LinkedRate
    failed_calls: Tallied
    silent_failures: Tallied  # a part of the failed calls
    empty_results: Tallied
    failures: list[Tallied]  # by kind
    errors: list[Tallied]  # the most common messages
    recovery: LinkedRate | None
    median_ms: float | None
    p95_ms: float | None


@dataclass(frozen=True, slots=True)
class Tools:
    tools: list[Tool]  # those with the most failed calls first
    tools_left_out: int


@dataclass(frozen=True, slots=True)
class FailingTool:
    name: str
    failed_calls: Tallied
    runs_hit: LinkedRate  # of the runs that called it


@dataclass(frozen=True, slots=True)
class _CallSums(Sums):
    calls: int = summed("steps")
    empty: int = summed("empty")
    judged: Clusters = clustered("worked", "(worked + failed)")


CALLS = Rollup(
    "calls",
    _CallSums,
    keys={"tool": str, "role": str},
    per_run=f"""
        SELECT tool, max(role COLLATE "C") AS role, count(*) AS steps, {CALL_COUNTS},
            count(*) FILTER (WHERE status = 'empty') AS empty
        {STEPS_OF_RUN} AND kind = 'tool' GROUP BY tool
    """,
)
TOOL_USERS = Rollup("users", Counted, keys={"tool": str}, per_run="SELECT unnest(tools) AS tool")


def tools(selection: Selection) -> Tools:
    calls = CALLS.add_up(selection, "tool", "role")
    sums = calls.by(lambda tool, _role: tool)
    roles: dict[str | None, str | None] = dict(sorted(calls.rows, key=lambda key: key[1] or ""))
    failed = FAILURES.add_up(selection, "tool", "failure", "error")
    kinds = _most_common(failed.by(lambda tool, kind, _error: (tool, kind)))
    errors = _most_common(failed.by(lambda tool, _kind, error: (tool, error)))
    episodes = {row.key: LinkedRate(row.recovery, row.query) for row in episodes_by_tool(selection)}
    latency = latencies(selection)

    def tool(name: str | None) -> Tool:
        def tallied(key: str | None, count: int, **step: Any) -> Tallied:
            return Tallied(key, count, with_step(selection, tool=name, **step).query)

        judged = with_step(selection, tool=name, **JUDGED_CALL)
        silent = sum(count for kind, count in kinds[name] if kind in SILENT_FAILURES)
        return Tool(
            name=name,
            calls=sums[name].calls,
            query=with_step(selection, tool=name, kind=StepKind.TOOL).query,
            success=LinkedRate(clustered_proportion(sums[name].judged), judged.query),
            failed_calls=tallied(None, sum(n for _, n in kinds[name]), failure=ANY_VALUE),
            silent_failures=tallied(None, silent, failure="|".join(sorted(SILENT_FAILURES))),
            empty_results=tallied(None, sums[name].empty, status=StepStatus.EMPTY),
            failures=[tallied(kind, count, failure=kind) for kind, count in kinds[name]],
            errors=[
                tallied(error, count, error=error)
                for error, count in errors[name][:_ERRORS_PER_TOOL]
            ],
            recovery=episodes.get(name),
            role=roles.get(name),
            **latency.get(name, Latency())._asdict(),
        )

    def most_failures_first(name: str | None) -> tuple[int, int, str]:
        return sums[name].judged.hits - sums[name].judged.trials, -sums[name].calls, name or ""

    shown = sorted(sums, key=most_failures_first)[:MAX_TOOLS]
    return Tools([tool(name) for name in shown], len(sums) - len(shown))


def failing_tools(selection: Selection) -> list[FailingTool]:
    """Those that failed in the most runs."""
    failed = FAILURES.add_up(selection, "tool", where="tool NOTNULL").by()
    users = TOOL_USERS.add_up(selection, "tool").by()
    ranked = sorted(failed, key=lambda name: (-failed[name].runs, name))[:_MAX_FAILING_TOOLS]
    return [
        FailingTool(
            name,
            Tallied(
                None, failed[name].steps, with_step(selection, tool=name, failure=ANY_VALUE).query
            ),
            LinkedRate(
                proportion(failed[name].runs, users[name].rows), selection.narrow(tool=name).query
            ),
        )
        for name in ranked
        if name in users and users[name].rows >= failed[name].runs
    ]


def _most_common(sums: dict[Any, FailureSums]) -> dict[str | None, list[tuple[str, int]]]:
    """From sums by tool and label: each tool's labels with their failed calls, the most first."""
    calls = {key: each.calls for key, each in sums.items() if each.calls and key[1] is not None}
    found = defaultdict(list)
    for tool, label in sorted(calls, key=lambda key: (-calls[key], key[1])):
        found[tool].append((label, calls[tool, label]))
    return found
