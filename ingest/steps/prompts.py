"""Reads what is new in a model's input: results, the user's words, and replies no span holds."""

import re

from ingest.dialects.messages import History, Message, Speaker
from ingest.dialects.messages.parts import plain_text
from ingest.dialects.messages.shapes import joined
from ingest.dialects.values import as_list, as_text, to_json
from ingest.steps.draft import Draft, Thread, Turn
from ingest.steps.pool import CallPool
from ingest.steps.recovery import recover
from ingest.steps.results import take_results
from ingest.steps.tree import Node
from ingest.transcript import Step
from traces_app.vocabulary import StepKind

# Agents that write their calls as text get the results back in the user's role.
_OBSERVATION = re.compile(
    r"\s*(observation\s*:|<tool_(response|result)|tool (output|result))", re.I
)
_SHORTEST_QUOTE = 20


def take_instructions(draft: Draft, node: Node, thread: Thread) -> None:
    if draft.instructions is None and (sent := node.reading.instructions) and thread.depth == 0:
        draft.instructions = plain_text(as_list(sent) or as_text(sent))


def take_prompt(draft: Draft, node: Node, thread: Thread) -> None:
    history = node.reading.history
    if history is None or _nothing_to_learn(draft, thread):
        return
    is_opening = draft.opening and thread.depth == 0
    known, new = _since_last_known(draft, history, thread, is_opening)
    if thread.depth == 0 and draft.history is None and draft.request is None:
        _take_preamble(draft, new)
    prompt = _Prompt(draft, node, thread, is_opening, known)
    prompt.take(new, cut=history.cut or node.span.dropped_attributes > 0)
    thread.history = history
    if thread.depth == 0:
        draft.history, draft.opening = history, draft.opening and not new


def _nothing_to_learn(draft: Draft, thread: Thread) -> bool:
    """The usual case: the last reply asked for tools, and their spans gave every result."""
    turn = thread.turn
    if turn is None or not turn.calls or (draft.opening and thread.depth == 0) or draft.unasked:
        return False
    return all(step.result is not None and step.arguments is not None for _, step in turn.calls)


def _since_last_known(
    draft: Draft, history: History, thread: Thread, is_opening: bool
) -> tuple[Message | None, list[Message]]:
    """The latest reply in the history that is a step already, and the messages after it."""
    new: list[Message] = []
    known = None
    for message in history.newest_first(thread.history or draft.history):
        if message.speaker is Speaker.ASSISTANT and _is_known(draft, message, is_opening):
            known = message
            break
        new.append(message)
    turn = thread.turn or draft.turn
    if turn and turn.captured and turn.calls and not _same_calls(known, turn):
        for index, message in enumerate(new):  # ids may be absent, or rewritten on the way
            if message.calls and _same_tools(message, turn):
                return message, new[:index][::-1]
    return known, new[::-1]


def _is_known(draft: Draft, message: Message, is_opening: bool) -> bool:
    if not message.calls:
        return message.text is not None and message.text.strip() in draft.said
    for call in message.calls:
        step = draft.calls_seen.get((call.id or "", call.name))
        if step and not (step.turn is None and (is_opening or step.arguments is None)):
            return True
    return False


def _same_calls(message: Message | None, turn: Turn) -> bool:
    ids = {call_id for call_id, _ in turn.calls}
    return message is not None and any(call.id in ids for call in message.calls)


def _same_tools(message: Message, turn: Turn) -> bool:
    return {call.name for call in message.calls} <= {step.tool for _, step in turn.calls}


def _last_user_turn(messages: list[Message]) -> int:
    turns = (index for index in reversed(range(len(messages))) if _by_user(messages[index]))
    return next(turns, -1)


def _by_user(message: Message) -> bool:
    return message.is_user_turn and not _OBSERVATION.match(message.text or "")


def _take_preamble(draft: Draft, messages: list[Message]) -> None:
    """The system prompt, and the history from before the run's first user turn."""
    system = None
    last_turn = _last_user_turn(messages)
    for index, message in enumerate(messages):
        if message.speaker is Speaker.SYSTEM:
            system = joined(system, message.text)
        elif index < last_turn:
            draft.context.append(_as_context(message))
    draft.instructions = draft.instructions or system


def _as_context(message: Message) -> str:
    calls = [f"{call.name}({to_json(call.arguments)})" for call in message.calls]
    said = "\n".join(filter(None, (message.text, *calls, *(r.text for r in message.results))))
    speaker = Speaker.TOOL if message.results else message.speaker
    return f"{speaker.name.lower()}: {said}"


class _Prompt:
    """Goes once through the new messages of one model call."""

    def __init__(
        self, draft: Draft, node: Node, thread: Thread, is_opening: bool, known: Message | None
    ) -> None:
        self.draft, self.node, self.thread, self.is_opening = draft, node, thread, is_opening
        self.last_reply = known
        self.connected = known is not None  # what follows happened in this run
        turn = thread.turn or draft.turn
        self.calls = turn.calls if turn else draft.unasked
        self.unasked, draft.unasked = CallPool(draft.unasked), []
        self.user_turns = 0

    def take(self, messages: list[Message], *, cut: bool) -> None:
        last_turn = _last_user_turn(messages)
        replies = [i for i, m in enumerate(messages) if m.speaker is Speaker.ASSISTANT]
        last_reply = replies[-1] if replies else -1
        for index, message in enumerate(messages):
            if message.speaker is Speaker.ASSISTANT:
                self._take_reply(message, index > last_turn, index == last_reply and not cut)
            elif message.results:
                results = [result for result in message.results if result.id or not cut]
                take_results(self.draft, results, self.calls)
            elif index == last_turn or (self.connected and not replies and _by_user(message)):
                self._take_user_turn(message, is_latest=index > last_reply, cut=cut)

    def _take_reply(self, message: Message, after_user: bool, is_last: bool) -> None:
        starts_here = self.is_opening and (self.user_turns > 0 or not self.connected)
        if message.calls or message.text:
            self.last_reply = message
            self.calls = recover(
                self.draft,
                self.node,
                self.thread,
                message,
                is_last=is_last,
                is_new=after_user and (starts_here or self.connected),
                needs_ids=not starts_here,
                unasked=self.unasked,
            )

    def _take_user_turn(self, message: Message, *, is_latest: bool, cut: bool) -> None:
        draft, thread = self.draft, self.thread
        before = (self.last_reply.text or "").strip() if self.last_reply else ""
        exchange = before, (message.text or "").strip()
        if thread.depth == 0 and self._is_new(exchange, is_latest and not cut):
            step = self._add_user_turn(message)
            step.incomplete = cut and is_latest
        elif exchange not in draft.heard or is_latest:
            step = thread.handoff if thread.depth else draft.request  # type: ignore[assignment]
            if step is None or len(step.anchors) > 64:
                return
            draft.link(step, self.node, f"-u{self.user_turns}")
            step.text = step.text or message.text
        else:
            return
        draft.heard.add(exchange)
        echo = draft.echo(self.node, *exchange)
        # Only the span that first carried the words is sure to have them as its latest.
        step.anchors = (*step.anchors, echo) if is_latest else (echo, *step.anchors)
        self.user_turns += 1

    def _is_new(self, exchange: tuple[str, str], is_latest: bool) -> bool:
        draft = self.draft
        before, text = exchange
        if draft.request is None or (self.user_turns and draft.steps[-1] is draft.request):
            return True
        answers_the_agent = before in draft.awaiting_reply
        if self.is_opening:
            if exchange not in draft.heard:
                return is_latest or not self.node.reading.history.cut  # type: ignore[union-attr]
            return is_latest and (answers_the_agent or (not before and bool(draft.awaiting_reply)))
        if _quotes_an_agent(draft, text):
            return False
        if answers_the_agent:
            return True
        last = draft.steps[-1]
        invoked_again = self.thread.turn is None and self.thread.agent == last.agent
        return invoked_again and last.kind is StepKind.MESSAGE and exchange not in draft.heard

    def _add_user_turn(self, message: Message) -> Step:
        draft = self.draft
        step = draft.add(StepKind.USER, self.node, self.thread, f"-u{self.user_turns}")
        step.agent = step.duration_ms = step.source_index = None
        step.impossible_times = False
        step.text, step.images = message.text, message.images
        if self.is_opening:  # the user spoke before any tool of this trace ran
            draft.steps.insert(draft.trace_start + self.user_turns, draft.steps.pop())
        draft.request = step
        draft.awaiting_reply.clear()
        return step


def _quotes_an_agent(draft: Draft, text: str) -> bool:
    """Agents in a group hear each other in the user's role."""
    last = (draft.steps[-1].text or "").strip() if draft.steps[-1] is not draft.request else ""
    return len(text) >= _SHORTEST_QUOTE and (
        text in draft.said or (len(last) >= _SHORTEST_QUOTE and last in text)
    )
