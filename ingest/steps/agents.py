"""Reads agent spans: who is working, who handed over to them, and what they gave back."""

from ingest.dialects.messages import Message, Reply, Speaker
from ingest.steps.answers import STATED_ANSWER, answer_of
from ingest.steps.decisions import take_message
from ingest.steps.draft import Draft, Thread, Turn, take_times
from ingest.steps.handoffs import hand_over, plain_name
from ingest.steps.results import take_results
from ingest.steps.scopes import PROMPTED, WORK, Scope
from ingest.steps.tool_spans import unasked_step
from ingest.steps.tree import Node
from ingest.transcript import Step
from traces_app.vocabulary import StepKind

_MOST_COMPARED = 100  # calls of one turn, for each agent that starts after it


def start_agent(draft: Draft, node: Node, scope: Scope, outer: Thread) -> Thread:
    thread = Thread(scope.agent or outer.agent, outer.depth, outer.handoff)
    is_nested = scope.outer is not None and scope.depth > scope.outer.depth
    if is_nested:
        asked = _call_naming(scope.agent, outer.turn)
    else:  # the links may be broken, but a call that waits for this agent shows where it belongs
        asked = _call_waiting_for(scope.agent, draft.turn) if outer.handoff is None else None
    if is_nested or asked:
        thread.depth += 1
        thread.handoff = _delegation(draft, node, outer, asked)
    elif outer.handoff:
        draft.link_later(outer.handoff, node)
        outer.handoff.target_agent = outer.handoff.target_agent or scope.agent
    if thread.handoff and thread.depth:  # alone, its span would have been a request and an answer
        if node.reading.history and node.below & PROMPTED:
            draft.link_later(thread.handoff, node, "-u0")
        if node.reading.outcome is not None:
            draft.link_later(thread.handoff, node, STATED_ANSWER)
    return thread


def _delegation(draft: Draft, node: Node, outer: Thread, step: Step | None) -> Step | None:
    """The step for an agent that runs inside another with no tool span between."""
    reading, name = node.reading, node.reading.agent
    if step is not None:
        draft.link_later(step, node)
    elif node.below & WORK or reading.outcome is not None or name:
        step = unasked_step(draft, node, outer, name)
        step.agent = outer.agent
    else:
        return None
    hand_over(step, name)
    if not step.ran:
        take_times(step, node)
        step.ran, step.error, step.paused = True, reading.error, reading.paused
        step.result = answer_of(node)
    return step


def _call_naming(agent: str | None, turn: Turn | None) -> Step | None:
    """The call of the last turn that handed over to the agent, or is named after it."""
    calls = turn.calls[:_MOST_COMPARED] if turn and agent else []
    transfer = next((step for _, step in calls if step.target_agent == agent), None)
    return _call_waiting_for(agent, turn) or transfer


def _call_waiting_for(agent: str | None, turn: Turn | None) -> Step | None:
    """A call that has met no span, of a tool such as `writer` or `ask_writer`."""
    if agent is None or turn is None or turn.unmatched is None:
        return None
    ending = f"_{plain_name(agent)}"
    for _, call in turn.calls[:_MOST_COMPARED]:
        is_open = call.kind is StepKind.TOOL and not call.ran and call.agent != agent
        if is_open and f"_{plain_name(call.tool or '')}".endswith(ending):
            return turn.unmatched.by_name(call.tool)
    return None


def replay(draft: Draft, node: Node, thread: Thread) -> None:
    """Takes the steps of an agent that has no spans inside it from its own output."""
    reply = None if node.reading.outcome is None else Reply.of_agent(node.reading.outcome)
    first, turn = len(draft.steps), Turn(None, node)
    for message in _since_user_spoke(reply.messages if reply else []):
        if message.speaker is Speaker.ASSISTANT and (message.calls or message.text):
            turn = Turn(None, node)
            take_message(draft, message, turn, thread, len(draft.steps) - first)
        else:
            take_results(draft, message.results, turn.calls)
    for step in draft.steps[first:]:
        step.duration_ms = None
        if step.kind is StepKind.TOOL:  # its own span may yet come, so its content goes first
            step.anchors = step.anchors[::-1]
        elif step is draft.steps[-1]:
            step.anchors = (node.stem + STATED_ANSWER,)


def _since_user_spoke(messages: list[Message]) -> list[Message]:
    turns = [index for index, message in enumerate(messages) if message.is_user_turn]
    return messages[turns[-1] + 1 :] if turns else messages
