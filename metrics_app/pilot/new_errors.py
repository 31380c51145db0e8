"""The errors that only the candidate's runs have."""

from dataclasses import dataclass
from typing import Any

from django.db.models import Case, When

from metrics_app.figures.adding import Counted
from metrics_app.figures.failures import FAILURES
from metrics_app.figures.rollups.rollup import Rollup
from metrics_app.figures.steps import with_step
from traces_app.filtering.selection import Selection
from traces_app.filtering.signatures import Signature, signature_of_run
from traces_app.filtering.step_filter import ANY_VALUE
from traces_app.vocabulary import FindingKind

_LISTED = 10

CRASHES = Rollup(
    "crashes",
    Counted,
    keys={"tool": str, "error": str},
    annotations={
        "signature": Case(
            When(finding_kinds__contains=[FindingKind.CRASH.value], then=signature_of_run())
        )
    },
    per_run=f"""
        SELECT signature[2] AS tool, signature[3] AS error
        WHERE signature[1] = '{FindingKind.CRASH.value}'
    """,
)


@dataclass(frozen=True)
class NewError:
    tool: str | None
    error: str | None  # with its ids and numbers taken out
    is_crash: bool
    runs: int
    query: str


def find_new_errors(old: Selection, new: Selection) -> tuple[list[NewError], int]:
    """Those in the most runs, and how many more there are."""
    counted = [
        (runs, is_crash, key)
        for is_crash, count in ((False, _failed_calls), (True, _crashes))
        for key, runs in _only_in(count(new), count(old))
    ]
    counted.sort(key=lambda row: (-row[0], str(row[2])))
    listed = [
        NewError(tool or None, error or None, is_crash, runs, _query(new, is_crash, tool, error))
        for runs, is_crash, (tool, error) in counted[:_LISTED]
    ]
    return listed, len(counted) - len(listed)


def _only_in(new: dict[Any, int], old: dict[Any, int]) -> list[tuple[Any, int]]:
    return [(key, runs) for key, runs in new.items() if key not in old]


def _failed_calls(side: Selection) -> dict[Any, int]:
    failed = FAILURES.add_up(side, "tool", "error").by(lambda *key: key)
    return {key: sums.runs_with_error for key, sums in failed.items()}


def _crashes(side: Selection) -> dict[Any, int]:
    return {key: runs for key, (runs,) in CRASHES.add_up(side, "tool", "error").rows.items()}


def _query(side: Selection, is_crash: bool, tool: Any, error: Any) -> str:
    if is_crash:
        return side.narrow(signature=Signature(FindingKind.CRASH, tool, error).as_text()).query
    return with_step(side, tool=tool, error=error, failure=ANY_VALUE).query
