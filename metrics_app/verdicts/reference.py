"""Matches a run's calls to its expected actions, one to one and in any order."""

import json
from collections import deque
from collections.abc import Container, Iterator
from itertools import islice, zip_longest
from typing import Any

from metrics_app.verdicts.canonical import encoded, plain
from metrics_app.verdicts.case import Call, Case
from metrics_app.verdicts.shapes import ActionMatch, ArgumentDifference
from traces_app.project_settings import ExpectedAction
from traces_app.text import preview
from traces_app.vocabulary import FindingKind

MAX_DIFFERENCES = 20
CANDIDATES_COMPARED = 20  # for the nearest miss; more would make a long run quadratic


def match_reference(case: Case) -> list[ActionMatch] | None:
    """Equal arguments go first, and calls that worked before calls that failed."""
    expected = case.transcript.labels.expected_actions
    if expected is None:
        return None
    matches = [ActionMatch(action, None) for action in expected]
    wanted: dict[str, list[ActionMatch]] = {}
    for match in matches:
        wanted.setdefault(match.expected.name, []).append(match)
    made: dict[str, list[Call]] = {}
    for call in sorted(case.calls, key=lambda call: not call.worked):
        if name := expected_name(call, wanted):
            made.setdefault(name, []).append(call)
    for name, calls in made.items():
        free = dict.fromkeys(calls)
        _match_equal(wanted[name], free)
        _match_nearest(wanted[name], free)
    for match in matches:
        if match.step is not None and _gives_arguments(match.expected):
            call = case.call_at[match.step]
            if call.step.arguments is not None:
                accepted = case.overruled(FindingKind.WRONG_ARGUMENTS, match.step)
                call.verdict.arguments_match = accepted or not match.differences
    return matches


def expected_name(call: Call, names: Container[str]) -> str | None:
    """The name under which a reference lists this call's tool, if it does."""
    for name in (call.tool.name, call.step.tool, call.step.target_agent):
        if name is not None and name in names:
            return name
    return None


def _gives_arguments(action: ExpectedAction) -> bool:
    return action.arguments is not None and action.compared != ()


def _counted(arguments: Any, action: ExpectedAction) -> Any:
    """The arguments that the action compares."""
    if not isinstance(arguments, dict) and len(action.arguments or ()) == 1:
        arguments = dict.fromkeys(action.arguments or (), arguments)  # it was sent without its name
    if isinstance(arguments, dict) and action.compared is not None:
        arguments = {key: arguments.get(key) for key in action.compared}
    return plain(arguments)


def _match_equal(matches: list[ActionMatch], free: dict[Call, None]) -> None:
    indexes: dict[Any, dict[bytes, deque[Call]]] = {}  # one for each way of comparing
    for match in matches:
        action = match.expected
        if not _gives_arguments(action):
            continue
        way = (
            action.compared,
            tuple(action.arguments or ()) if len(action.arguments or ()) == 1 else (),
        )
        if way not in indexes:
            indexes[way] = {}
            for call in free:
                key = encoded(_counted(call.step.arguments, action))
                indexes[way].setdefault(key, deque()).append(call)
        equal = indexes[way].get(encoded(_counted(action.arguments, action)), deque())
        while equal and match.step is None:
            if (call := equal.popleft()) in free:
                match.step = call.number
                del free[call]


def _match_nearest(matches: list[ActionMatch], free: dict[Call, None]) -> None:
    """The closest pairs go first, so that one miss does not take another's near match."""
    waiting, calls = deque(match for match in matches if match.step is None), deque(free)
    while waiting and calls:
        some = [waiting.popleft() for _ in range(min(len(waiting), CANDIDATES_COMPARED))]
        offered = [calls.popleft() for _ in range(min(len(calls), CANDIDATES_COMPARED))]
        pairs = [
            (match, call, _differences(match.expected, call)) for match in some for call in offered
        ]
        taken: set[Call] = set()
        for match, call, differences in sorted(pairs, key=lambda p: (not p[1].worked, len(p[2]))):
            if match.step is None and call not in taken:
                match.step, match.differences = call.number, differences
                taken.add(call)
        waiting.extendleft(match for match in reversed(some) if match.step is None)
        calls.extendleft(call for call in reversed(offered) if call not in taken)


def _differences(action: ExpectedAction, call: Call) -> tuple[ArgumentDifference, ...]:
    if not _gives_arguments(action) or call.step.arguments is None:
        return ()
    found = _compare(_counted(action.arguments, action), _counted(call.step.arguments, action), "")
    return tuple(islice(found, MAX_DIFFERENCES))


def _compare(expected: Any, actual: Any, path: str) -> Iterator[ArgumentDifference]:
    if isinstance(expected, dict) and isinstance(actual, dict):
        for key in {**expected, **actual}:
            yield from _compare(
                expected.get(key), actual.get(key), f"{path}.{key}" if path else key
            )
    elif isinstance(expected, list) and isinstance(actual, list):
        for place, pair in enumerate(zip_longest(expected, actual)):
            yield from _compare(*pair, f"{path}[{place}]")
    elif encoded(expected) != encoded(actual):
        yield ArgumentDifference(preview(path or "arguments"), _shown(expected), _shown(actual))


def _shown(value: Any) -> str | None:
    return None if value is None else preview(json.dumps(value, ensure_ascii=False, default=str))
