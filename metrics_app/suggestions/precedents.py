"""What a project's own reviews teach: which rules to trust, and where similar runs went wrong."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from typing import NamedTuple

from metrics_app.suggestions.departure import CallRow
from metrics_app.suggestions.ranking import RuleRecord
from metrics_app.verdicts.shapes import Lead

DOUBT = 2  # imagined reviews that disagree, so that one precedent is a hint and ten are a pattern


class Precedent(NamedTuple):
    """A reviewed run, by the review that counts for it."""

    task_type: str
    task_id: str | None
    tools: list[str]
    leads: list[Lead]
    cause: str | None
    origin: CallRow | None  # None where the review names no step


def rule_records(precedents: Sequence[Precedent]) -> dict[str, RuleRecord]:
    records: dict[str, RuleRecord] = defaultdict(RuleRecord)
    for precedent in precedents:
        origin = precedent.origin.number if precedent.origin else None
        hits = [lead for lead in precedent.leads if lead.step == origin]
        for lead in precedent.leads:
            record = records[lead.rule]
            record.leads += 1
            record.expected += lead.weight
            record.hits += lead.step == origin
        if hits and precedent.cause:  # the weaker leads on that step were right by chance
            records[max(hits, key=lambda lead: lead.weight).rule].causes[precedent.cause] += 1
    return dict(records)


def marked_before(
    calls: Sequence[CallRow], task_type: str, task_id: str | None, precedents: Sequence[Precedent]
) -> list[Lead]:
    """Calls like those that reviewers marked on other runs of the task type."""
    alike = [each for each in precedents if each.task_type == task_type]
    marked = defaultdict(list)
    for precedent in alike:
        if precedent.origin and precedent.origin.tool and precedent.cause:
            marked[precedent.origin.tool, precedent.origin.error].append(precedent)
    made = defaultdict(list)
    for call in calls:
        made[call.tool, call.error].append(call)
    leads = []
    for (tool, error), hits in marked.items():
        own = made.get((tool, error), [])
        if very_call := _same_call_of_task(own, task_id, hits):
            leads.append(very_call)
        elif error:
            leads += [_lead(call, hits, len(hits), f"this error of {tool}") for call in own[:1]]
        else:  # nothing says which of the tool's calls it is, so they share the weight
            chances = len(own) * sum(tool in each.tools for each in alike)
            leads += [_lead(call, hits, chances, f"a call of {tool}") for call in own]
    return leads


def _same_call_of_task(
    calls: list[CallRow], task_id: str | None, marked: list[Precedent]
) -> Lead | None:
    of_task = [each for each in marked if task_id and each.task_id == task_id]
    for call in calls:
        if hits := [
            each for each in of_task if each.origin and each.origin.call_key == call.call_key
        ]:
            return _lead(call, hits, len(hits), "this very call", "this task")
    return None


def _lead(
    call: CallRow, hits: list[Precedent], chances: int, what: str, scope: str = "this task type"
) -> Lead:
    cause = Counter(each.cause or "" for each in hits).most_common(1)[0][0]
    runs = "another run" if len(hits) == 1 else f"{len(hits)} other runs"
    reason = f"Reviewers marked {what} as the origin in {runs} of {scope}."
    return Lead(
        call.number, "precedent", cause, reason, len(hits) / (max(chances, len(hits)) + DOUBT)
    )
