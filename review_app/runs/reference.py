"""A run's expected actions beside the ones that it took."""

from collections import Counter
from dataclasses import dataclass, field
from typing import Any, Literal

from django.utils.safestring import SafeString

from metrics_app.verdicts.roles import role_by_name
from review_app.runs.differences import marked
from traces_app.models import Run
from traces_app.text import shorten
from traces_app.vocabulary import Choice, ToolRole

_MOST_ROWS = 100
_VALUE_LENGTH = 600


@dataclass(frozen=True)
class Difference:
    path: str
    expected: SafeString | None  # None where the argument is absent
    actual: SafeString | None


@dataclass(frozen=True)
class Action:
    state: Literal["matched", "differs", "extra", "missed"]
    name: str
    step: int | None
    arguments: str | None
    differences: list[Difference] = field(default_factory=list)


@dataclass(frozen=True)
class Reference:
    actions: list[Action]  # those that matter most come first
    counts: dict[str, int]  # by state

    @property
    def is_met(self) -> bool:
        return self.counts.keys() <= {"matched"}


def reference_of(run: Run) -> Reference | None:
    if run.detail.reference is None:
        return None
    actions = [_action(match) for match in run.detail.reference]
    paired = {action.step for action in actions}
    wrong = run.steps.filter(choice=Choice.WRONG).values_list("tool", "number", "arguments")
    actions += [Action("extra", *call) for call in wrong if call[1] not in paired]
    actions.sort(key=_importance)
    return Reference(actions[:_MOST_ROWS], dict(Counter(action.state for action in actions)))


def _importance(action: Action) -> tuple[bool, bool, float]:
    only_reads = role_by_name(action.name or "") == ToolRole.READ
    return action.state == "matched", only_reads, action.step or float("inf")


def _action(match: dict[str, Any]) -> Action:
    name, step = match["name"], match["step"]
    arguments = match["arguments"] and shorten(match["arguments"], _VALUE_LENGTH)
    if differences := [_difference(**each) for each in match["differences"]]:
        return Action("differs", name, step, arguments, differences)
    return Action("matched" if step else "missed", name, step, arguments)


def _difference(path: str, expected: str | None, actual: str | None) -> Difference:
    expected, actual = (text and shorten(text, _VALUE_LENGTH) for text in (expected, actual))
    return Difference(
        path,
        None if expected is None else marked(expected, actual),
        None if actual is None else marked(actual, expected),
    )
