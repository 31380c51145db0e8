"""Leads in runs where one agent sends others off and builds on what they report."""

from collections.abc import Iterator
from itertools import islice, pairwise

from ingest.transcript import Step
from metrics_app.verdicts.case import SPEECH, Case
from metrics_app.verdicts.shapes import Lead
from metrics_app.verdicts.wording import vocabulary_of
from traces_app.vocabulary import StepKind

REPORTS_READ = 50
SAME_BRIEF = 0.5  # the share of their words that two briefs have in common
EARLY_WEIGHTS = (0.2, 0.2, 0.15)


def reports(case: Case) -> Iterator[tuple[Step, Step]]:
    """Each brief, with the first thing that the briefed agent then said."""
    waiting: dict[str | None, Step] = {}
    for step in case.steps:
        if step.kind is StepKind.HANDOFF:
            waiting[step.target_agent] = step
        elif step.kind in SPEECH and step.agent in waiting:
            yield waiting.pop(step.agent), step


def asked_again(case: Case) -> Iterator[Lead]:
    """A report that is followed by much the same brief did not bring what was asked for."""
    for (brief, report), (next_brief, _) in pairwise(islice(reports(case), REPORTS_READ)):
        one, other = vocabulary_of(brief.text or ""), vocabulary_of(next_brief.text or "")
        alike = one and len(one & other) >= SAME_BRIEF * len(one | other)
        if alike and brief.target_agent == next_brief.target_agent:
            reason = (
                f"After this, {report.agent} had to be asked much the same again "
                f"(steps {brief.number} and {next_brief.number})."
            )
            yield Lead(report.number, "asked_again", "flawed_plan", reason, 0.25)
            return


def first_reports(case: Case) -> Iterator[Lead]:
    """What comes back first is taken on trust, and all later work rests on it."""
    for (brief, report), weight in zip(reports(case), EARLY_WEIGHTS, strict=False):
        reason = (
            f"The rest of the run builds on this early report from {report.agent}: "
            f"check that it answers step {brief.number}."
        )
        yield Lead(report.number, "early_report", "premature_convergence", reason, weight)
