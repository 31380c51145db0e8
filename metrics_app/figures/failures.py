"""Failed steps, by tool, kind of failure and error."""

from dataclasses import dataclass

from metrics_app.figures.adding import Sums, summed
from metrics_app.figures.rollups.rollup import Rollup
from metrics_app.figures.steps import STEPS_OF_RUN

# A review can overrule all of a run's failed calls.
_STILL_COUNTS = "(is_first_of_tool AND calls_worked < calls_judged)::int"


@dataclass(frozen=True, slots=True)
class FailureSums(Sums):
    CONDITION_COLUMNS = ("outcome",)

    steps: int = summed("steps")
    calls: int = summed("calls")  # the others are handoffs
    runs_with_error: int = summed("is_first_of_error::int")  # for a group by tool and error
    # These are for a group by tool.
    runs: int = summed("is_first_of_tool::int")
    successes: int = summed(_STILL_COUNTS, "outcome = 'success'")
    failures: int = summed(_STILL_COUNTS, "outcome = 'failure'")


FAILURES = Rollup(
    "failures",
    FailureSums,
    keys={"tool": str, "failure": str, "error": str},
    per_run=f"""
        SELECT tool, failure, error, count(*) AS steps,
            count(*) FILTER (WHERE kind = 'tool') AS calls,
            row_number() OVER (PARTITION BY tool) = 1 AS is_first_of_tool,
            row_number() OVER (PARTITION BY tool, error) = 1 AS is_first_of_error
        {STEPS_OF_RUN} AND failure NOTNULL GROUP BY tool, error, failure
    """,
)
