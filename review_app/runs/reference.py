"""A run's expected actions beside the ones that it took."""

import json
from collections import Counter
from dataclasses import dataclass, field
from typing import Any, Literal

from django.utils.safestring import SafeString

from metrics_app.verdicts.roles import role_by_name
from review_app.runs.differences import marked
from traces_app.models import Run
from traces_app.text import json_text, shorten, storable
from traces_app.vocabulary import Choice, ToolRole

_MOST_ROWS = 100
_VALUE_LENGTH = 2000
_TERM_LENGTH = 40


@dataclass(frozen=True)
class Value:
    html: SafeString
    term: str | None  # what to search the run for, to see where the value came from


@dataclass(frozen=True)
class Difference:
    path: str
    expected: Value | None  # None where the argument is absent
    actual: Value | None


@dataclass(frozen=True)
class Action:
    state: Literal["matched", "differs", "extra", "missed"]
    name: str
    step: int | None
    arguments: str | None
    differences: list[Difference] = field(default_factory=list)


@dataclass(frozen=True)
class Reference:
    actions: list[Action]  # those that went wrong, the weightiest first
    matched: list[Action]
    counts: dict[str, int]  # by state

    @property
    def is_met(self) -> bool:
        return not self.actions


def reference_of(run: Run) -> Reference | None:
    if run.detail.reference is None:
        return None
    actions = [_action(match) for match in run.detail.reference]
    paired = {action.step for action in actions}
    # A look-up can be a wrong choice only as a loop's repeat, which its own finding tells.
    changes = run.steps.filter(choice=Choice.WRONG).exclude(role=ToolRole.READ)
    wrong = changes.values_list("tool", "number", "arguments")
    actions += [
        Action("extra", tool or "", at, args) for tool, at, args in wrong if at not in paired
    ]
    return Reference(
        sorted((each for each in actions if each.state != "matched"), key=_weight)[:_MOST_ROWS],
        [each for each in actions if each.state == "matched"][:_MOST_ROWS],
        dict(Counter(each.state for each in actions)),
    )


def _weight(action: Action) -> tuple[bool, float]:
    only_reads = role_by_name(action.name) == ToolRole.READ
    return only_reads, action.step or float("inf")


def _action(match: dict[str, Any]) -> Action:
    name, step = match["name"], match["step"]
    arguments = match["arguments"] and shorten(_as_in_a_call(match["arguments"]), _VALUE_LENGTH)
    if differences := [_difference(**each) for each in match["differences"]]:
        return Action("differs", name, step, arguments, differences)
    return Action("matched" if step else "missed", name, step, arguments)


def _as_in_a_call(arguments: str) -> str:
    """Expected arguments are kept as JSON, and the transcript writes `id=7, reason="late"`."""
    try:
        named = json.loads(arguments).items()
    except (ValueError, RecursionError, AttributeError):
        return arguments
    return storable(", ".join(f"{name}={json_text(value)}" for name, value in named))


def _difference(path: str, expected: str | None, actual: str | None) -> Difference:
    expected, actual = (text and shorten(text, _VALUE_LENGTH) for text in (expected, actual))
    return Difference(path, _value(expected, actual), _value(actual, expected))


def _value(text: str | None, other: str | None) -> Value | None:
    if text is None:
        return None
    is_plain = len(text) <= _TERM_LENGTH and not text.startswith(("{", "["))
    return Value(marked(text, other), text.strip('"') if is_plain else None)
