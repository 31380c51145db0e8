"""A run's expected actions beside the ones that it took."""

from dataclasses import dataclass, field
from typing import Any

from django.utils.safestring import SafeString

from review_app.runs.differences import marked
from traces_app.models import Run, Step
from traces_app.text import shorten
from traces_app.vocabulary import Choice

MOST_ROWS = 100
_VALUE_LENGTH = 600


@dataclass(frozen=True)
class Difference:
    path: str
    expected: SafeString | None  # None where the argument is absent
    actual: SafeString | None


@dataclass(frozen=True)
class Action:
    name: str
    step: int | None  # None: missed
    arguments: str | None
    differences: list[Difference] = field(default_factory=list)


@dataclass(frozen=True)
class Reference:
    matched: list[Action]
    differing: list[Action]
    missed: list[Action]
    extra: list[Step]

    @property
    def is_met(self) -> bool:
        return not (self.differing or self.missed or self.extra)


def reference_of(run: Run) -> Reference | None:
    if run.detail.reference is None:
        return None
    actions = [_action(match) for match in run.detail.reference]
    taken = [action for action in actions if action.step]
    wrong = run.steps.filter(choice=Choice.WRONG).exclude(number__in=[each.step for each in taken])
    return Reference(
        matched=[action for action in taken if not action.differences],
        differing=[action for action in taken if action.differences],
        missed=[action for action in actions if not action.step],
        extra=list(wrong[:MOST_ROWS]),
    )


def _action(match: dict[str, Any]) -> Action:
    arguments = match["arguments"] and shorten(match["arguments"], _VALUE_LENGTH)
    differences = [_difference(**each) for each in match["differences"]]
    return Action(match["name"], match["step"], arguments, differences)


def _difference(path: str, expected: str | None, actual: str | None) -> Difference:
    expected, actual = (text and shorten(text, _VALUE_LENGTH) for text in (expected, actual))
    return Difference(
        path,
        None if expected is None else marked(expected, actual),
        None if actual is None else marked(actual, expected),
    )
