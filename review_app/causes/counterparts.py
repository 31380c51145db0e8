"""Which step of a similar run corresponds to a reviewed origin."""

from collections.abc import Sequence
from typing import NamedTuple


class Candidate(NamedTuple):
    """A step of the same kind and tool as the origin."""

    number: int
    call_key: int = 0  # equal for equal calls; 0 where the step is no call
    error: str | None = None


class Side(NamedTuple):
    candidates: Sequence[Candidate]  # in the order of the run
    finding_step: int | None  # where the finding that the two runs share sits


def counterpart(origin: Candidate, reviewed: Side, other: Side) -> int | None:
    """The number of the other run's step, or None where it has none that fits.

    In order: the shared finding's step, if the origin is that; the very same call; and of the
    steps that ended as the origin did, the one as many places before or after the finding.
    """
    if origin.number == reviewed.finding_step:
        at_finding = (each.number for each in other.candidates if each.number == other.finding_step)
        return next(at_finding, None)
    own, theirs = (_like(origin, side, other) for side in (reviewed, other))
    if reviewed.finding_step is None or other.finding_step is None:
        # The last of its kind stays the last, however many came before.
        is_last_of_several = len(own) > 1 and origin.number == own[-1]
        return theirs[-1] if theirs and is_last_of_several else _same_place(origin, own, theirs)
    is_before = origin.number < reviewed.finding_step
    return _same_place(
        origin,
        _outwards(own, reviewed.finding_step, is_before),
        _outwards(theirs, other.finding_step, is_before),
    )


def _like(origin: Candidate, side: Side, other: Side) -> list[int]:
    alike = [each for each in side.candidates if each.error == origin.error]
    same_call = (origin.call_key, origin.error)
    if origin.call_key and any(
        (each.call_key, each.error) == same_call for each in other.candidates
    ):
        alike = [each for each in alike if each.call_key == origin.call_key]
    return [each.number for each in alike]


def _outwards(numbers: list[int], centre: int, backwards: bool) -> list[int]:
    if backwards:
        return [number for number in reversed(numbers) if number < centre]
    return [number for number in numbers if number > centre]


def _same_place(origin: Candidate, own: list[int], theirs: list[int]) -> int | None:
    return theirs[min(own.index(origin.number), len(theirs) - 1)] if theirs else None
