"""Builds the trace of an imported run: its root span, its ids, and the spans of its steps."""

import json
from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any

from ingest import attributes
from ingest.dialects.messages.shapes import Speaker
from ingest.dialects.usage import Usage
from ingest.importers.building import SpanDraft, request_of, source_of
from ingest.importers.ids import SPAN_BYTES, TRACE_BYTES, derived_id
from ingest.importers.messages import SourceMessage, usage_of
from ingest.importers.shapes import Context, as_text
from ingest.importers.steps import Child, message_spans, user_input
from ingest.otlp.messages import TracesRequest
from ingest.transcript import Ending
from traces_app.vocabulary import Outcome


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
    agent: str | None = None
    model: str | None = None
    instructions: str | None = None
    request: str | None = None  # the task, if no user message contains it
    tools: list[Any] | None = None
    ending: Ending | None = None
    ending_detail: str | None = None
    start_ns: int = 0
    end_ns: int = 0
    seconds: float | None = None
    cost: float | None = None
    usage: Usage = field(default_factory=Usage)  # the whole run's, for steps that state none
    may_grow: bool = False  # a later import may bring more of it; needs `own_id`
    more: dict[str, Any] = field(default_factory=dict)  # further attributes of the root


def outcome_of(success: bool | None) -> Outcome | None:
    return None if success is None else Outcome.SUCCESS if success else Outcome.FAILURE


def chat_request(head: Head, messages: list[SourceMessage], context: Context) -> TracesRequest:
    system = [each.said.text for each in messages if each.said.speaker is Speaker.SYSTEM]
    head.instructions = "\n\n".join(filter(None, [head.instructions, *system]))
    return run_request(head, list(message_spans(messages, head.model)), context)


def run_request(head: Head, children: list[Child], context: Context) -> TracesRequest:
    """One trace. Its ids follow from what it holds, and never from the name of its file."""
    root = _root_attributes(head, context)
    trace_id = head.own_id or derived_id(TRACE_BYTES, _canonical(root), list(_content(children)))
    root_id = derived_id(SPAN_BYTES, trace_id.hex())
    drafts = [SpanDraft(trace_id, root_id, None, "invoke_agent", root, head.start_ns, head.end_ns)]
    _add_drafts(drafts, root_id, children, may_grow=head.may_grow)
    source = {attributes.SOURCE: source_of(context, head.format)}
    if head.may_grow:  # on the resource, so that moving the file changes no span
        for draft in drafts:
            draft.resource, draft.scope = source, attributes.GROWING_SCOPE
    else:
        root |= source
    return request_of(drafts)


def _content(children: list[Child]) -> Iterator[tuple[Any, ...]]:
    for child in children:
        yield child.name, _canonical(child.attributes), child.error
        yield from _content(child.children)


def _add_drafts(
    drafts: list[SpanDraft], parent_id: bytes, children: list[Child], *, may_grow: bool
) -> None:
    trace_id, seen = drafts[0].trace_id, Counter[Any]()
    for child in children:
        values, position = child.attributes, len(drafts)
        span_id = derived_id(SPAN_BYTES, trace_id.hex(), position)
        if may_grow:  # a span keeps its id, and so its reviews, when others are put before it
            own = values.get("gen_ai.tool.call.id") or values.get("gen_ai.agent.id")
            key = values.get("gen_ai.operation.name"), own or child.source_index
            seen[key] += 1
            # The call that started a sub-agent may become known only later.
            within = trace_id if values.get("gen_ai.agent.id") else parent_id
            span_id = derived_id(SPAN_BYTES, within.hex(), key, seen[key])
        place = {attributes.SOURCE_INDEX: child.source_index, attributes.POSITION: position}
        draft = SpanDraft(trace_id, span_id, parent_id, child.name, values | place)
        draft.start_ns, draft.end_ns = child.start_ns, child.end_ns
        if child.error is not None:
            draft.status, draft.status_message = "error", child.error
        drafts.append(draft)
        _add_drafts(drafts, span_id, child.children, may_grow=may_grow)


def _canonical(values: dict[str, Any]) -> dict[str, Any]:
    """So that a file saved again with its keys sorted holds the same runs."""
    canonical = dict(values)
    for key, value in values.items():
        with suppress(TypeError, ValueError, RecursionError):
            canonical[key] = json.loads(value)
    return canonical


def _root_attributes(head: Head, context: Context) -> dict[str, Any]:
    instructions = [{"type": "text", "content": head.instructions}]
    actions = head.expected_actions
    root = head.more | {
        "gen_ai.operation.name": "invoke_agent",
        "gen_ai.agent.name": head.agent,
        "task.type": context.options.task_type or head.task_type,
        "task.id": head.task_id,
        "task.trial": head.trial,
        "task.variant": context.options.variant or head.variant,
        "task.outcome": head.outcome and head.outcome.value,
        "task.expected_actions": None if actions is None else as_text(actions),
        "gen_ai.system_instructions": as_text(instructions) if head.instructions else None,
        "gen_ai.tool.definitions": as_text(head.tools) if head.tools else None,
        attributes.POSITION: 0,
        "gen_ai.input.messages": user_input(head.request) if head.request else None,
        attributes.ENDING: head.ending and head.ending.value,
        attributes.ENDING_DETAIL: head.ending_detail,
        attributes.DURATION_MS: None if head.seconds is None else head.seconds * 1000,
        attributes.COST: head.cost,
        **{f"gen_ai.usage.{name}": count for name, count in usage_of(head.usage).items()},
    }
    return {key: value for key, value in root.items() if value is not None}
