"""Missed actions, tools that the agent confuses, and action selection by number of tools."""

# ruff: noqa: RUF009 (these calls make dataclass fields)

from dataclasses import dataclass
from typing import Any

from metrics_app.figures.adding import Counted, Sums, SumTable, clustered, counted
from metrics_app.figures.groups import ActionBasis
from metrics_app.figures.linked import Tallied
from metrics_app.figures.rollups.rollup import Rollup
from metrics_app.figures.steps import STEPS_OF_RUN, with_step
from metrics_app.statistics.rates import Clusters, Rate, clustered_proportion
from traces_app.filtering.across_runs import Range
from traces_app.filtering.fields import write_range
from traces_app.filtering.selection import Selection

MAX_LISTED = 20
_BANDS: list[Range] = [(0, 4), (5, 9), (10, 19), (20, 49), (50, None)]


@dataclass(frozen=True, slots=True)
class Confusion:
    called: str | None
    expected: str
    count: int
    query: str


@dataclass(frozen=True, slots=True)
class Offer:
    tools_offered: str
    action_selection: Rate
    query: str


@dataclass(frozen=True, slots=True)
class Actions:
    missed: list[Tallied]
    confusions: list[Confusion]
    basis: ActionBasis  # of the figures by tools offered
    by_tools_offered: list[Offer]


@dataclass(frozen=True, slots=True)
class _ChoiceSums(Sums):
    CONDITION_COLUMNS = ("has_reference",)

    with_reference: int = counted("has_reference")
    reference: Clusters = clustered("choices_right", "choices_judged", "has_reference")
    rules: Clusters = clustered("choices_right", "choices_judged", "NOT has_reference")


OFFERS = Rollup(
    "offers", _ChoiceSums, keys={"tools_offered": int}, per_run="SELECT WHERE tools_offered >= 0"
)
MISSED = Rollup(
    "missed",
    Counted,
    keys={"tool": str},
    per_run="""
        SELECT jsonb_path_query(reference, '$[*] ? (@.step == null).name') #>> '{}' AS tool
        FROM traces_app_rundetail WHERE run_id = run.first_trace_id AND run.missed_actions > 0
    """,
)
CONFUSIONS = Rollup(
    "confusions",
    Counted,
    keys={"tool": str, "taken_for": str},
    per_run=f"SELECT tool, taken_for {STEPS_OF_RUN} AND choice = 'wrong' AND taken_for NOTNULL",
)


def actions(selection: Selection) -> Actions:
    table = OFFERS.add_up(selection, "tools_offered")
    basis: ActionBasis = "reference" if table.total().with_reference else "rules"
    metric = "action_selection" if basis == "reference" else "action_upper_bound"
    bands = table.by(lambda offered: max(band for band in _BANDS if band[0] <= offered))
    offers = [
        Offer(
            write_range(*band),
            clustered_proportion(getattr(bands[band], basis)),
            selection.narrow(tools_offered=write_range(*band), counted_in=metric).query,
        )
        for band in _BANDS
        if band in bands
    ]
    return Actions(_missed(selection), _confusions(selection), basis, offers)


def _missed(selection: Selection) -> list[Tallied]:
    return [
        Tallied(tool, count, selection.narrow(missed=tool).query)
        for count, tool in _most_common(MISSED.add_up(selection, "tool"))
    ]


def _confusions(selection: Selection) -> list[Confusion]:
    return [
        Confusion(tool, expected, n, with_step(selection, tool=tool, taken_for=expected).query)
        for n, tool, expected in _most_common(CONFUSIONS.add_up(selection, "tool", "taken_for"))
    ]


def _most_common(table: SumTable[Counted]) -> list[tuple[Any, ...]]:
    """Each has its count, and then its key."""
    counted = [(count, *key) for key, (count,) in table.rows.items()]
    return sorted(counted, key=lambda row: (-row[0], *map(str, row[1:])))[:MAX_LISTED]
