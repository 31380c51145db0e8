"""A pilot's verdict in words, and what to keep in mind beside it."""

from collections.abc import Iterator, Sequence

from metrics_app.pilot.effects import Effect, TaskTypeEffect
from metrics_app.pilot.unpaired import Unpaired
from traces_app.text import counted
from traces_app.web.formatting import number, percent, points

SMALL_PILOT = 50

_UNPAIRED_RESULT = {
    "helps": "succeeds more often than",
    "hurts": "succeeds less often than",
    "inconclusive": "is not clearly better or worse than",
}
_NAMED_TYPES = 3


def summary(baseline: str, candidate: str, effect: Effect, unpaired: Unpaired | None) -> str:
    if unpaired:
        return (
            f"No runs pair up, so this is an unpaired comparison: {candidate} "
            f"{_UNPAIRED_RESULT[unpaired.verdict]} {baseline} ({_change(unpaired)})."
        )
    if not effect.pairs:
        return (
            f"Nothing to compare: {baseline} and {candidate} do not both have a run "
            "with an outcome here."
        )
    if not (effect.recovered or effect.disrupted):
        return (
            f"{candidate} ended like {baseline} in all {counted(effect.pairs, 'pair')}: "
            "it recovered nothing and disrupted nothing."
        )
    did = f"recovered {counted(effect.recovered, 'run')} and disrupted {number(effect.disrupted)}"
    if effect.verdict == "inconclusive":
        return (
            f"It is not clear whether {candidate} helps: against {baseline} it {did} "
            f"({_change(effect)})."
        )
    return f"{candidate} {effect.verdict}: against {baseline} it {did} ({_change(effect)})."


def notes(
    effect: Effect, task_types: Sequence[TaskTypeEffect], unpaired: Unpaired | None
) -> Iterator[str]:
    if unpaired:
        within = "within task types, but " if unpaired.shared_task_types else "across task types: "
        yield (
            f"The change is measured {within}one variant may have had easier tasks. "
            "For a pilot, run both on the same tasks, with the same task.id and an outcome."
        )
    if not effect.pairs:
        return
    if len(task_types) > 1:
        yield from _where(task_types)
    yield _break_even(effect)
    if effect.verdict == "inconclusive" and (effect.delta_low or 0) * (effect.delta_high or 0) > 0:
        yield "The interval excludes 0 but is approximate; the verdict uses the exact test."
    if effect.tasks_to_settle:
        yield (
            f"If the change is as large as it looks, about {number(effect.tasks_to_settle)} tasks "
            f"would confirm it; this comparison has {number(effect.tasks)}."
        )
    elif effect.verdict == "inconclusive":
        yield "The gains and losses cancel exactly, so there is no change to confirm."
    if effect.pairs < SMALL_PILOT:
        yield f"This pilot is small: {counted(effect.pairs, 'pair')}. Aim for {SMALL_PILOT}."


def p_value_text(p_value: float) -> str:
    return "p < 0.0001" if p_value < 0.0001 else f"p = {p_value:.3g}"


def _change(effect: Effect | Unpaired) -> str:
    interval = f"{points(effect.delta_low).removesuffix(' pts')} to {points(effect.delta_high)}"
    return f"{points(effect.delta)}, 95% interval {interval}, {p_value_text(effect.p_value or 0)}"


def _where(task_types: Sequence[TaskTypeEffect]) -> Iterator[str]:
    for advice, verb in (("on", "helps"), ("off", "hurts")):
        firm = [each for each in task_types if each.advice == advice]
        named = [f"{each.task_type} ({points(each.delta)})" for each in firm[:_NAMED_TYPES]]
        if len(firm) > _NAMED_TYPES:
            named.append(f"{len(firm) - _NAMED_TYPES} more")
        if named:
            yield f"It clearly {verb} on {', '.join(named)}: turn it {advice} there."


def _break_even(effect: Effect) -> str:
    if effect.recovery_rate is None:
        return "The baseline never failed, so there was nothing to recover and no break-even."
    if effect.disruption_rate is None:
        return "The baseline never succeeded, so there was nothing to disrupt and no break-even."
    if effect.break_even is None:
        return "With no run recovered or disrupted, there is no break-even."
    if not effect.recovered:
        return "It recovered no run, so it does not help at any failure rate."
    if not effect.disrupted:
        return "It disrupted no run, so in these pairs it helps wherever the baseline fails."
    return (
        f"It helps where the baseline fails more than {percent(effect.break_even)} of the time; "
        f"here the baseline fails {percent(effect.failure_rate)}."
    )
