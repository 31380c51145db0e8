"""How long each tool's calls take. Rollups hold a histogram, whose bins widen geometrically."""

from collections import Counter, defaultdict
from typing import NamedTuple

from metrics_app.figures.adding import Counted
from metrics_app.figures.rollups.coverage import coverage_of
from metrics_app.figures.rollups.rollup import Rollup
from metrics_app.figures.steps import STEPS_OF_RUN
from metrics_app.statistics.histograms import percentile
from traces_app.database.raw_queries import fetch
from traces_app.filtering.selection import Selection

MAX_ERROR = 0.03  # of a percentile from rollups, as a share of the true one
_GROWTH = (1 + MAX_ERROR) / (1 - MAX_ERROR)
_SHORTEST_MS = 0.001  # the first bin holds all that took no longer, and stands for zero


class Latency(NamedTuple):
    median_ms: float | None = None
    p95_ms: float | None = None


LATENCY = Rollup(
    "latency",
    Counted,
    keys={"tool": str},
    per_run=f"""
        SELECT tool, duration_ms AS call_ms,
            ceil(ln(greatest(duration_ms / {_SHORTEST_MS}, 1)) / ln({_GROWTH}::float8))::int AS bin
        {STEPS_OF_RUN} AND kind = 'tool' AND duration_ms NOTNULL
        OFFSET 0  -- keeps it a look-up for each run
    """,
    bin="bin",
)
_EXACT = """
    SELECT tool, percentile_disc(ARRAY[0.5, 0.95]) WITHIN GROUP (ORDER BY call_ms)
    FROM ({}) AS calls GROUP BY tool
"""


def latencies(selection: Selection) -> dict[str | None, Latency]:
    """By tool. They are exact where no rollup is read."""
    if coverage_of(selection).stored is None:
        calls, values = LATENCY.rows_sql(selection.runs, {})
        return {tool: Latency(*both) for tool, both in fetch(_EXACT.format(calls), values)}
    histograms: dict[str | None, Counter[int]] = defaultdict(Counter)
    for (tool, place), (count,) in LATENCY.add_up(selection, "tool", "bin").rows.items():
        histograms[tool][place] = count
    return {
        tool: Latency(*(_middle_of(percentile(counts, share)) for share in (0.5, 0.95)))
        for tool, counts in histograms.items()
    }


def _middle_of(place: int) -> float:
    return _SHORTEST_MS * _GROWTH**place * (1 - MAX_ERROR) if place else 0.0
