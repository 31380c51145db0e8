"""Goes through a trace's spans in order, and hands each to the stage that reads its kind."""

from collections import Counter

from ingest.attributes import POSITION
from ingest.dialects.messages import Message, Speaker
from ingest.dialects.reading import Role
from ingest.dialects.values import is_true
from ingest.steps.agents import replay, start_agent, take_stated_answer
from ingest.steps.decisions import speak, take_model_call
from ingest.steps.draft import Draft, Thread
from ingest.steps.handoffs import hand_over, keeps_control, plain_name, transfer_target
from ingest.steps.prompts import take_instructions, take_prompt
from ingest.steps.scopes import PROMPTED, WORK, Scope
from ingest.steps.tool_spans import take_tool_span
from ingest.steps.trace import ReadTrace
from ingest.steps.tree import Node
from ingest.transcript import Step
from traces_app.vocabulary import StepKind

_INTERVENTION = "task.intervention"


class Walk:
    def __init__(self, draft: Draft, trace: ReadTrace, skipped: dict[Node, Node]) -> None:
        self.draft, self.trace, self.skipped = draft, trace, skipped
        self.threads = {trace.scopes.top: Thread()}
        self.tool_steps: dict[Node, Step] = {}
        self.tops: list[Node] = []  # the outer spans, which may state the request and the answer
        self.interventions: list[tuple[Node, int]] = []
        self.is_imported = any(POSITION in node.span.attributes for node in trace.nodes)
        self.agents = {
            plain_name(name): name for name in {n.reading.agent for n in trace.nodes} if name
        }

    def run(self) -> None:
        draft = self.draft
        draft.trace_start, draft.opening, draft.unasked = len(draft.steps), True, []
        draft.in_charge = draft.in_charge if not self.agents else None
        for node in _with_calls_before_their_spans(self.trace.nodes):
            if node not in self.skipped:
                self._take(node)
        take_stated_answer(draft, self.tops)
        self._link_request()
        self._mark_interventions()

    def _take(self, node: Node) -> None:
        scope, role = self.trace.scopes.around[node], node.role
        if _INTERVENTION in node.span.attributes or node.reading.metadata:
            self._note_intervention(node)
        if scope.is_aside:
            self._take_aside(node, scope)
            return
        thread = self.threads[scope]
        if role is Role.MODEL:
            self._take_model(node, thread)
        elif role is Role.TOOL:
            self._take_tool(node, thread)
        elif role is Role.SPEECH:
            self._take_stated(node, thread)
        elif role is Role.AGENT or (node.parent is None and role is Role.OTHER):
            self._take_agent(node, thread)

    def _take_model(self, node: Node, thread: Thread) -> None:
        take_instructions(self.draft, node, thread)
        take_prompt(self.draft, node, thread)
        first = len(self.draft.steps)
        take_model_call(self.draft, node, thread)
        for step in self.draft.steps[first:]:
            self._check_transfer(step)

    def _take_tool(self, node: Node, thread: Thread) -> None:
        step = self.tool_steps[node] = take_tool_span(self.draft, node, thread)
        inside = self.trace.scopes.opened_by.get(node)
        if inside and not inside.is_aside:
            hand_over(step, inside.agent)
            self.threads[inside] = Thread(inside.agent or step.tool, inside.depth, step)
        elif step.turn is None or not (thread.turn and thread.turn.captured):
            self._check_transfer(step)

    def _check_transfer(self, step: Step) -> None:
        tool = step.tool
        if tool and (target := transfer_target(step, self.agents)):
            hand_over(step, target)
            self.draft.in_charge = target if keeps_control(tool) else None

    def _take_agent(self, node: Node, thread: Thread) -> None:
        if scope := self.trace.scopes.opened_by.get(node):
            thread = self.threads[scope] = start_agent(self.draft, node, scope, thread)
        if thread.depth == 0:
            self.tops.append(node)
        take_instructions(self.draft, node, thread)
        if self.is_imported:  # each entry of the source is a span, so nothing else is a step
            self.draft.brief = self.draft.brief or _last_words(node).text
        elif not node.below & PROMPTED:
            take_prompt(self.draft, node, thread)
        is_leaf = not node.below & (WORK | Role.AGENT)
        if is_leaf and thread.depth == 0 and self._speaks_for_itself(node):
            replay(self.draft, node, thread)

    def _speaks_for_itself(self, node: Node) -> bool:
        """An empty agent span beside orphans is their lost parent's parent, not a whole run."""
        return node.parent is not None or all(
            other.parent is not None or other is node or not (other.role or other.below & WORK)
            for other in self.trace.nodes
        )

    def _take_stated(self, node: Node, thread: Thread) -> None:
        reading = node.reading
        step = self.draft.add(reading.kind or StepKind.MESSAGE, node, thread)
        step.target_agent, step.error = reading.target_agent, reading.error
        if step.kind is StepKind.USER:
            step.text, step.agent, self.draft.request = reading.text, reading.agent, step
            step.images = _last_words(node).images
            self.draft.opening = False
            self.draft.awaiting_reply.clear()
        else:
            speak(self.draft, step, reading.text)
            step.ran = step.kind is StepKind.HANDOFF
        self.draft.paid_by[node] = step
        self.draft.turn = thread.turn = None

    def _take_aside(self, node: Node, scope: Scope) -> None:
        """A model call inside a tool is part of that tool's step."""
        step = self.tool_steps.get(scope.opener) if scope.opener else None
        if step and node.role is Role.MODEL:
            self.draft.paid_by[node] = step
            self.draft.link(step, node, "-0")

    def _link_request(self) -> None:
        """Had the outer span come alone, the user's turn would have been read from it."""
        steps = self.draft.steps
        request = steps[self.draft.trace_start] if len(steps) > self.draft.trace_start else None
        if request and request.kind is StepKind.USER:
            for node in self.tops[:4]:
                if node.reading.history and node.below & PROMPTED:
                    self.draft.link(request, node, "-u0")

    def _note_intervention(self, node: Node) -> None:
        metadata = node.reading.metadata or {}
        if is_true(node.span.attributes.get(_INTERVENTION)) or is_true(
            metadata.get(_INTERVENTION) or metadata.get("task_intervention")
        ):
            self.interventions.append((node, len(self.draft.steps)))

    def _mark_interventions(self) -> None:
        """On the span's own step, else the first inside it, else the one it came after."""
        steps = self.draft.steps
        if not (self.interventions and steps):
            return
        own: dict[str, Step] = {}
        for step in steps[self.draft.trace_start :]:
            if step.kind is not StepKind.USER:
                own |= {span_id: step for span_id in step.span_ids if span_id not in own}
        for node, count in self.interventions:
            leads_in = node.role is not Role.ASIDE and node.below & WORK
            near = steps[min(count if leads_in else max(count - 1, 0), len(steps) - 1)]
            own.get(node.span.span_id, near).intervention = True


def _last_words(node: Node) -> Message:
    """The user's latest message in a span's input; an empty one if there is none."""
    history = node.reading.history
    messages = history.newest_first() if history else ()
    return next((m for m in messages if m.is_user_turn), Message(Speaker.USER))


def _with_calls_before_their_spans(nodes: list[Node]) -> list[Node]:
    """Moves a tool span that a bad clock put before the model call that asked for it."""
    asked: Counter[str | None] = Counter()
    ran: Counter[str | None] = Counter()
    early: dict[str | None, Node] = {}
    asker: dict[str | None, Node] = {}
    for node in nodes:
        reading = node.reading
        if node.role is Role.TOOL and reading.call_id:
            ran[reading.call_id] += 1
            if reading.call_id not in asked and not node.below:
                early[reading.call_id] = node
        elif node.role is Role.MODEL and reading.reply:
            for call in reading.reply.as_one().calls:
                asked[call.id] += 1
                asker[call.id] = node
    moved = {node: asker[id_] for id_, node in early.items() if asked[id_] == ran[id_] == 1}
    if not moved:
        return nodes
    places = {node: place for place, node in enumerate(nodes)}
    return sorted(nodes, key=lambda node: (places[moved.get(node, node)], node in moved))
