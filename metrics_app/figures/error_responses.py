"""Which responses to one tool's error have recovered from it, for an agent to look up as it runs.

The recovery rate counts whole episodes, so it credits a failed retry with whatever worked later.
As advice, that would mislead. Here each failed call counts, and only what came directly of it.
"""

from collections import Counter, defaultdict
from collections.abc import Collection
from dataclasses import dataclass
from datetime import datetime
from functools import reduce
from operator import or_
from typing import Any, NamedTuple

from django.contrib.postgres.expressions import ArraySubquery
from django.db.models import Exists, OuterRef, Q, Subquery, Value
from django.db.models.functions import Coalesce, JSONObject

from metrics_app.figures.steps import HAS_FAILED, WORKED, Steps, steps_of
from metrics_app.statistics.rates import Clusters, Rate, clustered_proportion, proportion
from metrics_app.verdicts.roles import by_name
from metrics_app.verdicts.similar_errors import errors_like
from traces_app.filtering.selection import Selection
from traces_app.models import Finding, Step
from traces_app.redaction import redacted
from traces_app.vocabulary import FindingKind, Outcome, Response, StepKind, StepStatus, ToolRole

CALLS_COUNTED = 500  # the latest, so that the answer is quick in a project of any size
CALLS_SEARCHED = 5_000  # for errors that are similar to the given one
RESPONSES_LISTED = 8
_STEPS_LOOKED_AHEAD = 4  # past thoughts and waits, for the agent's next decision

_DESCRIPTIONS = {
    Response.RETRY: "Repeat the same call",
    Response.RECONSIDER: "Call another tool",
    Response.ESCALATE: "Tell the user, or hand over",
    Response.IGNORE: "Carry on as if it had worked",
}


@dataclass(frozen=True, slots=True)
class ExampleStep:
    number: int
    kind: str
    status: str
    tool: str | None
    arguments: str | None
    result: str | None
    text: str | None


@dataclass(frozen=True, slots=True)
class ResponseExample:
    trace_id: str
    steps: list[ExampleStep]  # the failed call, the response, and the tool's next call


@dataclass(frozen=True, slots=True)
class ErrorResponse:
    response: Response
    next_tool: str | None  # for `reconsider`; the tool that failed, if only the arguments changed
    description: str
    recovery: Rate  # of the failed calls that got this response
    run_success: Rate  # of their runs that have an outcome
    example: ResponseExample


@dataclass(frozen=True, slots=True)
class ErrorResponses:
    errors: list[str]  # the stored errors that were counted, most common first
    failed_calls: int
    results: list[ErrorResponse]  # by the low end of the interval, so that one lucky try is not top
    never_recovered: list[ErrorResponse]


class _Attempt(NamedTuple):
    """One failed call, and what the agent did next."""

    trace_id: str
    run_pk: int
    outcome: str
    occurred_at: datetime
    steps: list[int]
    recovered: bool


def responses_to(selection: Selection, tool: str, error: str = "") -> ErrorResponses:
    """`error` is the text as the agent saw it. Without it, all of the tool's errors count."""
    # A shell's calls are stored under the program that failed, as in `bash:python`.
    of_tool = Q(tool=tool) | Q(tool__startswith=f"{tool}:")
    failed = steps_of(selection).filter(HAS_FAILED, of_tool)
    if error:
        latest = failed.order_by("-run_id").values_list("error", flat=True)[:CALLS_SEARCHED]
        known = Counter(filter(None, latest))
        failed = failed.filter(error__in=errors_like(redacted(selection.project, error), known))
    return responses_after(failed)


def responses_after(failed: Steps) -> ErrorResponses:
    calls = list(_with_what_followed(failed).order_by("-run_id", "number")[:CALLS_COUNTED])
    attempts: dict[tuple[Response, str | None, str], list[_Attempt]] = defaultdict(list)
    for call in calls:
        if decision := next(filter(_is_decision, call["following"]), None):
            attempts[_response(call, decision)].append(_attempt(call, decision))

    rates = {key: _recovery(each) for key, each in attempts.items()}
    best_first = sorted(rates, key=lambda key: (-(rates[key].low or 0), -rates[key].n, str(key)))
    recovered = [key for key in best_first if rates[key].hits][:RESPONSES_LISTED]
    never = [key for key in best_first if not rates[key].hits][:RESPONSES_LISTED]
    examples = {key: max(attempts[key], key=_worth_as_example) for key in recovered + never}
    steps = _steps_of(examples.values())
    rows = {
        key: ErrorResponse(
            *key,
            recovery=rates[key],
            run_success=_run_success(attempts[key]),
            example=ResponseExample(
                example.trace_id,
                [steps[at] for n in example.steps if (at := (example.run_pk, n)) in steps],
            ),
        )
        for key, example in examples.items()
    }
    errors = Counter(call["error"] for call in calls if call["error"])
    return ErrorResponses(
        errors=[error for error, _ in errors.most_common(RESPONSES_LISTED)],
        failed_calls=len(calls),
        results=[rows[key] for key in recovered],
        never_recovered=[rows[key] for key in never],
    )


def _with_what_followed(failed: Steps) -> Steps:
    names_the_step = Q(step=OuterRef("number")) | Q(steps__contains=[OuterRef("number")])
    refusal = Finding.objects.filter(
        names_the_step, run=OuterRef("run"), kind=FindingKind.TOOL_ERROR, tool=None
    )
    # Calls of the same model turn were decided before the failure was known.
    later = (
        Step.objects.filter(run=OuterRef("run"), number__gt=OuterRef("number"))
        .exclude(kind=StepKind.USER)
        .exclude(Exists(refusal), kind=StepKind.MESSAGE)  # a refused reply reached nobody
        .alias(own_turn=Coalesce("turn", Value(-1)))
        .exclude(own_turn=Coalesce(OuterRef("turn"), Value(-2)))
        .order_by("number")
    )
    columns = ("number", "kind", "status", "tool", "role", "call_key")
    outlines = later.values(outline=JSONObject(**{name: name for name in columns}))
    next_calls = outlines.filter(tool=OuterRef("tool")).exclude(status=StepStatus.UNKNOWN)
    return failed.values(
        *("run", "number", "tool", "error", "call_key", "response", "recovered"),
        *("run__trace_id", "run__outcome", "run__occurred_at", "run__claimed_over_failure"),
        following=ArraySubquery(outlines[:_STEPS_LOOKED_AHEAD]),
        next_call=Subquery(next_calls[:1]),
    )


def _is_decision(step: dict[str, Any]) -> bool:
    tool = by_name(step["tool"] or "")
    return step["kind"] != StepKind.TOOL or not (tool.thinks or tool.waits)


def _response(call: dict[str, Any], decision: dict[str, Any]) -> tuple[Response, str | None, str]:
    """The analysis stores the response to an episode's first failure. Others follow from rows."""
    if call["response"]:
        response = Response(call["response"])
    elif decision["kind"] == StepKind.TOOL and decision["role"] != ToolRole.ESCALATE:
        is_same = decision["call_key"] == call["call_key"]
        response = Response.RETRY if is_same else Response.RECONSIDER
    elif decision["kind"] == StepKind.FINAL and call["run__claimed_over_failure"]:
        response = Response.IGNORE
    else:
        response = Response.ESCALATE
    next_tool = decision["tool"] if response is Response.RECONSIDER else None
    if next_tool == call["tool"]:
        return response, next_tool, "Call it again with other arguments"
    return response, next_tool, _DESCRIPTIONS[response]


def _attempt(call: dict[str, Any], decision: dict[str, Any]) -> _Attempt:
    """It recovered if the tool's next call worked or, with no such call, the run succeeded."""
    next_call = call["next_call"]
    if next_call:
        recovered = next_call["status"] in WORKED
    else:  # a shell's program may also have worked as a part of another command
        recovered = bool(call["recovered"]) or call["run__outcome"] == Outcome.SUCCESS
    steps = sorted({step["number"] for step in (call, decision, next_call) if step})
    run = call["run__trace_id"], call["run"], call["run__outcome"], call["run__occurred_at"]
    return _Attempt(*run, steps, recovered)


def _recovery(attempts: list[_Attempt]) -> Rate:
    """Twenty retries in one run say less than one retry in each of twenty runs."""
    tries = Counter(attempt.run_pk for attempt in attempts)
    hits = Counter(attempt.run_pk for attempt in attempts if attempt.recovered)
    per_run = [(1, hits[pk], n, hits[pk] ** 2, hits[pk] * n, n**2) for pk, n in tries.items()]
    return clustered_proportion(Clusters(*map(sum, zip(*per_run, strict=True))))


def _run_success(attempts: list[_Attempt]) -> Rate:
    outcomes = Counter({attempt.run_pk: attempt.outcome for attempt in attempts}.values())
    successes = outcomes[Outcome.SUCCESS]
    return proportion(successes, successes + outcomes[Outcome.FAILURE])


def _worth_as_example(attempt: _Attempt) -> tuple[Any, ...]:
    length = attempt.steps[-1] - attempt.steps[0]
    return attempt.recovered, attempt.outcome != Outcome.FAILURE, -length, attempt.occurred_at


def _steps_of(examples: Collection[_Attempt]) -> dict[tuple[int, int], ExampleStep]:
    if not examples:
        return {}
    wanted = reduce(or_, (Q(run=each.run_pk, number__in=each.steps) for each in examples))
    rows = Step.objects.filter(wanted).values_list("run", *ExampleStep.__slots__)
    return {(run_pk, row[0]): ExampleStep(*row) for run_pk, *row in rows}
