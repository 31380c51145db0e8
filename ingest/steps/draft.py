"""The transcript while it is being built, and what the stages remember between spans."""

import zlib
from collections import Counter
from dataclasses import dataclass, field

from ingest.attributes import SOURCE_INDEX
from ingest.dialects.messages import History
from ingest.dialects.values import as_count
from ingest.steps.pool import CallPool
from ingest.steps.tree import Node
from ingest.transcript import Step
from traces_app.vocabulary import StepKind

_TAG_LENGTH = 8  # of the part of a stem that stands for the trace


@dataclass(slots=True, eq=False)
class Turn:
    """One reply of a model, and the steps that it decided."""

    number: int | None
    node: Node
    calls: list[tuple[str | None, Step]] = field(default_factory=list)
    unmatched: CallPool | None = None  # calls that have met no span yet
    captured: bool = True  # the span holds the reply
    recovered: bool = False  # a later history has supplied it
    # Its one step, while a tool span or a later history may yet show what it really was.
    tentative: Step | None = None


@dataclass(slots=True, eq=False)
class Thread:
    """The work of one invocation of an agent."""

    agent: str | None = None
    depth: int = 0
    handoff: Step | None = None  # the step that started it
    turn: Turn | None = None
    history: History | None = None  # the last one read


@dataclass(slots=True)
class Draft:
    steps: list[Step] = field(default_factory=list)
    strays: dict[Node, list[Node]] = field(default_factory=dict)  # twins from elsewhere in the run
    paid_by: dict[Node, Step] = field(default_factory=dict)  # where a model call's usage goes
    model_calls: int = 0
    instructions: str | None = None
    brief: str | None = None  # the task, where no user states it
    context: list[str] = field(default_factory=list)
    # What has happened, so that a history that repeats it is recognised.
    turn: Turn | None = None
    turn_of_call: dict[str, Turn] = field(default_factory=dict)
    calls_seen: dict[tuple[str, str | None], Step] = field(default_factory=dict)
    paused: dict[str, Step] = field(default_factory=dict)  # by call id
    said: set[str] = field(default_factory=set)
    heard: set[tuple[str, str]] = field(default_factory=set)  # (the agent's words, the reply)
    awaiting_reply: set[str] = field(default_factory=set)  # said since the last call or user turn
    request: Step | None = None  # the latest user turn
    history: History | None = None  # the last one read for a top agent
    in_charge: str | None = None  # who took over, where no span names the agent
    # About the trace in hand.
    trace_start: int = 0
    opening: bool = True  # none of its prompts has been read
    unasked: list[tuple[str | None, Step]] = field(default_factory=list)  # ran; no call was seen
    echoes: Counter[str] = field(default_factory=Counter)

    def add(self, kind: StepKind, node: Node, thread: Thread, place: str = "") -> Step:
        """A new step, read from the node; `place` tells it from the node's other steps."""
        span = node.span
        agent = node.reading.agent or thread.agent
        step = Step(0, kind, span.trace_id, span.span_id, (), agent=agent, depth=thread.depth)
        self.link(step, node, place)
        take_times(step, node)
        if (index := span.attributes.get(SOURCE_INDEX)) is not None:
            step.source_index = as_count(index)
        self.steps.append(step)
        return step

    def link(self, step: Step, node: Node, place: str = "") -> None:
        """Makes the step answer to the anchors of the node and of its twins."""
        step.anchors += (node.stem + place,)
        if node.span.span_id not in step.span_ids[-4:]:
            step.span_ids += (node.span.span_id,)
        if node.twins or self.strays:
            for twin in (*node.twins, *self.strays.get(node, ())):
                step.anchors += (twin.stem + place,)
                step.span_ids += (twin.span.span_id,)

    def echo(self, node: Node, *content: str | None) -> str:
        """An anchor made from content, which holds whichever span the step is read from."""
        text = "\0".join(filter(None, content)).encode(errors="replace")
        stem = f"{node.stem[:_TAG_LENGTH]}e{zlib.crc32(text):x}"
        self.echoes[stem] += 1
        return f"{stem}-{self.echoes[stem]}"


def take_times(step: Step, node: Node) -> None:
    step.started_ns, step.duration_ms = node.started_ns, node.duration_ms
    step.impossible_times = step.impossible_times or node.impossible_times
