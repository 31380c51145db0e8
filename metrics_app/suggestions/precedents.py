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
        for lead in precedent.leads:
            record = records[lead.rule]
            record.leads += 1
            record.expected += lead.weight
            if precedent.origin and precedent.origin.number == lead.step:
                record.hits += 1
                record.causes.update([precedent.cause] if precedent.cause else [])
    return dict(records)


def marked_before(
    calls: Sequence[CallRow], task_type: str, task_id: str | None, precedents: Sequence[Precedent]
) -> list[Lead]:
    """Steps like those that reviewers marked on other runs of the task type, one for each tool."""
    alike = [each for each in precedents if each.task_type == task_type]
    marked: dict[str | None, list[tuple[Precedent, CallRow]]] = defaultdict(list)
    for precedent in alike:
        if precedent.origin and precedent.origin.tool and precedent.cause:
            marked[precedent.origin.tool].append((precedent, precedent.origin))
    leads: dict[str | None, Lead] = {}
    for call in calls:
        same_way = [pair for pair in marked.get(call.tool, ()) if pair[1].error == call.error]
        if not same_way:
            continue
        same_call = [
            each
            for each, origin in same_way
            if task_id and each.task_id == task_id and origin.call_key == call.call_key
        ]
        if same_call:
            lead = _lead(call, same_call, len(same_call), "this very call", "of this task")
        elif call.tool in leads:
            continue
        else:
            chances = sum(call.tool in each.tools for each in alike)
            what = f"this error of {call.tool}" if call.error else f"a call of {call.tool}"
            hits = [each for each, _ in same_way]
            lead = _lead(
                call, hits, len(hits) if call.error else chances, what, "of this task type"
            )
        if call.tool not in leads or lead.weight > leads[call.tool].weight:
            leads[call.tool] = lead
    return list(leads.values())


def _lead(call: CallRow, hits: list[Precedent], chances: int, what: str, scope: str) -> Lead:
    cause = Counter(each.cause or "" for each in hits).most_common(1)[0][0]
    runs = "another run" if len(hits) == 1 else f"{len(hits)} other runs"
    reason = f"Reviewers marked {what} as the origin in {runs} {scope}."
    return Lead(
        call.number, "precedent", cause, reason, len(hits) / (max(chances, len(hits)) + DOUBT)
    )
