"""The result of a set of pairs: the 2×2 table, its rates and the verdict."""

from collections import Counter, defaultdict
from collections.abc import Iterable
from dataclasses import asdict, dataclass
from typing import Literal

from metrics_app.pilot.pairing import Cell, Pairing, PairTally
from metrics_app.statistics import paired
from metrics_app.statistics.comparisons import FALSE_ALARM_RATE, significant
from metrics_app.statistics.rates import ratio

PilotVerdict = Literal["helps", "hurts", "inconclusive"]
Advice = Literal["on", "off", "probably_on", "probably_off", "even"]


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
    advice: Advice  # "on" and "off" are significant after Holm's correction


def effect_of(tallies: Iterable[PairTally], changes: Counter[paired.TaskChange]) -> Effect:
    """Of pairs whose outcomes are both known."""
    cells = count_cells(tallies)
    pairs = cells.total()
    failed = cells["recovered"] + cells["both_fail"]
    recovery = ratio(cells["recovered"], failed)
    disruption = ratio(cells["disrupted"], pairs - failed)
    delta = ratio(cells["recovered"] - cells["disrupted"], pairs)

    low, high = paired.gain_interval(changes) if pairs else (None, None)
    p_value = paired.permutation_p_value(changes) if pairs else None
    verdict = verdict_of(delta, p_value)
    is_open = pairs > 0 and verdict == "inconclusive"
    return Effect(
        pairs=pairs,
        tasks=changes.total(),
        both_succeed=cells["both_succeed"],
        disrupted=cells["disrupted"],
        recovered=cells["recovered"],
        both_fail=cells["both_fail"],
        failure_rate=ratio(failed, pairs),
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


def effects_by_task_type(pairing: Pairing) -> list[TaskTypeEffect]:
    """Those with the most pairs first."""
    pairs = defaultdict(list)
    for tally in pairing.judged:
        pairs[tally.task_type].append(tally)
    found = {name: effect_of(pairs[name], pairing.changes[name]) for name in pairs}
    names = sorted(found, key=lambda name: (-found[name].pairs, name))
    effects = [found[name] for name in names]
    passed = significant([1.0 if each.p_value is None else each.p_value for each in effects])
    return [
        TaskTypeEffect(**asdict(effect), task_type=name, advice=_advice(effect, is_significant))
        for name, effect, is_significant in zip(names, effects, passed, strict=True)
    ]


def verdict_of(delta: float | None, p_value: float | None) -> PilotVerdict:
    if not delta or p_value is None or p_value >= FALSE_ALARM_RATE:
        return "inconclusive"
    return "helps" if delta > 0 else "hurts"


def count_cells(tallies: Iterable[PairTally]) -> Counter[Cell]:
    cells: Counter[Cell] = Counter()
    for tally in tallies:
        cells[tally.kind.cell] += tally.pairs
    return cells


def _break_even(recovery: float | None, disruption: float | None) -> float | None:
    if recovery is None or disruption is None:
        return None
    return ratio(disruption, recovery + disruption)


def _advice(effect: Effect, is_significant: bool) -> Advice:
    if not effect.delta:
        return "even"
    if is_significant:
        return "on" if effect.delta > 0 else "off"
    return "probably_on" if effect.delta > 0 else "probably_off"
