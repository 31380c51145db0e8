"""For an issue about a tool's error, the responses that recovered from that error."""

from collections import Counter
from dataclasses import dataclass

from issues_app.issues.from_findings import BAD_CALL
from metrics_app.figures.error_responses import ErrorResponses, responses_to
from traces_app.filtering.selection import Selection
from traces_app.models import Issue, Step, Symptom
from traces_app.vocabulary import FindingKind

_RUNS_READ = 50


@dataclass(frozen=True)
class Recoveries:
    tool: str
    error: str
    responses: ErrorResponses


def recoveries_of(issue: Issue) -> Recoveries | None:
    """For its most common error, among all runs: those that recovered are seldom in the issue."""
    latest = issue.issue_runs.order_by("-occurred_at").values("run")[:_RUNS_READ]
    symptoms = Symptom.objects.filter(
        run__in=latest, key__issue=issue, key__kind__in=(FindingKind.TOOL_ERROR, BAD_CALL)
    )
    tools = {
        (run, at): tool for run, at, tool in symptoms.values_list("run", "step", "key__subject")
    }
    steps = Step.objects.filter(pk__in=[place for place in tools if place[1]])
    errors = Counter(
        (tools[run, at], error or "")
        for run, at, error in steps.values_list("run", "number", "error")
    )
    if not errors:
        return None
    [((tool, error), _)] = errors.most_common(1)
    return Recoveries(tool, error, responses_to(Selection(issue.project), tool, error))
