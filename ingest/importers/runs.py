"""Turns a run that is told as a list of messages into GenAI spans."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from typing import Any

from ingest import attributes
from ingest.importers.building import Draft, request_of, source_of
from ingest.importers.ids import SPAN_BYTES, TRACE_BYTES, derived_id
from ingest.importers.json_text import as_text, parsed, to_json
from ingest.importers.messages import Call, Message, Result
from ingest.importers.shapes import Context
from ingest.otlp.messages import TracesRequest
from ingest.transcript import Ending
from traces_app.vocabulary import Outcome, StepKind


@dataclass(slots=True)
class Head:
    """What a record says about its run as a whole."""

    format: str
    task_type: str | None = None
    task_id: str | None = None
    trial: int | None = None
    variant: str | None = None
    outcome: Outcome | None = None
    own_id: bytes | None = None
    expected_actions: list[Any] | None = None
    model: str | None = None
    instructions: str | None = None
    request: str | None = None  # where no message of the user's holds it
    tools: list[Any] | None = None
    ending: Ending | None = None
    ending_detail: str | None = None
    start_ns: int = 0
    end_ns: int = 0
    seconds: float | None = None
    cost: float | None = None
    more: dict[str, Any] = field(default_factory=dict)  # further attributes of the root


@dataclass(slots=True)
class Child:
    """A span under the root."""

    name: str
    source_index: int
    attributes: dict[str, Any]
    error: str | None = None


def outcome_of(success: bool | None) -> Outcome | None:
    return None if success is None else Outcome.SUCCESS if success else Outcome.FAILURE


def chat_request(head: Head, messages: list[Message], context: Context) -> TracesRequest:
    system = [message.text for message in messages if message.role == "system"]
    head.instructions = "\n\n".join(filter(None, [head.instructions, *system]))
    return run_request(head, list(message_spans(messages, head.model)), context)


def run_request(head: Head, children: list[Child], context: Context) -> TracesRequest:
    """One trace. Its ids follow from what it holds, and never from the name of its file."""
    root = _root_attributes(head, context)
    content = [(child.name, _canonical(child.attributes), child.error) for child in children]
    trace_id = head.own_id or derived_id(TRACE_BYTES, _canonical(root), content)
    root_id = derived_id(SPAN_BYTES, trace_id.hex())
    root[attributes.SOURCE] = source_of(context, head.format)
    drafts = [Draft(trace_id, root_id, None, "invoke_agent", root, head.start_ns, head.end_ns)]
    for position, child in enumerate(children, 1):
        place = {attributes.SOURCE_INDEX: child.source_index, attributes.POSITION: position}
        span_id = derived_id(SPAN_BYTES, trace_id.hex(), position)
        draft = Draft(trace_id, span_id, root_id, child.name, child.attributes | place)
        if child.error is not None:
            draft.status, draft.status_message = "error", child.error
        drafts.append(draft)
    return request_of(drafts)


def _canonical(values: dict[str, Any]) -> dict[str, Any]:
    """So that a file saved again with its keys sorted holds the same runs."""
    return {key: parsed(value) for key, value in values.items()}


def _root_attributes(head: Head, context: Context) -> dict[str, Any]:
    instructions = [{"type": "text", "content": head.instructions}]
    root = head.more | {
        "gen_ai.operation.name": "invoke_agent",
        "task.type": context.options.task_type or head.task_type,
        "task.id": head.task_id,
        "task.trial": head.trial,
        "task.variant": context.options.variant or head.variant,
        "task.outcome": head.outcome and head.outcome.value,
        "task.expected_actions": _json_or_none(head.expected_actions),
        "gen_ai.system_instructions": to_json(instructions) if head.instructions else None,
        "gen_ai.tool.definitions": _json_or_none(head.tools or None),
        attributes.POSITION: 0,
        "gen_ai.input.messages": _from_user(head.request) if head.request else None,
        attributes.ENDING: head.ending and head.ending.value,
        attributes.ENDING_DETAIL: head.ending_detail,
        attributes.DURATION_MS: None if head.seconds is None else head.seconds * 1000,
        attributes.COST: head.cost,
    }
    return {key: value for key, value in root.items() if value is not None}


def _json_or_none(value: Any) -> str | None:
    return None if value is None else to_json(value)


def _from_user(text: str, images: Iterable[str] = ()) -> str:
    pictures = [{"type": "uri", "modality": "image", "uri": url} for url in images]
    return to_json([{"role": "user", "parts": [{"type": "text", "content": text}, *pictures]}])


def step_span(kind: StepKind, index: int, text: str, agent: str | None = None) -> Child:
    said = {attributes.STEP: kind.value, attributes.TEXT: text, "gen_ai.agent.name": agent}
    return Child(kind.value, index, said)


def tool_span(index: int, call: Call, result: Result, agent: str | None = None) -> Child:
    values = {
        "gen_ai.operation.name": "execute_tool",
        "gen_ai.agent.name": agent,
        "gen_ai.tool.name": call.name,
        "gen_ai.tool.call.id": call.id,
        "gen_ai.tool.call.arguments": None if call.arguments is None else as_text(call.arguments),
        "gen_ai.tool.call.result": result.text,
    }
    return Child(f"execute_tool {call.name}", index, values, result.error)


def message_spans(messages: list[Message], model: str | None) -> Iterator[Child]:
    calls = _OpenCalls()
    for turn in _turns(messages):
        first = turn[0]
        if first.role == "assistant":
            calls.open(turn)
            yield _chat_span(turn, model)
        for message in turn:
            for result in message.results:
                asker, call = calls.answer(result, message)
                yield tool_span(asker.index, call, result, asker.name if call.id else None)
        if first.role == "user" and (first.text or first.images or not first.results):
            yield _user_span(first)


def _turns(messages: list[Message]) -> list[list[Message]]:
    turns: list[list[Message]] = []
    for message in messages:
        if message.continues and turns:
            turns[-1].append(message)
        else:
            turns.append([message])
    return turns


def _user_span(message: Message) -> Child:
    span = step_span(StepKind.USER, message.index, message.text)
    if message.images:
        span.attributes["gen_ai.input.messages"] = _from_user(message.text, message.images)
    return span


def _chat_span(turn: list[Message], model: str | None) -> Child:
    deciding = next((each for each in turn if each.calls), turn[-1])
    model = deciding.model or model
    answer = {"role": "assistant", "parts": [part for each in turn for part in _parts(each)]}
    if deciding.finish_reason:
        answer["finish_reason"] = deciding.finish_reason
    values = {
        "gen_ai.operation.name": "chat",
        "gen_ai.agent.name": deciding.name,
        "gen_ai.request.model": model,
        "gen_ai.output.messages": to_json([answer]),
    }
    usage = {f"gen_ai.usage.{name}": count for name, count in deciding.usage.items()}
    return Child(f"chat {model}" if model else "chat", deciding.index, values | usage)


def _parts(message: Message) -> Iterator[dict[str, Any]]:
    if message.reasoning:
        yield {"type": "reasoning", "content": message.reasoning}
    if message.text:
        yield {"type": "text", "content": message.text}
    for call in message.calls:
        yield {"type": "tool_call", "id": call.id, "name": call.name, "arguments": call.arguments}


class _OpenCalls:
    """Pairs results with calls. Real files repeat call ids, leave them empty, or have none."""

    def __init__(self) -> None:
        self._by_id: dict[str, list[tuple[Message, Call]]] = {}
        self._latest: dict[int, tuple[Message, Call]] = {}  # the last turn's, still unanswered
        self._used_ids: set[str] = set()
        self._answered: set[int] = set()

    def open(self, turn: list[Message]) -> None:
        """Note the turn's calls, and give each an id that no other call of the run has."""
        asked = [(message, call) for message in turn for call in message.calls]
        for number, (message, call) in reversed(list(enumerate(asked))):
            if call.id:
                self._by_id.setdefault(call.id, []).append((message, call))
            if not call.id or call.id in self._used_ids:
                call.id = f"call-{message.index}-{number}"
            self._used_ids.add(call.id)
        self._latest = {id(call): (message, call) for message, call in asked}

    def answer(self, result: Result, holder: Message) -> tuple[Message, Call]:
        """The call that a result answers, and the message that made it."""
        found = self._with_id(result.call_id) or next(
            (pair for pair in self._latest.values() if result.tool in (None, pair[1].name)), None
        )
        if found is None:
            return holder, Call(result.tool or "unnamed", None)
        self._latest.pop(id(found[1]), None)
        self._answered.add(id(found[1]))
        return found

    def _with_id(self, call_id: str | None) -> tuple[Message, Call] | None:
        waiting = self._by_id.get(call_id or "", [])
        while waiting:
            pair = waiting.pop()
            if id(pair[1]) not in self._answered:
                return pair
        return None
