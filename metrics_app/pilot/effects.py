"""What a set of pairs says: the 2×2 table, its rates and the verdict."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import asdict, dataclass
from typing import Literal

from metrics_app.pilot.pairing import Pair
from metrics_app.statistics import paired
from metrics_app.statistics.comparisons import FALSE_ALARM_RATE, beyond_chance

PilotVerdict = Literal["helps", "hurts", "inconclusive"]
Advice = Literal["on", "off", "probably_on", "probably_off", "even"]

_GAIN = {"recovered": 1, "disrupted": -1}


@dataclass(frozen=True)
class Effect:
    pairs: int
    tasks: int
    both_succeed: int
    disrupted: int
    recovered: int
    both_fail: int
    failure_rate: float | None  # p
    recovery_rate: float | None  # r
    disruption_rate: float | None  # d
    break_even: float | None  # the p above which the candidate helps
    delta: float | None
    delta_low: float | None
    delta_high: float | None
    p_value: float | None
    verdict: PilotVerdict
    tasks_to_settle: int | None


@dataclass(frozen=True)
class TaskTypeEffect(Effect):
    task_type: str
    advice: Advice  # "on" and "off" hold up however many task types were looked at


def effect_of(pairs: Sequence[Pair]) -> Effect:
    """Of pairs whose outcomes are both known."""
    cells = Counter(pair.cell for pair in pairs)
    failed = cells["recovered"] + cells["both_fail"]
    recovery = _share(cells["recovered"], failed)
    disruption = _share(cells["disrupted"], len(pairs) - failed)
    delta = _share(cells["recovered"] - cells["disrupted"], len(pairs))

    changes = _changes_by_task(pairs)
    low, high = paired.gain_interval(changes) if pairs else (None, None)
    p_value = paired.permutation_p_value(changes) if pairs else None
    verdict = verdict_of(delta, p_value)
    is_open = bool(pairs) and verdict == "inconclusive"
    return Effect(
        pairs=len(pairs),
        tasks=changes.total(),
        both_succeed=cells["both_succeed"],
        disrupted=cells["disrupted"],
        recovered=cells["recovered"],
        both_fail=cells["both_fail"],
        failure_rate=_share(failed, len(pairs)),
        recovery_rate=recovery,
        disruption_rate=disruption,
        break_even=_break_even(recovery, disruption),
        delta=delta,
        delta_low=low,
        delta_high=high,
        p_value=p_value,
        verdict=verdict,
        tasks_to_settle=paired.tasks_to_settle(changes) if is_open else None,
    )


def effects_by_task_type(pairs: Iterable[Pair]) -> list[TaskTypeEffect]:
    """Those with the most pairs first."""
    by_type = defaultdict(list)
    for pair in pairs:
        by_type[pair.baseline.task_type].append(pair)
    names = sorted(by_type, key=lambda name: (-len(by_type[name]), name))
    effects = [effect_of(by_type[name]) for name in names]
    firm = beyond_chance([1.0 if each.p_value is None else each.p_value for each in effects])
    return [
        TaskTypeEffect(**asdict(effect), task_type=name, advice=_advice(effect, is_firm))
        for name, effect, is_firm in zip(names, effects, firm, strict=True)
    ]


def verdict_of(delta: float | None, p_value: float | None) -> PilotVerdict:
    if not delta or p_value is None or p_value >= FALSE_ALARM_RATE:
        return "inconclusive"
    return "helps" if delta > 0 else "hurts"


def _changes_by_task(pairs: Iterable[Pair]) -> Counter[paired.TaskChange]:
    gains = defaultdict(list)
    for baseline, _, cell in pairs:
        gains[baseline.task_type, baseline.task_id].append(_GAIN.get(cell, 0))
    return Counter(paired.TaskChange(sum(each), len(each)) for each in gains.values())


def _break_even(recovery: float | None, disruption: float | None) -> float | None:
    if recovery is None or disruption is None:
        return None
    return _share(disruption, recovery + disruption)


def _advice(effect: Effect, is_firm: bool) -> Advice:
    if not effect.delta:
        return "even"
    if is_firm:
        return "on" if effect.delta > 0 else "off"
    return "probably_on" if effect.delta > 0 else "probably_off"


def _share(part: float, whole: float) -> float | None:
    return part / whole if whole else None
