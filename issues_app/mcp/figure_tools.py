"""The tools that give figures: metrics, comparisons, and what recovered from an error."""

from typing import Annotated

from msgspec import Meta

from issues_app.mcp.tool import (
    Caller,
    Filters,
    Json,
    Name,
    Offset,
    Tool,
    as_many_as_fit,
    page_of,
    pick,
)
from metrics_app.figures.error_responses import responses_to
from metrics_app.figures.groups import Group
from metrics_app.figures.metrics import By, measure
from metrics_app.gate import RATES
from metrics_app.pilot.comparing import pilot
from metrics_app.pilot.sides import Sides
from traces_app.filtering.selection import page_url
from traces_app.text import LONG_PREVIEW_LENGTH, storable

GROUPS_IN_A_PAGE = 50
_SHORT_LIST_BYTES = 4_000

Variant = Annotated[str, Meta(max_length=200, description="A variant, as runs state it.")]


class GetMetrics(Tool):
    """Success and the other rates of the agent, overall and by group. Each rate has its `value`,
    its count `n`, and a 95% interval from `low` to `high`. A rate with no data is left out.
    `success` counts only runs with an outcome; without outcomes, read `suspect_rate`. Group by
    variant to learn the names of the variants."""

    name = "get_metrics"

    filters: Filters = {}
    by: By = "task_type"
    offset: Offset = 0

    def answer(self, caller: Caller) -> Json:
        selection = caller.selection(self.filters)
        metrics = measure(selection, self.by)
        groups = page_of(
            [_rates(group) for group in metrics.groups[self.offset :][: GROUPS_IN_A_PAGE + 1]],
            self.offset,
            GROUPS_IN_A_PAGE,
        )
        return {
            "overall": _rates(metrics.overall),
            "groups": groups["results"],
            "next_offset": groups["next_offset"],
            "url": caller.address(selection.url("overview")),
        }


class Compare(Tool):
    """Tell whether a change helped. Give two variants as `baseline` and `candidate`, or a time as
    `split` to compare the runs before and after it. Says which metrics changed by more than chance
    would explain, and which errors are new."""

    name = "compare"

    baseline: Variant = ""
    candidate: Variant = ""
    split: Annotated[
        str, Meta(max_length=50, description="A date, a time, or an age such as 24h.")
    ] = ""
    filters: Filters = {}

    def answer(self, caller: Caller) -> Json:
        selection = caller.selection(self.filters)
        baseline, candidate, split = map(storable, (self.baseline, self.candidate, self.split))
        sides = Sides.of(selection, baseline, candidate, split)
        found = pilot(selection, baseline, candidate, split=split)
        errors = (pick(each, "tool", "error", "is_crash", "runs") for each in found.new_errors)
        return {
            **pick(found, "headline", "changed", "baseline_runs", "candidate_runs", "changes"),
            "notes": as_many_as_fit([*found.change_notes, *found.notes], _SHORT_LIST_BYTES),
            "new_errors": as_many_as_fit(errors, _SHORT_LIST_BYTES),
            "success": pick(found, "summary", "verdict", "pairs", "recovered", "disrupted"),
            "url": caller.address(page_url(caller.project, "compare", sides.query)),
        }


class FindRecoveries(Tool):
    """For a tool's error, what the agent did next in other runs and how often that recovered, best
    first, each with an example. Use it to decide how the agent should handle the error. The rates
    are observed, and do not prove that a response caused the recovery."""

    name = "find_recoveries"

    tool: Annotated[Name, Meta(description="The tool that failed.")]
    error: Annotated[
        str,
        Meta(
            max_length=LONG_PREVIEW_LENGTH,
            description="The error as the tool gave it. Without it, all of its errors count.",
        ),
    ] = ""
    filters: Filters = {}

    def answer(self, caller: Caller) -> Json:
        found = responses_to(caller.selection(self.filters), storable(self.tool), self.error)
        never = (
            pick(each, "description", "next_tool", "recovery") for each in found.never_recovered
        )
        return {
            **pick(found, "errors", "failed_calls"),
            "results": as_many_as_fit(found.results),
            "never_recovered": as_many_as_fit(never, _SHORT_LIST_BYTES),
        }


def _rates(group: Group) -> Json:
    rates = pick(group, *RATES, "success_estimate", "suspect_rate")
    return pick(group, "key", "runs", "unknown_outcomes") | {
        name: pick(rate, "value", "n", "low", "high")
        for name, rate in rates.items()
        if rate.value is not None
    }
