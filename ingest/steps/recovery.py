"""Makes steps of replies that survive only in a later call's history."""

from ingest.dialects.messages import Message
from ingest.steps.decisions import ask, echo_of, speak
from ingest.steps.draft import Draft, Thread, Turn
from ingest.steps.pool import CallPool
from ingest.steps.tree import Node
from ingest.transcript import Step
from traces_app.vocabulary import StepKind

Calls = list[tuple[str | None, Step]]


def recover(
    draft: Draft,
    node: Node,
    thread: Thread,
    message: Message,
    *,
    is_last: bool,
    is_new: bool,
    needs_ids: bool,
    unasked: CallPool,
) -> Calls:
    """Takes a reply that is no step yet, and returns the calls that the next results answer.

    Frameworks rewrite their histories, and a step made twice is worse than one missed. So a
    reply counts only if a model span lacks it, or if it holds calls that are plainly new.
    """
    turn = thread.turn or draft.turn
    if is_last and turn and not turn.captured and not turn.recovered:
        turn.recovered = True
        return _complete(draft, node, turn, thread, message)
    if not (is_new and message.calls) or (needs_ids and not all(call.id for call in message.calls)):
        return []
    return _add_calls(draft, node, Turn(None, node), thread, message, unasked)


def _complete(draft: Draft, node: Node, turn: Turn, thread: Thread, message: Message) -> Calls:
    """The model span is there, but its reply was not captured."""
    if message.calls:
        return _add_calls(draft, node, turn, thread, message, CallPool(turn.calls))
    if turn.tentative:
        turn.tentative.kind = StepKind.MESSAGE
        speak(draft, turn.tentative, message.text)
    return []


def _add_calls(
    draft: Draft, node: Node, turn: Turn, thread: Thread, message: Message, ran: CallPool
) -> Calls:
    calls: Calls = []
    missing, steps = [], []
    for call in message.calls:
        step = (ran.by_id(call.id, call.name) if call.id else None) or ran.by_name(call.name)
        if step is None:
            step = _new_step(draft, turn, thread)
            missing.append(call)
            steps.append(step)
        else:
            step.arguments = call.arguments if step.arguments is None else step.arguments
        step.anchors += (echo_of(draft, node, call),)
        calls.append((call.id, step))
    if steps:
        ask(draft, turn, missing, steps)
    calls[0][1].reasoning = calls[0][1].reasoning or message.reasoning or message.text
    return calls


def _new_step(draft: Draft, turn: Turn, thread: Thread) -> Step:
    if step := turn.tentative:
        turn.tentative = None
        return step
    step = draft.add(StepKind.TOOL, turn.node, thread)
    step.anchors = ()  # it gets one made from its content
    step.turn, step.started_ns, step.source_index = turn.number, None, None
    return step
