"""Where a run's actions part from what was expected of it."""

from collections import Counter
from collections.abc import Iterator

from ingest.transcript import Ending
from metrics_app.verdicts.case import Case
from metrics_app.verdicts.roles import role_by_name
from metrics_app.verdicts.selection import NO_SUCH_TOOL
from metrics_app.verdicts.shapes import ActionMatch, ArgumentDifference, Finding
from metrics_app.verdicts.wording import listed
from traces_app.text import shorten
from traces_app.vocabulary import FindingKind, Outcome, ToolRole

VALUE_SHOWN = 60


def wrong_actions(case: Case) -> Iterator[Finding]:
    """A loop's repeats and unknown tools are wrong choices too, but have their own findings."""
    for call, reason in case.wrong_actions:
        if reason != NO_SUCH_TOOL:
            yield Finding(FindingKind.WRONG_ACTION, call.number, reason)


def wrong_arguments(case: Case) -> Iterator[Finding]:
    for match in _telling(case):
        if match.step is None or not match.differences:
            continue
        if case.call_at[match.step].tool.role is not ToolRole.ESCALATE:  # those are free text
            first, *others = match.differences
            more = (
                f" It also differs in {listed([each.path for each in others])}." if others else ""
            )
            yield Finding(FindingKind.WRONG_ARGUMENTS, match.step, _described(first) + more)


def missed_actions(case: Case) -> Iterator[Finding]:
    """One finding for all of them, leaving out those that a wrong action already names."""
    missed = Counter(match.expected.name for match in _telling(case) if match.step is None)
    missed -= Counter(call.verdict.taken_for or "" for call, _ in case.wrong_actions)
    if missed and case.transcript.ending is not Ending.RUNNING:
        names = [
            name if count == 1 else f"{name} ({count} calls)" for name, count in missed.items()
        ]
        yield Finding(FindingKind.MISSED_ACTION, None, f"Expected, but not done: {listed(names)}.")


def _telling(case: Case) -> list[ActionMatch]:
    """The expected actions worth a finding: look-ups only where they are all that is asked."""
    reference = case.reference or []
    acts = [match for match in reference if _role(match, case) is not ToolRole.READ]
    return acts if acts or case.outcome is Outcome.SUCCESS else reference


def _role(match: ActionMatch, case: Case) -> ToolRole | None:
    if match.step is not None:
        return case.call_at[match.step].tool.role
    chosen = case.settings.tools.get(match.expected.name)
    return (chosen and chosen.role) or role_by_name(match.expected.name)


def _described(difference: ArgumentDifference) -> str:
    path = difference.path
    expected = shorten(difference.expected or "", VALUE_SHOWN)
    actual = shorten(difference.actual or "", VALUE_SHOWN)
    if difference.actual is None:
        return f"{path} is missing; {expected} was expected."
    if difference.expected is None:
        return f"{path} is {actual}, but was not expected at all."
    return f"{path} is {actual}, but {expected} was expected."
