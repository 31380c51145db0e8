"""Gives calls the results that only a message holds."""

import re

from ingest.dialects.messages import Result
from ingest.steps.draft import Draft
from ingest.steps.pool import CallPool, Calls
from ingest.transcript import CallError, Step

# What frameworks tell the model in place of a result, when they will not run its call.
_REFUSAL = re.compile(
    r"unknown tool|no ?such ?tool|is not a valid tool|unavailable tool|invalid ?tool ?(input|arg)"
    r"|tool \S+ (was )?not found|tool \S+ does not exist",
    re.IGNORECASE,
)


def take_results(draft: Draft, results: list[Result], calls: Calls) -> None:
    """Matches results to the calls of the turn before them, or to an older call by its id."""
    if not results:
        return
    pool = CallPool(calls)
    by_id = [pool.by_id(result.id, result.name) if result.id else None for result in results]
    for result, step in zip(results, by_id, strict=True):
        step = step or _older_call(draft, result) or _by_name_or_order(pool, result)
        if step is not None and step.result is None:
            _fill(step, result)


def _older_call(draft: Draft, result: Result) -> Step | None:
    turn = draft.turn_of_call.get(result.id) if result.id else None
    return CallPool(turn.calls).by_id(result.id or "", result.name) if turn else None


def _by_name_or_order(pool: CallPool, result: Result) -> Step | None:
    return pool.by_name(result.name) if result.name else pool.by_order()


def _fill(step: Step, result: Result) -> None:
    step.result, step.paused = result.text, False
    step.images += result.images
    if not step.ran and _REFUSAL.search((result.text or "")[:120]):
        step.error = step.error or CallError(result.text or "", rejected=True)
    elif result.failed:
        step.error = step.error or CallError(result.text or "")
    step.ran = not (step.error and step.error.rejected)
