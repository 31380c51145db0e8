"""The scores of runs, against their outcomes. Rollups hold every value, so nothing is rounded."""

import struct
from collections import defaultdict

from django.db.models import Count, Q

from metrics_app.figures.adding import Counted
from metrics_app.figures.rollups.rollup import Rollup
from metrics_app.statistics.prediction import Scored
from traces_app.filtering.selection import Selection
from traces_app.models import Project
from traces_app.vocabulary import Outcome

_SCORE_NAMES = 20
_JUDGED = "outcome <> 'unknown'"

# A bin is a whole number, so it holds the bits of the value. Without an outcome, none is needed.
SCORES = Rollup(
    "scores",
    Counted,
    keys={"score": str, "outcome": str},
    per_run=f"""
        SELECT key AS score, CASE WHEN {_JUDGED}
            THEN ('x' || encode(float8send(value::float8), 'hex'))::bit(64)::bigint ELSE 0
        END AS bits
        FROM jsonb_each_text(scores) WHERE value NOTNULL
    """,
    bin="bits",
)


def has_score(project: Project, name: str) -> bool:
    return bool(SCORES.add_up(Selection(project), "score", where=_is_named(name)).rows)


def score_names(selection: Selection) -> list[str]:
    """Most common first. Grades and complaints are left out, since they are not predictions."""
    settings = selection.project.settings
    table = SCORES.add_up(selection, "score", where=_JUDGED)
    runs = {name: count for (name,), (count,) in table.rows.items()}
    names = sorted(runs, key=lambda name: (-runs[name], name))[:_SCORE_NAMES]
    return [
        name for name in names if name not in {settings.grade_score, *settings.complaint_scores}
    ]


def values_of_score(selection: Selection, name: str) -> list[Scored]:
    """Sorted by value."""
    table = SCORES.add_up(selection, "bits", "outcome", where=f"{_JUDGED} AND {_is_named(name)}")
    counts: dict[float, list[int]] = defaultdict(lambda: [0, 0])
    for (bits, outcome), (runs,) in table.rows.items():
        (value,) = struct.unpack("d", struct.pack("q", bits))
        counts[value][outcome == "success"] += runs
    return [Scored(value, *both) for value, both in sorted(counts.items())]


def values_of_risk(selection: Selection) -> list[Scored]:
    """Sorted by value. The risk is in no rollup."""
    counts = (
        selection.runs.exclude(outcome=Outcome.UNKNOWN)
        .values_list("risk")
        .annotate(
            failures=Count("pk", filter=Q(outcome=Outcome.FAILURE)),
            successes=Count("pk", filter=Q(outcome=Outcome.SUCCESS)),
        )
    )
    return [Scored(*row) for row in counts.order_by("risk")]


def _is_named(name: str) -> str:
    """As bytes, so that no name can end the SQL's string or be read as a parameter."""
    return f"score = convert_from(decode('{name.encode().hex()}', 'hex'), 'UTF8')"
