"""Each loop, on its first step, with the tokens that its repeats cost."""

from collections.abc import Iterator

from metrics_app.verdicts.case import Case
from metrics_app.verdicts.shapes import Finding
from metrics_app.verdicts.wording import steps_named
from traces_app.vocabulary import FindingKind


def loops(case: Case) -> Iterator[Finding]:
    if not case.loops:
        return
    tokens = {
        step.number: (step.input_tokens or 0) + (step.output_tokens or 0)
        for step in case.steps
        if step.input_tokens is not None or step.output_tokens is not None
    }
    for loop in case.loops:
        wasted = sum(tokens.get(number, 0) for number in loop.repeats) if tokens else None
        message = f"{loop.description} ({steps_named(loop.steps)})."
        yield Finding(FindingKind.LOOP, loop.steps[0], message, tuple(loop.steps[1:]), wasted)
