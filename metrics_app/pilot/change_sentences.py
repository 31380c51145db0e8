"""What changed between two sides, in words."""

from collections.abc import Iterator, Sequence

from django.utils import timezone
from django.utils.text import get_text_list

from metrics_app.pilot.changes import Change
from metrics_app.pilot.measures import MEASURES
from metrics_app.pilot.sides import Sides
from traces_app.text import counted

_NAMED_CHANGES = 3
_FEW_TASKS = 20
_MIX_TOLERANCE = 0.25  # a mix that moves the difference by more than this share is mentioned
_OUTCOME_NOTES = {
    None: "Success is not compared, because outcomes are missing. Send them, or grade a random "
    "sample from both sides. Runs that reviewers picked do not count.",
    "sample": "Success, step efficiency and stop correctness come from the runs that were drawn "
    "at random and graded.",
    "stated": "Success, step efficiency and stop correctness cover only the runs that were sent "
    "an outcome, which may not be typical.",
}


def headline(sides: Sides, changes: Sequence[Change]) -> str:
    """Names the worse changes first."""
    old, new = (census.total for census in sides.censuses)
    when = sides.split and timezone.localtime(sides.split).strftime("%Y-%m-%d %H:%M %Z")
    if not (old.runs and new.runs):
        empty = sides.candidate if old.runs else sides.baseline
        missing = f"started {empty} {when}" if when else f"of {empty} matches"
        return f"Nothing to compare: no run {missing}."
    if all(each.result == "untested" for each in changes):
        return "Nothing to compare: the two sides have no task type in common."
    where = f"After {when}" if when else f"With {sides.candidate} instead of {sides.baseline}"
    clear = sorted((each for each in changes if each.is_clear), key=lambda c: c.result != "worse")
    if not clear:
        return f"{where}, no metric changed by more than chance would explain."
    named = [_clause(each) for each in clear[:_NAMED_CHANGES]]
    if more := len(clear) - len(named):
        named.append(f"{counted(more, 'more metric')} changed")
    return f"{where}, {get_text_list([*named], 'and')}."


def notes(changes: Sequence[Change]) -> Iterator[str]:
    tasks = max((each.tasks for each in changes), default=0)
    if not tasks:
        return
    if tasks < _FEW_TASKS:
        yield (
            f"One side has only {counted(tasks, 'task')} to compare, so even a large change can "
            "go unnoticed. Trials of one task count once."
        )
    basis = next((each.basis for each in changes if each.metric == "success"), None)
    if basis in _OUTCOME_NOTES:
        yield _OUTCOME_NOTES[basis]


def _clause(change: Change) -> str:
    measure, old, new = MEASURES[change.metric], change.baseline, change.candidate
    plain, adjusted = (old.value or 0, new.value or 0), (old.adjusted or 0, new.adjusted or 0)
    gap = adjusted[1] - adjusted[0]
    mix_matters = abs(plain[1] - plain[0] - gap) > _MIX_TOLERANCE * abs(gap)
    before, after = measure.show_both(*(adjusted if mix_matters else plain))
    bound = "the upper bound on " if change.basis == "rules" else ""
    return (
        f"{bound}{measure.name.lower()} {'rose' if gap > 0 else 'fell'} from {before} to {after}"
        f"{' for the same mix of tasks' if mix_matters else ''}"
    )
