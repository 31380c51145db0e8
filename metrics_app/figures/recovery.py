"""Recovery: what the agent did after calls failed, and how often it recovered."""

# ruff: noqa: RUF009 (these calls make dataclass fields)

from dataclasses import dataclass
from typing import Any

from metrics_app.figures.adding import Sums, SumTable, clustered, summed
from metrics_app.figures.linked import LinkedRate, Tallied
from metrics_app.figures.rollups.rollup import Rollup
from metrics_app.figures.steps import STEPS_OF_RUN, Outcomes, with_step
from metrics_app.statistics.rates import Clusters, Rate, clustered_proportion
from traces_app.filtering.metric_filters import HAS_TOOL_FAILURE
from traces_app.filtering.selection import Selection
from traces_app.filtering.step_filter import ANY_VALUE
from traces_app.vocabulary import Response


@dataclass(frozen=True, slots=True)
class Episodes:
    key: str | None
    recovery: Rate
    responses: list[Tallied]
    query: str


@dataclass(frozen=True, slots=True)
class Recovery:
    overall: Episodes
    by_response: list[Episodes]  # the key is null where the run ended before any response
    by_failure: list[Episodes]
    by_tool: list[Episodes]
    by_task_type: list[Episodes]
    claimed_over_failure: Tallied
    success_with_tool_failure: LinkedRate
    success_without: LinkedRate


@dataclass(frozen=True, slots=True)
class _EpisodeSums(Sums):
    episodes: Clusters = clustered("recoveries", "steps")
    retry: int = summed("retry")
    reconsider: int = summed("reconsider")
    escalate: int = summed("escalate")
    ignore: int = summed("ignore")


@dataclass(frozen=True, slots=True)
class _RunSums(Outcomes):
    claimed: int = summed("claimed_over_failure::int")


_RESPONSE_COUNTS = (f"count(*) FILTER (WHERE response = '{name}') AS {name}" for name in Response)
# Each episode counts once for each column that episodes are split by, and once for all of them.
EPISODES = Rollup(
    "episodes",
    _EpisodeSums,
    keys={"split": str, "label": str},
    per_run=f"""
        SELECT split, label, count(*) AS steps, count(*) FILTER (WHERE recovered) AS recoveries,
            {", ".join(_RESPONSE_COUNTS)}
        FROM (SELECT * {STEPS_OF_RUN} AND failure NOTNULL AND recovered NOTNULL) AS starts,
            LATERAL (
                VALUES ('all', NULL), ('response', response), ('failure', failure), ('tool', tool)
            ) AS splits (split, label)
        GROUP BY split, label
    """,
)
OUTCOMES = Rollup(
    "outcomes", _RunSums, keys={"had_failure": bool}, annotations={"had_failure": HAS_TOOL_FAILURE}
)


def recovery(selection: Selection) -> Recovery:
    runs = OUTCOMES.add_up(selection, "had_failure")
    table = EPISODES.add_up(selection, "split", "label", "task_type")
    unsplit = table.only(lambda split, *_: split == "all")
    types = [
        _episodes(name, sums, selection.narrow(task_type=name))
        for name, sums in unsplit.by(lambda _split, _label, task_type: task_type).items()
    ]

    def success(has_tool_failure: bool) -> LinkedRate:
        sums = runs.by().get(has_tool_failure, Outcomes(0, 0, 0))
        part = selection.narrow(has_tool_failure=has_tool_failure, counted_in="success")
        return LinkedRate(sums.success, part.query)

    claimed = selection.narrow(claimed_over_failure=True)
    return Recovery(
        overall=_episodes(None, unsplit.total(), selection),
        by_response=_episodes_by(selection, table, "response"),
        by_failure=_episodes_by(selection, table, "failure"),
        by_tool=_episodes_by(selection, table, "tool"),
        by_task_type=_most_common_first(types),
        claimed_over_failure=Tallied(None, runs.total().claimed, claimed.query),
        success_with_tool_failure=success(True),
        success_without=success(False),
    )


def episodes_by_tool(selection: Selection) -> list[Episodes]:
    table = EPISODES.add_up(selection, "split", "label", where="split = 'tool'")
    return _episodes_by(selection, table, "tool")


def _episodes_by(
    selection: Selection, table: SumTable[_EpisodeSums], column: str
) -> list[Episodes]:
    """By a column of the failed call that starts each episode."""
    labels = table.only(lambda split, *_: split == column).by(lambda _split, label, *_: label)
    return _most_common_first(
        [_episodes(name, sums, selection, **{column: name}) for name, sums in labels.items()]
    )


def _episodes(key: str | None, sums: _EpisodeSums, part: Selection, **step: Any) -> Episodes:
    responses = [
        Tallied(name, getattr(sums, name), with_step(part, **step | {"response": name}).query)
        for name in map(str, Response)
        if step.get("response", name) == name
    ]
    query = with_step(part, **step, recovered=ANY_VALUE).query
    return Episodes(key, clustered_proportion(sums.episodes), responses, query)


def _most_common_first(rows: list[Episodes]) -> list[Episodes]:
    return sorted(rows, key=lambda row: (-row.recovery.n, row.key or ""))
